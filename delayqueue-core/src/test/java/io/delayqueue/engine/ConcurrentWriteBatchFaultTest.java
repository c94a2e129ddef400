package io.delayqueue.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.Outcome;
import io.delayqueue.ScheduleResult;
import io.delayqueue.testbed.FaultProxy;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;

class ConcurrentWriteBatchFaultTest extends AbstractRedisTest {

    @Test
    void concurrentBatchesApplyOnceAndInOrderWhenRequestsAndRepliesAreLost() {
        try (FaultProxy proxy = FaultProxy.start(redis)) {
            proxy.setDelay(ofMillis(1));
            Config config = proxy.createConfig();
            config.useSingleServer().setConnectionPoolSize(32).setTimeout(500);
            RedissonClient client = Redisson.create(config);
            try (DelayQueueEngine engine = createEngineBuilder(client).build()) {
                engine.service().cancel(QUEUE_CODE, "opens the queue");
                proxy.setFailureRate(0.04, 1);

                IntStream.range(0, 8)
                        .mapToObj(threadIndex -> CompletableFuture.runAsync(
                                () -> scheduleAndCancel(engine.service(), "m" + threadIndex),
                                task -> new Thread(task).start()))
                        .toList()
                        .forEach(CompletableFuture::join);
            } finally {
                client.shutdown();
            }
        }

        List<?> metaFields = (List<?>) redis.executeCommand("HKEYS", "delayqueue:{orders}:meta");
        assertThat(metaFields.stream().map(String::valueOf))
                .as("one idempotency record (field prefix @) for all concurrent batches")
                .filteredOn(field -> field.startsWith("@"))
                .hasSize(1);
        assertThat(redis.executeCommand("EXISTS", "delayqueue:{orders}:messages"))
                .isEqualTo(0L);
    }

    /** Asserts the outcome of each write; a duplicated or reordered write would produce a different outcome. */
    private static void scheduleAndCancel(DelayQueueService service, String id) {
        DelayedMessage message = DelayedMessage.of("x").id(id).after(HOUR);
        for (int i = 0; i < 20; i++) {
            CompletableFuture<ScheduleResult> firstSchedule = service.scheduleAsync(QUEUE_CODE, message);
            CompletableFuture<ScheduleResult> secondSchedule = service.scheduleAsync(QUEUE_CODE, message);
            assertThat(service.cancel(QUEUE_CODE, id)).isEqualTo(Outcome.CANCELLED);
            assertThat(firstSchedule.join().outcome()).isEqualTo(Outcome.CREATED);
            assertThat(secondSchedule.join().outcome()).isEqualTo(Outcome.REPLACED);
        }
    }
}
