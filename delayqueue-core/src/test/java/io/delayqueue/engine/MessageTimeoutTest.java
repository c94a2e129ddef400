package io.delayqueue.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.delayqueue.Batch;
import io.delayqueue.DeadFilter;
import io.delayqueue.DelayQueueAdmin;
import io.delayqueue.DelayQueueBatchHandler;
import io.delayqueue.DelayQueueEvent;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayQueueTransaction;
import io.delayqueue.DelayedMessage;
import io.delayqueue.Repeat;
import io.delayqueue.admin.StoreAdmin;
import io.delayqueue.redis.RedisStore;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;

/** Tests a message's own timeout and retry delays on a real Redis. */
class MessageTimeoutTest extends AbstractRedisTest {

    private static final DelayedMessage SHORT_TIMEOUT_MESSAGE =
            DelayedMessage.of("short").id("short").timeout(ofMillis(20)).retryDelays(List.of());

    private final DelayQueueAdmin admin = new StoreAdmin(new RedisStore(redis.getClient()).admin());

    @Test
    void optionsSurviveTransactionMoveRetryAndReplay() {
        DelayQueueTransaction transaction =
                startEngine(createEngineBuilder(redis.getClient())).transaction(HOUR);
        transaction.schedule("source", SHORT_TIMEOUT_MESSAGE.group("g").retryDelays(Duration.ZERO));
        transaction.hold();
        transaction.release();
        startConsumer(createSettingsBuilder(), createBlockingHandler());

        admin.move("source", QUEUE_CODE);
        await().until(() -> listDeadEvents().size() == 1);
        admin.replay(admin.selectDead(QUEUE_CODE, DeadFilter.ALL), Duration.ZERO);
        await().until(() -> listDeadEvents().size() == 2);

        assertThat(listDeadEvents()).allSatisfy(event -> {
            assertThat(event.attempt()).isEqualTo(2);
            assertThat(event.error()).hasMessageContaining("timeout=20 ms");
        });
    }

    @Test
    void optionsApplyToEachOccurrence() {
        startConsumer(createSettingsBuilder(), createBlockingHandler())
                .service()
                .schedule(
                        QUEUE_CODE,
                        SHORT_TIMEOUT_MESSAGE.repeat(
                                Repeat.fixedDelay(ofMillis(10)).times(3)));

        await().until(() -> listDeadEvents().size() == 3);

        assertThat(listDeadEvents()).allMatch(event -> event.attempt() == 1);
    }

    @Test
    void batchHasShortestTimeoutAndLongerOneOverridesQueueTimeout() {
        DelayQueueService service = startProducer();
        service.scheduleAll(
                QUEUE_CODE,
                List.of(
                        SHORT_TIMEOUT_MESSAGE,
                        DelayedMessage.of("long").timeout(HOUR).retryDelays(List.of())));
        List<List<String>> batches = new CopyOnWriteArrayList<>();
        DelayQueueBatchHandler<String> handler = new DelayQueueBatchHandler<>() {
            @Override
            public String queueCode() {
                return QUEUE_CODE;
            }

            @Override
            public void execute(Batch<String> batch) throws InterruptedException {
                batches.add(batch.payloads());
                handlerLatch.await();
            }
        };
        startEngine(createEngineBuilder(redis.getClient())
                .defaults(createSettingsBuilder()
                        .concurrency(2)
                        .timeout(ofMillis(100))
                        .build())
                .handler(String.class, handler));

        await().until(() -> listDeadEvents().size() == 1 && batches.size() == 3);
        awaitRedisTimeElapsed(ofMillis(300));
        handlerLatch.countDown();
        await().until(() -> getQueueCounts().running() == 0);

        assertThat(batches.get(0)).hasSize(2);
        assertThat(getQueueCounts().dead()).isEqualTo(1);
        assertThat(listDeadEvents()).extracting(DelayQueueEvent::id).containsExactly("short");
    }

    @Test
    void valueBeyondLimitIsRejected() {
        DelayedMessage message = DelayedMessage.of("payload");

        assertThatIllegalArgumentException()
                .isThrownBy(() -> message.retryDelays(Collections.nCopies(101, HOUR)))
                .withMessageContainingAll("at most 100", "101");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> message.retryDelays(HOUR, ofMillis(-1)))
                .withMessageContaining("retry delay must be 0 to 100 years");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> message.retryDelays(HOUR, null))
                .withMessageContaining("retry delay");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> message.timeout(Duration.ZERO))
                .withMessageContaining("timeout must be 1 ms");
    }

    private RecordingHandler createBlockingHandler() {
        return new RecordingHandler(QUEUE_CODE, (payload, delivery) -> handlerLatch.await());
    }

    private List<DelayQueueEvent.Dead> listDeadEvents() {
        return events.stream()
                .filter(DelayQueueEvent.Dead.class::isInstance)
                .map(DelayQueueEvent.Dead.class::cast)
                .toList();
    }
}
