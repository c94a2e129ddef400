package io.delayqueue.engine;

import static java.time.ZoneOffset.UTC;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.delayqueue.Batch;
import io.delayqueue.DeadFilter;
import io.delayqueue.DelayQueueAdmin;
import io.delayqueue.DelayQueueBatchHandler;
import io.delayqueue.DelayQueueEvent;
import io.delayqueue.DelayQueueMeter;
import io.delayqueue.DelayQueueMeter.Finding;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayQueueTransaction;
import io.delayqueue.DelayedMessage;
import io.delayqueue.GiveUpException;
import io.delayqueue.MessagePage;
import io.delayqueue.MessageSummary;
import io.delayqueue.Outcome;
import io.delayqueue.Repeat;
import io.delayqueue.RunResult;
import io.delayqueue.ScheduleSummary;
import io.delayqueue.admin.StoreAdmin;
import io.delayqueue.internal.store.PartitionClient;
import io.delayqueue.internal.store.Store;
import io.delayqueue.internal.support.retry.Retrier;
import io.delayqueue.redis.RedisStore;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Tests recurring messages on a real Redis. Rules that span long periods are tested on the test kit's virtual clock.
 */
class RecurringTest extends AbstractRedisTest {

    private static final Repeat HOURLY = Repeat.every(HOUR);

    private final DelayQueueAdmin admin = new StoreAdmin(new RedisStore(redis.getClient()).admin());

    @Test
    void eachOccurrenceRunsOnceWithoutOverlapWhileInstancesRedeclareSeries() {
        Set<String> runningIds = ConcurrentHashMap.newKeySet();
        AtomicInteger overlapCount = new AtomicInteger();
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE, (payload, delivery) -> {
            overlapCount.addAndGet(runningIds.add(delivery.id()) ? 0 : 1);
            Thread.sleep(15);
            runningIds.remove(delivery.id());
        });
        List<DelayQueueService> services = IntStream.range(0, 3)
                .mapToObj(i -> startConsumer(
                                createSettingsBuilder().concurrency(4).partitions(4), handler)
                        .service())
                .toList();
        Repeat rule = Repeat.every(ofMillis(10)).missed(Repeat.Missed.ALL);

        await().until(() -> {
            services.forEach(service -> List.of("a", "b", "c")
                    .forEach(id -> service.schedule(
                            QUEUE_CODE, DelayedMessage.of(id).id(id).repeat(rule))));
            return handler.getReceivedMessages().size() >= 120;
        });

        Map<String, List<Instant>> fireTimesByPayload = handler.getReceivedMessages().stream()
                .collect(Collectors.groupingBy(
                        RecordingHandler.ReceivedMessage::payload,
                        Collectors.mapping(message -> message.delivery().scheduledFor(), Collectors.toList())));
        assertThat(fireTimesByPayload.values())
                .hasSize(3)
                .allSatisfy(
                        fireTimes -> assertThat(fireTimes).isEqualTo(rule.preview(fireTimes.get(0), fireTimes.size())));
        assertThat(overlapCount).hasValue(0);
    }

    @Test
    void misfiredOccurrencesRunOnceOrAreSkippedPerPolicy() {
        Instant startTime = getRedisTime().minus(HOUR.multipliedBy(143)).minusSeconds(600);
        DelayQueueService service = startProducer();
        service.schedule(QUEUE_CODE, createRecurringMessage("once", HOURLY).at(startTime));
        service.schedule(
                QUEUE_CODE,
                createRecurringMessage("skip", HOURLY.missed(Repeat.Missed.SKIP))
                        .at(startTime));
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE);

        startConsumer(createSettingsBuilder(), handler);

        Instant nextFireTime = startTime.plus(HOUR.multipliedBy(144));
        awaitSchedule("once", RunResult.DONE, nextFireTime);
        assertThat(awaitSchedule("skip", RunResult.SKIPPED, nextFireTime).runs())
                .isZero();
        assertThat(handler.getPayloads()).containsExactly("once");
        assertThat(handler.getReceivedMessages().get(0).delivery().scheduledFor())
                .isEqualTo(nextFireTime.minus(HOUR));
    }

    @ParameterizedTest
    @ValueSource(strings = {"retries", "non-retryable", "payload"})
    void seriesContinuesAfterDeadLetteredOccurrence(String cause) {
        Instant startTime = getRedisTime();
        Object payload = cause.equals("payload") ? Map.of("not", "a string") : cause;
        startProducer()
                .schedule(
                        QUEUE_CODE,
                        DelayedMessage.of(payload).id("a").at(startTime).repeat(HOURLY));

        startConsumer(
                createSettingsBuilder().retryDelays(List.of(ofMillis(1))),
                new RecordingHandler(QUEUE_CODE, (text, delivery) -> {
                    throw text.equals("retries") ? new IllegalStateException() : new GiveUpException("non-retryable");
                }));

        awaitSchedule("a", RunResult.DEAD, startTime.plus(HOUR));
        assertThat(getQueueCounts().dead()).isOne();
    }

    @Test
    void occurrenceWithLostLeaseIsRedeliveredDespiteSkipPolicy() {
        Instant startTime = getRedisTime().minusSeconds(600);
        startProducer()
                .schedule(
                        QUEUE_CODE,
                        createRecurringMessage("a", HOURLY.missed(Repeat.Missed.SKIP))
                                .at(startTime));
        new PartitionClient(Retrier.retryAndWait(() ->
                                Store.unwrap(new RedisStore(redis.getClient())).openQueue(QUEUE_CODE, null))
                        .get(0))
                .claim(1, ofMillis(1));
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE);

        startConsumer(createSettingsBuilder(), handler);

        awaitSchedule("a", RunResult.DONE, startTime.plus(HOUR));
        assertThat(handler.getReceivedMessages())
                .singleElement()
                .satisfies(message -> assertThat(message.delivery().attempt()).isEqualTo(2));
    }

    @Test
    void retryDueAfterNextOccurrenceIsDroppedAndReported() {
        Instant startTime = getRedisTime();
        startProducer().schedule(QUEUE_CODE, createRecurringMessage("a", HOURLY).at(startTime));

        startConsumer(
                createSettingsBuilder().retryDelays(List.of(HOUR)),
                new RecordingHandler(QUEUE_CODE, (payload, delivery) -> {
                    throw new IllegalStateException();
                }));

        awaitSchedule("a", RunResult.FAILED, startTime.plus(HOUR));
        await().untilAsserted(() -> assertThat(events).singleElement().isInstanceOf(DelayQueueEvent.Failed.class));
        assertThat(getQueueCounts().dead()).isZero();
    }

    @Test
    void replayedOccurrenceKeepsFireTimeAndDoesNotChangeSeries() {
        Instant startTime = getRedisTime().minusSeconds(10);
        startProducer().schedule(QUEUE_CODE, createRecurringMessage("a", HOURLY).at(startTime));
        AtomicInteger remainingFailureCount = new AtomicInteger(2);
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE, (payload, delivery) -> {
            if (remainingFailureCount.getAndDecrement() > 0) {
                throw new GiveUpException("non-retryable");
            }
        });
        startConsumer(createSettingsBuilder(), handler);
        ScheduleSummary activeSchedule = awaitSchedule("a", RunResult.DEAD, startTime.plus(HOUR));

        admin.pause(QUEUE_CODE);
        assertThat(replayAllDeadLetters()).isOne();
        MessageSummary replayedMessage =
                admin.waiting(QUEUE_CODE, null, 1).messages().get(0);
        assertThat(replayedMessage.note()).isEqualTo(MessageSummary.Note.REPLAYED);
        assertThat(admin.read(QUEUE_CODE, "a", replayedMessage.ref())
                        .orElseThrow()
                        .summary()
                        .ref())
                .isEqualTo(replayedMessage.ref());
        admin.resume(QUEUE_CODE);
        await().until(() -> getQueueCounts().dead() == 1);
        assertThat(replayAllDeadLetters()).isOne();

        handler.awaitMessages(3);
        await().until(() -> getQueueCounts().running() == 0);
        assertThat(handler.getReceivedMessages())
                .map(message -> message.delivery().scheduledFor())
                .containsExactly(startTime, startTime, startTime);
        assertThat(admin.waiting(QUEUE_CODE, null, 9).messages())
                .map(MessageSummary::schedule)
                .containsExactly(activeSchedule);
    }

    @Test
    void cancelDuringOccurrenceEndsSeries() {
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE, (payload, delivery) -> handlerLatch.await());
        DelayQueueService service =
                startConsumer(createSettingsBuilder(), handler).service();
        service.schedule(QUEUE_CODE, createRecurringMessage("a", Repeat.every(ofMillis(10))));
        handler.awaitMessages(1);

        assertThat(service.cancel(QUEUE_CODE, "a")).isEqualTo(Outcome.RUNNING);
        handlerLatch.countDown();

        awaitNoMessageKeys();
        assertThat(handler.getReceivedMessages()).hasSize(1);
    }

    @Test
    void seriesRecreatedDuringFirstOccurrenceLosesNoOccurrence() {
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE, (payload, delivery) -> handlerLatch.await());
        DelayQueueService service =
                startConsumer(createSettingsBuilder(), handler).service();
        Instant startTime = getRedisTime();
        service.schedule(QUEUE_CODE, createRecurringMessage("a", HOURLY).at(startTime));
        handler.awaitMessages(1);

        service.cancel(QUEUE_CODE, "a");
        service.schedule(QUEUE_CODE, createRecurringMessage("a", HOURLY).at(startTime));
        handlerLatch.countDown();

        handler.awaitMessages(2);
        await().until(() -> getQueueCounts().running() == 0);
        awaitSchedule("a", RunResult.DONE, startTime.plus(HOUR));
    }

    @Test
    void rescheduleMovesOnlyNextOccurrence() {
        Instant startTime = getRedisTime().plus(HOUR);
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE, (payload, delivery) -> handlerLatch.await());
        DelayQueueService service =
                startConsumer(createSettingsBuilder(), handler).service();
        service.schedule(QUEUE_CODE, createRecurringMessage("a", HOURLY).at(startTime));

        service.reschedule(QUEUE_CODE, "a", Duration.ZERO);
        handler.awaitMessages(1);
        assertThat(admin.schedules(QUEUE_CODE, null, 9).messages())
                .map(MessageSummary::state)
                .containsExactly(MessageSummary.State.RUNNING);
        service.reschedule(QUEUE_CODE, "a", startTime.plusSeconds(5));
        handlerLatch.countDown();

        assertThat(awaitSchedule("a", RunResult.DONE, startTime.plusSeconds(5))
                        .nextRuns()
                        .get(1))
                .isEqualTo(startTime.plus(HOUR.multipliedBy(2)));
    }

    @Test
    void seriesChangesFollowTransactionOutcome() {
        Instant startTime = getRedisTime().plus(HOUR);
        DelayQueueEngine engine = startEngine(createEngineBuilder(redis.getClient()));
        engine.service()
                .schedule(QUEUE_CODE, createRecurringMessage("kept", HOURLY).at(startTime));
        engine.service()
                .schedule(
                        QUEUE_CODE, createRecurringMessage("restarted", HOURLY).at(startTime));
        DelayQueueTransaction rolledBackTransaction = engine.transaction(HOUR);
        rolledBackTransaction.cancel(QUEUE_CODE, "kept");
        rolledBackTransaction.schedule(QUEUE_CODE, createRecurringMessage("rolled-back", HOURLY));
        rolledBackTransaction.hold();
        rolledBackTransaction.discard();

        DelayQueueTransaction committedTransaction = engine.transaction(HOUR);
        committedTransaction.schedule(QUEUE_CODE, createRecurringMessage("kept", HOURLY));
        committedTransaction.cancel(QUEUE_CODE, "restarted");
        committedTransaction.schedule(QUEUE_CODE, createRecurringMessage("restarted", HOURLY));
        committedTransaction.hold();
        committedTransaction.release();

        await().until(() -> getQueueCounts().held() == 0);
        assertThat(admin.find(QUEUE_CODE, "rolled-back")).isEmpty();
        assertThat(admin.find(QUEUE_CODE, "kept").get(0).dueAt()).isEqualTo(startTime);
        assertThat(admin.find(QUEUE_CODE, "restarted").get(0).dueAt()).isBefore(startTime);
    }

    @Test
    void eachSeriesInBatchHasSeparateResultAndIsMetered() {
        Instant startTime = getRedisTime().minus(HOUR.multipliedBy(2)).minusSeconds(600);
        startProducer()
                .scheduleAll(
                        QUEUE_CODE,
                        List.of(
                                createRecurringMessage("bad", HOURLY).at(startTime),
                                createRecurringMessage("good", HOURLY).at(startTime),
                                createRecurringMessage("late", HOURLY)
                                        .at(startTime)
                                        .expireAfter(ofMillis(1000))));
        Map<Finding, Integer> eventCounts = new ConcurrentHashMap<>();

        startEngine(createEngineBuilder(redis.getClient())
                .meter(new DelayQueueMeter() {
                    @Override
                    public void found(String queueCode, Finding finding, int count) {
                        eventCounts.merge(finding, count, Integer::sum);
                    }
                })
                .handler(String.class, new DelayQueueBatchHandler<String>() {
                    @Override
                    public String queueCode() {
                        return QUEUE_CODE;
                    }

                    @Override
                    public void execute(Batch<String> batch) {
                        if (batch.payloads().contains("bad")) {
                            batch.fail(batch.payloads().indexOf("bad"), new GiveUpException("non-retryable"));
                        }
                    }
                }));

        Instant nextFireTime = startTime.plus(HOUR.multipliedBy(3));
        awaitSchedule("bad", RunResult.DEAD, nextFireTime);
        awaitSchedule("good", RunResult.DONE, nextFireTime);
        awaitSchedule("late", RunResult.EXPIRED, nextFireTime);
        await().untilAsserted(() -> assertThat(eventCounts).isEqualTo(Map.of(Finding.SKIPPED, 6, Finding.EXPIRED, 1)));
    }

    @Test
    void waitingSeriesAddsAtMost64BytesToRecord() {
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE);
        DelayQueueService service =
                startConsumer(createSettingsBuilder(), handler).service();
        service.schedule(QUEUE_CODE, DelayedMessage.of("a").id("b").after(HOUR));
        service.schedule(
                QUEUE_CODE, createRecurringMessage("a", Repeat.cron("0 30 2 * * *", ZoneId.of("Europe/Berlin"))));
        service.reschedule(QUEUE_CODE, "a", Duration.ZERO);
        await().until(() -> admin.find(QUEUE_CODE, "a").get(0).schedule().runs() > 0);

        assertThat(admin.find(QUEUE_CODE, "a").get(0).size()
                        - admin.find(QUEUE_CODE, "b").get(0).size())
                .isBetween(1L, 64L);
    }

    @Test
    void schedulesAreListedAcrossPartitionsWithoutOtherMessages() {
        DelayQueueService service = startConsumer(
                        createSettingsBuilder().partitions(3), new RecordingHandler(QUEUE_CODE))
                .service();
        Instant startTime = getRedisTime().plus(HOUR);
        service.scheduleAll(
                QUEUE_CODE,
                IntStream.range(0, 4000)
                        .mapToObj(i -> (i % 400 == 399
                                        ? createRecurringMessage("s" + i, HOURLY)
                                        : DelayedMessage.of("non-recurring"))
                                .at(startTime.plusMillis(i)))
                        .toList());

        List<MessageSummary> listedSchedules = new ArrayList<>();
        String cursor = null;
        do {
            MessagePage page = admin.schedules(QUEUE_CODE, cursor, 3);
            listedSchedules.addAll(page.messages());
            cursor = page.next();
        } while (cursor != null);

        assertThat(listedSchedules)
                .map(MessageSummary::id)
                .isEqualTo(IntStream.range(0, 10)
                        .mapToObj(i -> "s" + (400 * i + 399))
                        .toList());
        assertThat(listedSchedules.get(0).schedule())
                .isEqualTo(new ScheduleSummary(
                        "every hour", HOURLY.preview(startTime.plusMillis(399), 5), 0, null, null, null, null, false));
    }

    @Test
    void invalidRecurrenceRuleIsRejectedOnSchedule() {
        DelayQueueService service = startProducer();

        assertThatIllegalArgumentException()
                .isThrownBy(() -> service.schedule(
                        QUEUE_CODE,
                        createRecurringMessage(
                                        "a",
                                        Repeat.cron("@yearly", UTC)
                                                .until(getRedisTime().plus(HOUR)))
                                .at(getRedisTime().plus(HOUR.multipliedBy(2)))))
                .withMessageContaining("has no run");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> service.schedule(
                        QUEUE_CODE, createRecurringMessage("a", HOURLY).maxWait(HOUR)))
                .withMessageContaining("maxWait");
    }

    private static DelayedMessage createRecurringMessage(String id, Repeat rule) {
        return DelayedMessage.of(id).id(id).repeat(rule);
    }

    private Instant getRedisTime() {
        return Instant.ofEpochMilli(getRedisTimeMicros() / 1000);
    }

    private long replayAllDeadLetters() {
        return admin.replay(admin.selectDead(QUEUE_CODE, DeadFilter.ALL), Duration.ZERO)
                .removed();
    }

    private ScheduleSummary awaitSchedule(String id, RunResult expectedLastResult, Instant nextFireTime) {
        ScheduleSummary schedule = await().until(
                        () -> admin.find(QUEUE_CODE, id).get(0).schedule(), summary -> summary.lastResult() != null);
        assertThat(schedule.lastResult()).isEqualTo(expectedLastResult);
        assertThat(schedule.nextRuns()).startsWith(nextFireTime);
        return schedule;
    }
}
