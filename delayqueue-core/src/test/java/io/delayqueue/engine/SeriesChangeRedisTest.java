package io.delayqueue.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.DelayQueueAdmin;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayQueueTransaction;
import io.delayqueue.DelayedMessage;
import io.delayqueue.MessageSummary.Note;
import io.delayqueue.Outcome;
import io.delayqueue.Repeat;
import io.delayqueue.admin.StoreAdmin;
import io.delayqueue.internal.store.ClaimedMessage;
import io.delayqueue.internal.store.PartitionClient;
import io.delayqueue.internal.store.Settlement;
import io.delayqueue.internal.store.Store;
import io.delayqueue.internal.support.retry.Retrier;
import io.delayqueue.redis.RedisStore;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests on a real Redis that a series repeats and loses no occurrence through a change of its rule or its end. */
class SeriesChangeRedisTest extends AbstractRedisTest {

    private static final Repeat HOURLY = Repeat.every(HOUR).missed(Repeat.Missed.ALL);

    private final DelayQueueAdmin admin = new StoreAdmin(new RedisStore(redis.getClient()).admin());
    private RecordingHandler handler;

    /** Three hourly fire times have passed since this time. */
    private Instant startTime;

    @BeforeEach
    void initializeFixture() {
        handler = new RecordingHandler(QUEUE_CODE);
        startTime = Instant.ofEpochMilli(getRedisTimeMicros() / 1000).minus(Duration.ofMinutes(150));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void changedRuleRepeatsNoOccurrence(boolean isTransactional) {
        DelayQueueEngine engine = startConsumer(createSettingsBuilder(), handler);
        engine.service().schedule(QUEUE_CODE, createSeries("a", HOURLY));
        awaitNextFireTime(3);
        List<DelayedMessage> changes = List.of(
                createSeries("a", HOURLY.times(9)),
                createSeries("a", Repeat.every(HOUR.multipliedBy(5)).missed(Repeat.Missed.ALL)));

        if (isTransactional) {
            DelayQueueTransaction transaction = engine.transaction(HOUR);
            changes.forEach(change -> transaction.schedule(QUEUE_CODE, change));
            transaction.hold();
            transaction.release();
        } else {
            changes.forEach(change -> engine.service().schedule(QUEUE_CODE, change));
        }

        awaitNextFireTime(7);
        assertThat(admin.find(QUEUE_CODE, "a").get(0).schedule().runs()).isEqualTo(3);
        assertThat(handler.getReceivedMessages()).hasSize(3);
    }

    @Test
    void finishedSeriesIsKeptUntilCancel() {
        DelayQueueService service = finishSeries(1);

        assertThat(service.schedule(QUEUE_CODE, createFinite("s0")).outcome()).isEqualTo(Outcome.KEPT);
        service.cancel(QUEUE_CODE, "s0");

        assertThat(findFinishedKeys()).isEmpty();
        assertThat(service.schedule(QUEUE_CODE, createFinite("s0")).outcome()).isEqualTo(Outcome.CREATED);
    }

    @Test
    void finishedSeriesIsNotRepeatedByTransactionInDoubt() {
        finishSeries(1);
        DelayQueueTransaction transaction =
                startConsumer(createSettingsBuilder(), handler).transaction(ofMillis(1));
        transaction.schedule(QUEUE_CODE, createFinite("s0"));
        transaction.hold();

        await().until(() -> admin.find(QUEUE_CODE, "s0").isEmpty());

        assertThat(handler.getReceivedMessages()).hasSize(1);
    }

    @ParameterizedTest
    @ValueSource(strings = {"equal rule", "changed rule", "reschedule", "paused"})
    void transactionInDoubtAddsNoRunToExistingSeries(String change) {
        DelayQueueTransaction transaction = runSeriesAndBeginTransaction();
        switch (change) {
            case "equal rule" ->
                transaction.schedule(QUEUE_CODE, DelayedMessage.of("a").id("a").repeat(HOURLY));
            case "changed rule" -> transaction.schedule(QUEUE_CODE, createSeries("a", HOURLY.times(9)));
            case "reschedule" -> transaction.reschedule(QUEUE_CODE, "a", startTime);
            default -> {
                admin.pauseSchedule(QUEUE_CODE, "a");
                transaction.schedule(QUEUE_CODE, createFiveHourlySeries());
            }
        }
        transaction.hold();

        await().until(() -> admin.find(QUEUE_CODE, "a").get(0).note() == Note.IN_DOUBT);

        // A copy is stored by the same script as the mark, so it is now either stored or delivered.
        await().until(() -> getQueueCounts().waiting() == 1 && getQueueCounts().running() == 0);
        assertThat(handler.getReceivedMessages()).hasSize(3);
    }

    @Test
    void lateCommitChangesRuleAfterItsCopyHasRun() {
        DelayQueueTransaction transaction = runSeriesAndBeginTransaction();
        transaction.schedule(QUEUE_CODE, createFiveHourlySeries());
        transaction.hold();
        handler.awaitMessages(4);
        await().until(() -> getQueueCounts().running() == 0);

        transaction.release();

        awaitNextFireTime(7);
        assertThat(admin.find(QUEUE_CODE, "a")).singleElement().matches(message -> message.note() == null);
    }

    /** Completes three occurrences of an hourly series, and returns a transaction that times out at once. */
    private DelayQueueTransaction runSeriesAndBeginTransaction() {
        DelayQueueEngine engine = startConsumer(createSettingsBuilder(), handler);
        engine.service().schedule(QUEUE_CODE, createSeries("a", HOURLY));
        awaitNextFireTime(3);
        // The time of a following call must be later than the end of the last occurrence.
        Instant endTime = admin.find(QUEUE_CODE, "a").get(0).schedule().lastRunAt();
        await().until(() -> getRedisTimeMicros() / 1000 > endTime.toEpochMilli() + 50);
        return engine.transaction(ofMillis(1));
    }

    private static DelayedMessage createFiveHourlySeries() {
        return DelayedMessage.of("a").id("a").repeat(Repeat.every(HOUR.multipliedBy(5)));
    }

    @Test
    void transactionInDoubtReleasesOnlyItsLastRule() {
        DelayQueueTransaction transaction =
                startConsumer(createSettingsBuilder(), handler).transaction(ofMillis(1));
        transaction.schedule(QUEUE_CODE, createSeries("a", HOURLY));
        transaction.schedule(QUEUE_CODE, createSeries("a", Repeat.every(HOUR.multipliedBy(5))));
        transaction.hold();

        awaitNextFireTime(5);

        assertThat(handler.getReceivedMessages()).hasSize(1);
    }

    @Test
    void occurrenceWithLostLeaseSurvivesRuleChange() {
        DelayQueueService service = startProducer();
        service.schedule(QUEUE_CODE, createSeries("a", HOURLY));
        openPartition().claim(1, ofMillis(1));
        service.schedule(QUEUE_CODE, createSeries("a", HOURLY).at(startTime.plus(HOUR.multipliedBy(5))));

        startConsumer(createSettingsBuilder(), handler);

        handler.awaitMessages(1);
        awaitNextFireTime(5);
        assertThat(handler.getReceivedMessages()).singleElement().satisfies(message -> {
            assertThat(message.delivery().scheduledFor()).isEqualTo(startTime);
            assertThat(message.delivery().attempt()).isEqualTo(2);
        });
    }

    @Test
    void finishedSeriesFollowChangesOfPartitionCount() {
        finishSeries(600);

        for (int partitionCount : new int[] {3, 2, 1}) {
            Retrier.retryAndWait(() -> createStore().openQueue(QUEUE_CODE, partitionCount));

            assertThat(startProducer().scheduleAll(QUEUE_CODE, createFiniteSeries(600)))
                    .allSatisfy(result -> assertThat(result.outcome()).isEqualTo(Outcome.KEPT));
            assertThat(findFinishedKeys().stream()
                            .mapToInt(key ->
                                    redis.getClient().getScoredSortedSet(key).size())
                            .sum())
                    .isEqualTo(600);
        }
    }

    @Test
    void cleanupRemovesOnlyExpiredFinishedSeries() {
        finishSeries(300);
        String key = findFinishedKeys().get(0);
        IntStream.range(1, 300).forEach(i -> redis.executeCommand("ZADD", key, "1", "s" + i));

        openPartition().partition.removeStaleMetadata().join();

        assertThat(redis.getClient().getScoredSortedSet(key).size()).isOne();
        assertThat(redis.getClient().getMap(key + "-series").size()).isOne();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void failedOccurrenceKeepsRetryAndDeadLetter(boolean changesRule) {
        DelayQueueService service = startProducer();
        RecordingHandler failingHandler = new RecordingHandler(QUEUE_CODE, (payload, delivery) -> {
            if (delivery.attempt() == 1 && changesRule) {
                service.schedule(QUEUE_CODE, createSeries("a", Repeat.every(HOUR.multipliedBy(5))));
            } else if (delivery.attempt() == 1) {
                service.reschedule(QUEUE_CODE, "a", startTime.plus(HOUR.multipliedBy(5)));
            }
            throw new IllegalStateException();
        });
        service.schedule(QUEUE_CODE, createSeries("a", HOURLY));

        startConsumer(createSettingsBuilder().retryDelays(List.of(ofMillis(1))), failingHandler);

        await().until(() -> getQueueCounts().dead() == 1);
        awaitNextFireTime(5);
        assertThat(failingHandler.getReceivedMessages())
                .map(message -> message.delivery().scheduledFor())
                .containsExactly(startTime, startTime);
    }

    @Test
    void interruptedOccurrenceIsNotReplacedByLaterOne() {
        startProducer().schedule(QUEUE_CODE, createSeries("a", Repeat.every(HOUR)));
        PartitionClient client = openPartition();
        ClaimedMessage claim = client.claimOne();
        client.settle(Settlement.atOriginalDueTime(claim, Settlement.Disposition.INTERRUPTED));

        startConsumer(createSettingsBuilder(), handler);

        awaitNextFireTime(3);
        assertThat(handler.getReceivedMessages())
                .map(message -> message.delivery().scheduledFor())
                .containsExactly(startTime, startTime.plus(HOUR.multipliedBy(2)));
    }

    /** Runs {@code count} series to their end, stops the consumer, and returns a producer. */
    private DelayQueueService finishSeries(int count) {
        DelayQueueEngine engine = startConsumer(createSettingsBuilder(), handler);
        engine.service().scheduleAll(QUEUE_CODE, createFiniteSeries(count));
        handler.awaitMessages(count);
        engine.stop(HOUR).join();
        return startProducer();
    }

    private List<DelayedMessage> createFiniteSeries(int count) {
        return IntStream.range(0, count).mapToObj(i -> createFinite("s" + i)).toList();
    }

    private DelayedMessage createFinite(String id) {
        return createSeries(id, HOURLY.times(1));
    }

    private DelayedMessage createSeries(String id, Repeat rule) {
        return DelayedMessage.of(id).id(id).at(startTime).repeat(rule);
    }

    private List<String> findFinishedKeys() {
        return redis.getClient()
                .getKeys()
                .getKeysStream()
                .filter(key -> key.endsWith(":finished"))
                .toList();
    }

    private Store createStore() {
        return Store.unwrap(new RedisStore(redis.getClient()));
    }

    private PartitionClient openPartition() {
        return new PartitionClient(Retrier.retryAndWait(() -> createStore().openQueue(QUEUE_CODE, null))
                .get(0));
    }

    private void awaitNextFireTime(int hoursAfterStart) {
        await().untilAsserted(
                        () -> assertThat(admin.find(QUEUE_CODE, "a").get(0).dueAt())
                                .isEqualTo(startTime.plus(HOUR.multipliedBy(hoursAfterStart))));
    }
}
