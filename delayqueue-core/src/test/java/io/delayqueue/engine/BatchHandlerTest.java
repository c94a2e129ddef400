package io.delayqueue.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.tuple;

import io.delayqueue.Batch;
import io.delayqueue.DelayQueueEvent;
import io.delayqueue.DelayQueueInterceptor;
import io.delayqueue.DelayedMessage;
import io.delayqueue.Delivery;
import io.delayqueue.GiveUpException;
import io.delayqueue.PostponeException;
import io.delayqueue.RetryAfterException;
import java.io.IOException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class BatchHandlerTest extends AbstractBatchTest {

    @ParameterizedTest
    @CsvSource({"500, 1", "1000, 1", "500, 4"})
    void dueMessagesUpToBatchSizeFormOneBatch(int batchSize, int concurrency) {
        List<String> ids = scheduleDueMessages(batchSize);

        startConsumer(createSettingsBuilder().batchSize(batchSize).concurrency(concurrency), batch -> {});

        awaitNoMessageKeys();
        assertThat(batches).containsExactly(ids);
    }

    @Test
    void batchIsLimitedByBatchSizeAnd4Megabytes() {
        scheduleDueMessages(250);
        startProducer().scheduleAll(QUEUE_CODE, Collections.nCopies(12, DelayedMessage.of("x".repeat(900_000))));

        startConsumer(createSettingsBuilder(), batch -> {});

        awaitNoMessageKeys();
        assertThat(batches.stream().mapToInt(List::size).sum()).isEqualTo(262);
        assertThat(batches.stream().mapToInt(List::size).max()).hasValue(100);
        assertThat(batches.stream()
                        .map(batch -> batch.stream().mapToInt(String::length).sum()))
                .allMatch(bytes -> bytes <= 4 << 20);
    }

    @Test
    void partialBatchStartsAfterBatchWait() {
        long startNanos = System.nanoTime();
        List<String> ids = scheduleDueMessages(2);

        startConsumer(createSettingsBuilder().batchWait(ofMillis(300)), batch -> {});

        await().until(() -> !batches.isEmpty());
        assertThat(Duration.ofNanos(System.nanoTime() - startNanos)).isGreaterThanOrEqualTo(ofMillis(300));
        assertThat(batches).containsExactly(ids);
    }

    @ParameterizedTest
    @CsvSource({
        "1, first, true", "1, last, false", "1, every, true",
        "100, first, true", "100, last, true", "100, every, true",
        "100, first, false", "100, last, false", "100, every, false"
    })
    void eachFailingMessageHasSeparateAttemptCountAndOneDeadLetter(
            int batchSize, String failingSelection, boolean failByThrowing) {
        List<String> ids = scheduleDueMessages(100);
        List<String> failingIds =
                failingSelection.equals("every") ? ids : List.of(ids.get(failingSelection.equals("first") ? 0 : 99));

        startConsumer(
                createSettingsBuilder().batchSize(batchSize).retryDelays(List.of(ofMillis(0), ofMillis(0))), batch -> {
                    for (int i = 0; i < batch.payloads().size(); i++) {
                        String payload = batch.payloads().get(i);
                        if (failingIds.contains(payload) && failByThrowing) {
                            throw new IOException(payload);
                        } else if (failingIds.contains(payload)) {
                            batch.fail(i, new IOException(payload));
                        }
                    }
                });

        awaitSettled(failingIds.size());
        await().until(() -> events.size() >= 3 * failingIds.size());
        assertThat(events).hasSize(3 * failingIds.size());
        assertThat(events)
                .filteredOn(DelayQueueEvent.Dead.class::isInstance)
                .allMatch(deadEvent -> deadEvent.attempt() == 3
                        && ((DelayQueueEvent.Dead) deadEvent)
                                .error()
                                .getMessage()
                                .equals(deadEvent.id()))
                .extracting(DelayQueueEvent::id)
                .containsExactlyInAnyOrderElementsOf(failingIds);
        for (String id : ids) {
            // After a batch throws, each message is redelivered individually with the same attempt number.
            assertThat(failByThrowing ? attemptsById.get(id).stream().distinct().toList() : attemptsById.get(id))
                    .isEqualTo(failingIds.contains(id) ? List.of(1, 2, 3) : List.of(1));
        }
    }

    @Test
    void batchExceptionRetriesEachMessageIndividuallyWithoutCountingAttempt() {
        List<String> ids = scheduleDueMessages(3);

        startConsumer(createSettingsBuilder().concurrency(1).retryDelays(List.of()), batch -> {
            if (batch.payloads().size() > 1) {
                throw new GiveUpException("ignored because the batch has several messages");
            }
        });

        awaitNoMessageKeys();
        assertThat(batches).containsExactly(ids, ids.subList(0, 1), ids.subList(1, 2), ids.subList(2, 3));
        assertThat(events).isEmpty();
    }

    @Test
    void failedMessageDispositionDependsOnExceptionType() {
        scheduleDueMessages(5);

        startConsumer(createSettingsBuilder().retryJitter(0).retryDelays(List.of(HOUR)), batch -> {
            batch.fail(0, new IOException());
            batch.fail(1, new GiveUpException("non-retryable"));
            batch.fail(2, new RetryAfterException(HOUR.multipliedBy(2)));
            batch.fail(3, new PostponeException(HOUR));
        });

        await().until(() -> events.size() == 3 && getQueueCounts().running() == 0);
        assertThat(events.get(1)).isInstanceOf(DelayQueueEvent.Dead.class);
        assertThat(List.of(events.get(0), events.get(2)))
                .extracting("id", "delay")
                .containsExactly(tuple("m0000", HOUR), tuple("m0002", HOUR.multipliedBy(2)));
        assertThat(List.of(getQueueCounts().waiting(), getQueueCounts().dead())).containsExactly(3L, 1L);
    }

    @Test
    void postponeAppliesToWholeBatchAndKeepsAttemptCount() {
        List<String> ids = scheduleDueMessages(3);

        startConsumer(createSettingsBuilder().retryDelays(List.of()), batch -> {
            if (batches.size() == 1) {
                throw new PostponeException(ofMillis(20));
            }
        });

        awaitNoMessageKeys();
        assertThat(batches).containsExactly(ids, ids);
        assertThat(attemptsById.values()).containsOnly(List.of(1, 1));
    }

    @Test
    void unreadablePayloadFailsIndividuallyWithoutReachingHandler() {
        startProducer()
                .schedule(
                        QUEUE_CODE, DelayedMessage.of(Map.of("not", "a string")).id("a"));
        List<String> ids = scheduleDueMessages(2);

        startConsumer(createSettingsBuilder().retryDelays(List.of(ofMillis(0))), batch -> {});

        awaitSettled(1);
        assertThat(batches).containsExactly(ids);
        assertThat(attemptsById).containsOnlyKeys(ids);
    }

    @Test
    void batchTimeoutCountsAttemptOnlyForSlowMessage() {
        List<String> ids = scheduleDueMessages(3);

        startConsumer(createSettingsBuilder().timeout(ofMillis(500)).retryDelays(List.of()), batch -> {
            if (batch.payloads().contains(ids.get(1))) {
                handlerLatch.await();
            }
        });

        awaitSettled(1);
        await().untilAsserted(
                        () -> assertThat(events).extracting(DelayQueueEvent::id).containsExactly(ids.get(1)));
    }

    @Test
    void failThrowsAfterHandlerReturns() {
        scheduleDueMessages(1);
        CompletableFuture<Batch<String>> capturedBatch = new CompletableFuture<>();
        startConsumer(createSettingsBuilder(), capturedBatch::complete);
        awaitNoMessageKeys();

        assertThatIllegalStateException()
                .isThrownBy(() -> capturedBatch.join().fail(0, new IOException()))
                .withMessageContaining("was called after the handler");
    }

    @Test
    void interceptorIsCalledOncePerBatchWithAllDeliveries() {
        List<String> ids = scheduleDueMessages(3);
        List<List<String>> interceptedIds = new CopyOnWriteArrayList<>();

        startEngine(createEngineBuilder(redis.getClient())
                .handler(String.class, createBatchHandler(batch -> {}))
                .interceptor(new DelayQueueInterceptor() {
                    @Override
                    public void aroundBatch(String queueCode, List<Delivery> deliveries, Invocation handler)
                            throws Exception {
                        interceptedIds.add(deliveries.stream().map(Delivery::id).toList());
                        handler.proceed();
                    }
                }));

        awaitNoMessageKeys();
        assertThat(interceptedIds).containsExactly(ids);
    }
}
