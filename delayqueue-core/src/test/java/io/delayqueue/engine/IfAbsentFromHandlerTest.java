package io.delayqueue.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.DeadFilter;
import io.delayqueue.DelayQueueAdmin;
import io.delayqueue.DelayQueueHandler;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.Delivery;
import io.delayqueue.GiveUpException;
import io.delayqueue.Outcome;
import io.delayqueue.Repeat;
import io.delayqueue.admin.StoreAdmin;
import io.delayqueue.internal.support.AttemptStatus;
import io.delayqueue.redis.RedisStore;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Semaphore;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Verifies which attempts may treat the running message of their id as absent. */
class IfAbsentFromHandlerTest extends AbstractRedisTest {

    private final List<Outcome> outcomes = new CopyOnWriteArrayList<>();
    private DelayQueueService service;

    @BeforeEach
    void createService() {
        outcomes.clear();
        service = startProducer();
    }

    private void scheduleIfAbsent() {
        outcomes.add(service.schedule(
                        QUEUE_CODE,
                        DelayedMessage.of("next").id("a").after(HOUR).ifAbsent())
                .outcome());
    }

    private void scheduleSeries(String payload, Repeat repeat) {
        service.schedule(
                QUEUE_CODE, DelayedMessage.of(payload).id("a").at(Instant.now()).repeat(repeat));
    }

    private void assertOutcome(Outcome expectedOutcome) {
        await().until(() -> !outcomes.isEmpty());
        assertThat(outcomes.get(0)).isEqualTo(expectedOutcome);
    }

    @Test
    void onDeadKeepsNewerRunningSeries() {
        Semaphore seriesStarted = new Semaphore(0);
        startEngine(createEngineBuilder(redis.getClient())
                .defaults(createSettingsBuilder().concurrency(2).build())
                .handler(String.class, new DelayQueueHandler<String>() {
                    @Override
                    public String queueCode() {
                        return QUEUE_CODE;
                    }

                    @Override
                    public void execute(String payload, Delivery delivery) throws InterruptedException {
                        if (payload.equals("old")) {
                            throw new GiveUpException("rejected");
                        }
                        seriesStarted.release();
                        handlerLatch.await();
                    }

                    @Override
                    public void onDead(String payload, Delivery delivery, String error) throws InterruptedException {
                        scheduleSeries("new", Repeat.every(HOUR));
                        seriesStarted.acquire();
                        scheduleIfAbsent();
                    }
                }));

        service.schedule(QUEUE_CODE, DelayedMessage.of("old").id("a"));

        assertOutcome(Outcome.KEPT);
    }

    @Test
    void replayedOccurrenceDoesNotFreeId() {
        DelayQueueAdmin admin = new StoreAdmin(new RedisStore(redis.getClient()).admin());
        List<Boolean> freesIdByAttempt = new CopyOnWriteArrayList<>();
        startConsumer(createSettingsBuilder(), new RecordingHandler(QUEUE_CODE, (payload, delivery) -> {
            freesIdByAttempt.add(((AttemptStatus) delivery).freesIdOnSuccess());
            throw new GiveUpException("rejected");
        }));
        scheduleSeries("series", Repeat.every(HOUR).times(1));
        await().until(() -> getQueueCounts().dead() == 1);

        admin.replay(admin.selectDead(QUEUE_CODE, DeadFilter.ALL), Duration.ZERO);

        await().untilAsserted(() -> assertThat(freesIdByAttempt).containsExactly(true, false));
    }

    @Test
    void occurrenceKeepsItsSeries() {
        startConsumer(
                createSettingsBuilder(), new RecordingHandler(QUEUE_CODE, (payload, delivery) -> scheduleIfAbsent()));

        scheduleSeries("series", Repeat.every(HOUR));

        assertOutcome(Outcome.KEPT);
    }

    @Test
    void lastOccurrenceCanScheduleNextMessage() {
        startConsumer(
                createSettingsBuilder(), new RecordingHandler(QUEUE_CODE, (payload, delivery) -> scheduleIfAbsent()));

        scheduleSeries("series", Repeat.every(HOUR).times(1));

        assertOutcome(Outcome.CREATED);
    }

    @Test
    void attemptWithLostLeaseKeepsRunningMessage() {
        startConsumer(
                createSettingsBuilder().lease(ofMillis(600)), new RecordingHandler(QUEUE_CODE, (payload, delivery) -> {
                    redis.executeCommand("DEL", "delayqueue:{orders}:leases");
                    try {
                        handlerLatch.await();
                    } catch (InterruptedException leaseLost) {
                        scheduleIfAbsent();
                    }
                }));

        service.schedule(QUEUE_CODE, DelayedMessage.of("first").id("a"));

        assertOutcome(Outcome.KEPT);
    }

    @Test
    void otherThreadOfHandlerKeepsRunningMessage() {
        startConsumer(
                createSettingsBuilder(),
                new RecordingHandler(
                        QUEUE_CODE,
                        (payload, delivery) -> CompletableFuture.runAsync(
                                        this::scheduleIfAbsent, task -> new Thread(task).start())
                                .get()));

        service.schedule(QUEUE_CODE, DelayedMessage.of("first").id("a"));

        assertOutcome(Outcome.KEPT);
    }
}
