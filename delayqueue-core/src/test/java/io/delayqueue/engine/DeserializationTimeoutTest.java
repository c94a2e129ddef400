package io.delayqueue.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.DelayQueueEvent;
import io.delayqueue.PayloadCodec;
import java.lang.reflect.Type;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeoutException;
import org.junit.jupiter.api.Test;

/** Tests that the timeout and stuck detection cover a payload that is deserialized before the interceptors. */
class DeserializationTimeoutTest extends AbstractBatchTest {

    @Test
    void blockedDeserializationIsReportedAsStuckAndFailsOnlyItsOwnMessage() {
        scheduleDueMessages(3);
        CompletableFuture<Void> unblocked = new CompletableFuture<>();
        DelayQueueEngine engine = startEngine(createEngineBuilder(redis.getClient())
                .defaults(createSettingsBuilder()
                        .timeout(ofMillis(500))
                        .retryDelays(List.of())
                        .build())
                .codec(createBlockingCodec(unblocked))
                .handler(String.class, createBatchHandler(batch -> {})));

        try {
            await().until(() -> engine.status().get(0).stuckHandlers() == 1);
        } finally {
            unblocked.complete(null);
        }

        awaitSettled(1);
        assertThat(batches).containsExactlyInAnyOrder(List.of("m0000"), List.of("m0002"));
        await().until(() -> events.stream()
                .anyMatch(event ->
                        event instanceof DelayQueueEvent.Dead dead && dead.error() instanceof TimeoutException));
    }

    /** Reading "m0001" ignores interrupts until {@code unblocked} completes, and then blocks until an interrupt. */
    private PayloadCodec createBlockingCodec(CompletableFuture<Void> unblocked) {
        return new PayloadCodec() {
            @Override
            public byte[] write(Object payload) {
                throw new UnsupportedOperationException();
            }

            @Override
            public Reader readerFor(Type type) {
                return json -> {
                    String payload = new String(json, StandardCharsets.UTF_8).replace("\"", "");
                    if (payload.equals("m0001")) {
                        unblocked.join();
                        try {
                            handlerLatch.await();
                        } catch (InterruptedException e) {
                            throw new IllegalStateException(e);
                        }
                    }
                    return payload;
                };
            }
        };
    }
}
