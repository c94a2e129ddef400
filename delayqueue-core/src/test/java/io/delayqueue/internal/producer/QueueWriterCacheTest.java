package io.delayqueue.internal.producer;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.Outcome;
import io.delayqueue.QueueSettings;
import io.delayqueue.internal.store.Partition;
import io.delayqueue.internal.store.Store;
import io.delayqueue.internal.store.WriteCommand;
import io.delayqueue.internal.support.VirtualClock;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class QueueWriterCacheTest {

    private final VirtualClock clock = new VirtualClock();
    private final Store store =
            createStub(Store.class, List.of(createStub(Partition.class, List.of(Outcome.NOT_FOUND))));
    private final QueueWriterCache writerCache = new QueueWriterCache(store, code -> QueueSettings.DEFAULTS, clock);

    private static <T> T createStub(Class<T> type, Object result) {
        return type.cast(Proxy.newProxyInstance(
                type.getClassLoader(),
                new Class<?>[] {type},
                (proxy, method, args) -> CompletableFuture.completedFuture(result)));
    }

    private QueueWriter submitWrite(QueueWriter writer) {
        PendingWrite write = new PendingWrite(WriteCommand.cancel("a"), clock.nanoTime());
        writer.submit(List.of(write), false);
        assertThat(write).isCompletedWithValue(Outcome.NOT_FOUND);
        return writer;
    }

    @Test
    void idleWritersAreRetainedBelowEvictionThreshold() {
        QueueWriter idleWriter = submitWrite(writerCache.getWriter("idle"));

        clock.advance(Duration.ofHours(1));

        assertThat(writerCache.getWriter("idle")).isSameAs(idleWriter);
    }

    @Test
    void idleWritersAreEvictedAboveThresholdAndRemainUsable() {
        List<QueueWriter> allWriters = IntStream.range(0, 200)
                .mapToObj(i -> submitWrite(writerCache.getWriter("q" + i)))
                .toList();
        clock.advance(Duration.ofSeconds(50));
        submitWrite(allWriters.get(0));

        clock.advance(Duration.ofSeconds(20));

        assertThat(writerCache.getWriter("q0")).isSameAs(allWriters.get(0));
        assertThat(writerCache.getWriter("q1"))
                .isNotSameAs(allWriters.get(1))
                .isEqualTo(submitWrite(allWriters.get(1)));
    }
}
