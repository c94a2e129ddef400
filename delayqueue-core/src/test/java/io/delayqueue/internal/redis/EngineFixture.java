package io.delayqueue.internal.redis;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.delayqueue.DelayQueueException;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayQueueStore;
import io.delayqueue.DelayedMessage;
import io.delayqueue.QueueCounts;
import io.delayqueue.QueueSettings;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.engine.RecordingHandler;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;

/** Test fixture: engines that share one unique queue and one recording handler. Closing it closes the engines. */
final class EngineFixture implements AutoCloseable {

    private static final AtomicInteger QUEUE_COUNTER = new AtomicInteger();

    final String queueCode = "queue-" + QUEUE_COUNTER.incrementAndGet() + "-q";
    final RecordingHandler handler = new RecordingHandler(queueCode);
    private final List<DelayQueueEngine> engines = new ArrayList<>();

    static QueueSettings createPartitionedSettings(int partitionCount) {
        return QueueSettings.DEFAULTS.toBuilder().partitions(partitionCount).build();
    }

    static List<String> createIds(String prefix, int count) {
        return IntStream.range(0, count).mapToObj(i -> prefix + i).toList();
    }

    /** Creates a message whose payload equals its id. */
    static DelayedMessage createMessage(String id) {
        return DelayedMessage.of(id).id(id);
    }

    static void waitUntil(Callable<Boolean> condition) {
        await().atMost(RecordingHandler.TIMEOUT)
                .pollInterval(Duration.ofMillis(20))
                .until(condition);
    }

    /** Creates an engine with {@code handler}, but does not start it. */
    DelayQueueEngine addEngine(DelayQueueStore store, QueueSettings settings) {
        DelayQueueEngine engine = DelayQueueEngine.builder(store)
                .defaults(settings)
                .handler(String.class, handler)
                .build();
        engines.add(engine);
        return engine;
    }

    DelayQueueEngine startEngine(DelayQueueStore store, QueueSettings settings) {
        DelayQueueEngine engine = addEngine(store, settings);
        engine.start();
        return engine;
    }

    void scheduleAll(DelayQueueService service, List<String> ids, Duration delay) {
        service.scheduleAll(
                queueCode,
                ids.stream().map(id -> createMessage(id).after(delay)).toList());
    }

    void awaitEmpty(DelayQueueEngine engine) {
        await().atMost(RecordingHandler.TIMEOUT)
                .ignoreException(DelayQueueException.class)
                .until(() -> engine.count(queueCode).equals(QueueCounts.EMPTY));
    }

    /** Waits until the queue is empty, and checks that each id, and no other, was delivered once. */
    void assertDeliveredOnce(DelayQueueEngine engine, List<String> ids) {
        awaitEmpty(engine);
        assertThat(handler.getPayloads().stream().sorted().toList())
                .isEqualTo(ids.stream().sorted().toList());
    }

    @Override
    public void close() {
        engines.forEach(DelayQueueEngine::close);
    }
}
