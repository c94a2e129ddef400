package io.delayqueue.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.delayqueue.Batch;
import io.delayqueue.DelayQueueBatchHandler;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayQueueTransaction;
import io.delayqueue.DelayedMessage;
import io.delayqueue.QueueCounts;
import io.delayqueue.ScheduleResult;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.testbed.ChildJvm;
import java.nio.file.Path;
import java.time.Duration;
import java.util.AbstractList;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs workloads that are larger than the heap, each in a child JVM. */
class BoundedMemoryTest extends AbstractRedisTest {

    private static final String PAYLOAD = "x".repeat(1_000_000);

    enum Workload {
        SCHEDULE_ALL,
        SCHEDULE_ALL_WITH_REUSED_PAYLOAD,
        SCHEDULE_ALL_IN_TRANSACTION,
        SCHEDULE_ASYNC,
        CONSUME
    }

    /** Counts how often it is serialized. */
    public static final class CountingPayload {

        private final AtomicInteger serializationCount = new AtomicInteger();
        private String text = PAYLOAD;

        public String getText() {
            serializationCount.incrementAndGet();
            return text;
        }
    }

    /** Takes the Redis address and the name of a {@link Workload}, and prints "result" and its outcome. */
    public static void main(String[] args) {
        try {
            DelayQueueEngine engine = DelayQueueEngine.builder(
                            new RedisStore(ChildJvmClientFactory.createClient(args[0])))
                    .queue("partitioned", createSettingsBuilder().partitions(8).build())
                    .queue(
                            QUEUE_CODE,
                            createSettingsBuilder()
                                    .concurrency(64)
                                    .batchSize(1000)
                                    .build())
                    .build();
            switch (Workload.valueOf(args[1])) {
                case SCHEDULE_ALL -> scheduleAll(engine.service());
                case SCHEDULE_ALL_WITH_REUSED_PAYLOAD -> scheduleAllWithReusedPayload(engine.service());
                case SCHEDULE_ALL_IN_TRANSACTION -> scheduleAllInTransaction(engine.transaction(HOUR));
                case SCHEDULE_ASYNC -> scheduleAsync(engine.service());
                case CONSUME -> consumeBatches(engine);
            }
            System.out.println("result passed");
        } catch (RuntimeException | Error e) {
            System.out.println("result " + e);
        }
    }

    private static void scheduleAll(DelayQueueService service) {
        List<DelayedMessage> messages = new ArrayList<>(IntStream.range(0, 100)
                .mapToObj(i -> DelayedMessage.of(PAYLOAD).id("m" + i))
                .toList());
        messages.add(DelayedMessage.of(PAYLOAD + PAYLOAD));
        assertThatIllegalArgumentException()
                .isThrownBy(() -> service.scheduleAll(QUEUE_CODE, messages))
                .withMessageContaining("At position 100");
        assertThat(service.find(QUEUE_CODE, "m0")).isEmpty();

        assertThat(service.scheduleAll(QUEUE_CODE, messages.subList(0, 100)))
                .extracting(ScheduleResult::id)
                .isEqualTo(IntStream.range(0, 100).mapToObj(i -> "m" + i).toList());
        assertThat(service.find(QUEUE_CODE, "m99").orElseThrow().size()).isGreaterThan(PAYLOAD.length());
    }

    /** The list is a view that returns one mutable payload for every index. */
    private static void scheduleAllWithReusedPayload(DelayQueueService service) {
        CountingPayload payload = new CountingPayload();
        service.scheduleAll(QUEUE_CODE, new AbstractList<>() {
            @Override
            public DelayedMessage get(int index) {
                payload.text = PAYLOAD.substring(index);
                return DelayedMessage.of(payload).id("m" + index);
            }

            @Override
            public int size() {
                return 12;
            }
        });

        long firstSize = service.find(QUEUE_CODE, "m0").orElseThrow().size();
        assertThat(IntStream.range(0, 12))
                .allMatch(i -> service.find(QUEUE_CODE, "m" + i).orElseThrow().size() == firstSize - i);
        assertThat(payload.serializationCount).hasValue(12);
    }

    private static void scheduleAllInTransaction(DelayQueueTransaction transaction) {
        transaction.schedule(QUEUE_CODE, DelayedMessage.of("x").id("earlier"));
        CountingPayload payload = new CountingPayload();
        assertThatIllegalArgumentException()
                .isThrownBy(() ->
                        transaction.scheduleAll(QUEUE_CODE, Collections.nCopies(2000, DelayedMessage.of(payload))))
                .withMessageContaining("256 MB");
        assertThat(payload.serializationCount).hasValueLessThan(275);
        transaction.hold();
        transaction.release();
    }

    private static void scheduleAsync(DelayQueueService service) {
        List<CompletableFuture<ScheduleResult>> results = IntStream.range(0, 30_000)
                .mapToObj(i -> service.scheduleAsync("partitioned", createMessageWithHeaders()))
                .toList();
        results.forEach(CompletableFuture::join);
    }

    /** Blocks every batch until the consumer has stopped claiming, which is when its memory use is highest. */
    private static void consumeBatches(DelayQueueEngine engine) {
        CountDownLatch claimsEnded = new CountDownLatch(1);
        engine.handler(String.class, new DelayQueueBatchHandler<String>() {
            @Override
            public String queueCode() {
                return QUEUE_CODE;
            }

            @Override
            public void execute(Batch<String> batch) throws InterruptedException {
                claimsEnded.await();
            }
        });
        engine.start();
        await().until(() -> engine.count(QUEUE_CODE).running() > 0);
        await().during(Duration.ofSeconds(3))
                .until(() -> engine.count(QUEUE_CODE).running() < 3000);
        claimsEnded.countDown();
        await().atMost(Duration.ofMinutes(1))
                .until(() -> engine.count(QUEUE_CODE).equals(QueueCounts.EMPTY));
    }

    /** Returns a message with 8 KB of headers that shares no string with another. */
    private static DelayedMessage createMessageWithHeaders() {
        return DelayedMessage.of("x").header("first", "a".repeat(4000)).header("second", "b".repeat(4000));
    }

    @Tag("slow")
    @Test
    void scheduleAllValidatesAndWritesListLargerThanHeap() {
        runWorkload(Workload.SCHEDULE_ALL, "-Xmx64m");
    }

    @Test
    void scheduleAllSerializesEachPayloadOnceAndLeavesNoFile(@TempDir Path directory) {
        runWorkload(Workload.SCHEDULE_ALL_WITH_REUSED_PAYLOAD, "-Xmx64m", "-Djava.io.tmpdir=" + directory);

        assertThat(directory).isDirectoryNotContaining("glob:**/delayqueue-*");
    }

    @Tag("slow")
    @Test
    void scheduleAllUsesHeapWithoutTemporaryDirectory(@TempDir Path directory) {
        runWorkload(
                Workload.SCHEDULE_ALL_WITH_REUSED_PAYLOAD,
                "-Xmx64m",
                "-Djava.io.tmpdir=" + directory.resolve("absent"));
    }

    @Test
    void transactionRejectsScheduleAllAtSizeLimitAndKeepsEarlierCalls() {
        DelayQueueService service = startProducer();
        runWorkload(Workload.SCHEDULE_ALL_IN_TRANSACTION, "-Xmx64m");
        await().until(() -> service.find(QUEUE_CODE, "earlier").isPresent()
                && getQueueCounts().waiting() == 1);
    }

    @Tag("slow")
    @Test
    void scheduleAsyncBuffersLargeHeadersWithinHeap() {
        runWorkload(Workload.SCHEDULE_ASYNC, "-Xmx128m");
    }

    @Tag("slow")
    @Test
    void consumerCountsHeadersInItsByteLimit() {
        startProducer().scheduleAll(QUEUE_CODE, Collections.nCopies(30_000, createMessageWithHeaders()));
        runWorkload(Workload.CONSUME, "-Xmx128m");
    }

    private void runWorkload(Workload workload, String... jvmOptions) {
        try (ChildJvm child =
                ChildJvm.start(List.of(jvmOptions), BoundedMemoryTest.class, redis.getAddress(), workload.name())) {
            assertThat(child.awaitLine("result", Duration.ofMinutes(2)))
                    .as(() -> String.join("\n", child.getOutput()))
                    .isEqualTo("result passed");
        }
    }
}
