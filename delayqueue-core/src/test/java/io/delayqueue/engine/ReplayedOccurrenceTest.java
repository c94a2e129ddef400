package io.delayqueue.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.DeadFilter;
import io.delayqueue.DelayQueueAdmin;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.GiveUpException;
import io.delayqueue.MessageSummary;
import io.delayqueue.Outcome;
import io.delayqueue.Repeat;
import io.delayqueue.admin.StoreAdmin;
import io.delayqueue.redis.RedisStore;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class ReplayedOccurrenceTest extends AbstractRedisTest {

    /** Has the maximum length, which its qualified id exceeds. */
    private static final String ID = "#".repeat(256);

    private final DelayQueueAdmin admin = new StoreAdmin(new RedisStore(redis.getClient()).admin());
    private final AtomicInteger callCount = new AtomicInteger();

    @BeforeEach
    void resetCallCount() {
        callCount.set(0);
    }

    @Test
    void replayWaitsForOccurrenceThatRunsOnAnotherInstance() {
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE, (payload, delivery) -> {
            int callNumber = callCount.incrementAndGet();
            if (callNumber == 1) {
                throw new GiveUpException("non-retryable");
            } else if (callNumber == 2) {
                handlerLatch.await();
            }
        });
        startConsumer(createSettingsBuilder(), handler);
        startConsumer(createSettingsBuilder(), handler);
        DelayQueueService service = startProducer();
        service.schedule(QUEUE_CODE, createSeries());
        await().until(() -> getQueueCounts().dead() == 1);
        service.reschedule(QUEUE_CODE, ID, Duration.ZERO);
        await().until(() -> callCount.get() == 2);

        replayDeadLetters();
        await().until(() -> getQueueCounts().overdue() == 0);
        assertThat(getQueueCounts().running()).isOne();
        assertThat(callCount).hasValue(2);
        handlerLatch.countDown();
        await().until(() -> callCount.get() == 3);
    }

    @Test
    void cancelOfBlockerIdCancelsReplayAndKeepsSeries() {
        startConsumer(
                createSettingsBuilder().retryDelays(List.of(HOUR)),
                new RecordingHandler(QUEUE_CODE, (payload, delivery) -> {
                    switch (callCount.incrementAndGet()) {
                        case 1 -> throw new GiveUpException("non-retryable");
                        case 2 -> throw new IllegalStateException("retryable");
                        default -> {}
                    }
                }));
        DelayQueueService service = startProducer();
        service.schedule(QUEUE_CODE, createSeries().group("g"));
        await().until(() -> getQueueCounts().dead() == 1);
        replayDeadLetters();
        await().until(() -> !admin.blockedGroups(QUEUE_CODE, 1).isEmpty());
        service.schedule(QUEUE_CODE, DelayedMessage.of("later").group("g"));

        MessageSummary blocker = admin.blockedGroups(QUEUE_CODE, 1).get(0).blockedBy();
        assertThat(service.find(QUEUE_CODE, blocker.id())).contains(blocker);
        assertThat(admin.cancel(QUEUE_CODE, blocker.id())).isEqualTo(Outcome.CANCELLED);
        await().until(() -> callCount.get() == 3);
        assertThat(service.cancel(QUEUE_CODE, blocker.id())).isEqualTo(Outcome.NOT_FOUND);
        assertThat(service.find(QUEUE_CODE, ID).orElseThrow().schedule()).isNotNull();
    }

    private static DelayedMessage createSeries() {
        return DelayedMessage.of("run")
                .id(ID)
                .repeat(Repeat.every(HOUR))
                .at(Instant.now().minusSeconds(1));
    }

    private void replayDeadLetters() {
        admin.replay(admin.selectDead(QUEUE_CODE, DeadFilter.ALL), Duration.ZERO);
    }
}
