package io.delayqueue.internal.redis;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayQueueSetupException;
import io.delayqueue.QueueCounts;
import io.delayqueue.RetryAfterException;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.engine.RecordingHandler;
import io.delayqueue.redis.RedisStore;
import java.time.Duration;

/** Asserts the two acceptable outcomes for a server: queues work end to end, or start-up fails with the cause. */
final class ServerAssertions {

    private static final String QUEUE_CODE = "orders";

    private ServerAssertions() {}

    static void assertStartupFails(RedisStore store, String... expectedMessageParts) {
        assertThatExceptionOfType(DelayQueueSetupException.class)
                .isThrownBy(DelayQueueEngine.builder(store)::build)
                .withMessageContainingAll(expectedMessageParts);
    }

    /** Asserts that messages are scheduled, cancelled, delivered and retried. */
    static void assertQueueWorks(RedisStore store) {
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE, (payload, delivery) -> {
            if (payload.equals("retried") && delivery.attempt() == 1) {
                throw new RetryAfterException(Duration.ofMillis(50));
            }
        });
        try (DelayQueueEngine engine =
                DelayQueueEngine.builder(store).handler(String.class, handler).build()) {
            DelayQueueService service = engine.service();
            service.schedule(QUEUE_CODE, EngineFixture.createMessage("cancelled"));
            service.cancel(QUEUE_CODE, "cancelled");
            engine.start();
            service.schedule(
                    QUEUE_CODE, EngineFixture.createMessage("delivered").after(Duration.ofMillis(100)));
            service.schedule(QUEUE_CODE, EngineFixture.createMessage("retried"));

            EngineFixture.waitUntil(() -> engine.count(QUEUE_CODE).equals(QueueCounts.EMPTY));
            assertThat(handler.getPayloads()).containsExactlyInAnyOrder("delivered", "retried", "retried");
        }
    }
}
