package io.delayqueue.test.memory;

import static io.delayqueue.test.memory.TransferFixture.SOURCE_QUEUE;
import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.MessageSummary.Note;
import io.delayqueue.internal.recurrence.FixedRateTrigger;
import io.delayqueue.internal.recurrence.RecurrenceRule;
import io.delayqueue.internal.recurrence.RecurrenceState;
import io.delayqueue.internal.recurrence.RecurrenceState.OccurrenceResult;
import io.delayqueue.internal.store.ClaimedMessage;
import io.delayqueue.internal.store.DueTime;
import io.delayqueue.internal.store.MessageOptions;
import io.delayqueue.internal.store.PartitionClient;
import io.delayqueue.internal.store.SerializedRecurrence;
import io.delayqueue.internal.store.Settlement;
import io.delayqueue.internal.store.WriteCommand;
import io.delayqueue.internal.store.WriteCommand.Kind;
import io.delayqueue.internal.store.WriteCommand.TransactionRef;
import io.delayqueue.test.memory.TransferFixture.StoreKind;
import io.delayqueue.testbed.RedisServer;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Verifies in both stores what a transaction that times out does to a series that has completed an occurrence. */
class InDoubtSeriesTest extends AbstractSeriesAdminTest {

    @AutoClose
    static final RedisServer REDIS = RedisServer.start();

    private static final RecurrenceRule HOURLY = RecurrenceRule.of(new FixedRateTrigger(3_600_000));
    private static final RecurrenceRule DAILY = RecurrenceRule.of(new FixedRateTrigger(86_400_000));

    private static final String EXPIRE_HELD_CHANGE = """
            local changes = cmsgpack.unpack(redis.call('HGET', ARGV[1] .. 'held', ARGV[2]))
            changes[1][4] = 0
            redis.call('HSET', ARGV[1] .. 'held', ARGV[2], cmsgpack.pack(changes))
            return redis.call('ZADD', ARGV[1] .. 'holds', 0, ARGV[2])
            """;

    @ParameterizedTest
    @CsvSource({"REDIS, 0, 0", "REDIS, 1, 1", "MEMORY, 0, 0", "MEMORY, 1, 1"})
    void changedRuleHasCopyOnlyAfterLastOccurrence(StoreKind storeKind, long offsetMillis, int expectedCopyCount) {
        timeOutRuleChange(storeKind, offsetMillis);

        assertThat(client.claimAll()).hasSize(expectedCopyCount);
        assertThat(findSeries().note()).isEqualTo(Note.IN_DOUBT);
    }

    @ParameterizedTest
    @CsvSource({
        "REDIS, RELEASE, 0",
        "REDIS, RELEASE, 1",
        "REDIS, DISCARD, 0",
        "REDIS, DISCARD, 1",
        "MEMORY, RELEASE, 0",
        "MEMORY, RELEASE, 1",
        "MEMORY, DISCARD, 0",
        "MEMORY, DISCARD, 1"
    })
    void lateOutcomeDecidesRuleAndKeepsProgress(StoreKind storeKind, Kind outcomeKind, long offsetMillis) {
        WriteCommand change = timeOutRuleChange(storeKind, offsetMillis);

        client.write(change.withKind(outcomeKind));

        assertOnlySeries(outcomeKind == Kind.RELEASE ? DAILY : HOURLY);
        assertThat(findSeries().note()).isNull();
    }

    @ParameterizedTest
    @EnumSource
    void commitAfterChangeHasBeenDroppedKeepsSeries(StoreKind storeKind) {
        WriteCommand change = timeOutRuleChange(storeKind, 0);
        if (storeKind == StoreKind.MEMORY) {
            fixture.advanceTime(Duration.ofMinutes(10).toMillis());
        } else {
            REDIS.executeCommand("EVAL", EXPIRE_HELD_CHANGE, "0", fixture.keyPrefix + ":{" + SOURCE_QUEUE + "}:", ID);
        }
        client.recoverExpired();
        assertThat(client.countMessages().held()).isZero();

        client.write(change.withKind(Kind.RELEASE));

        assertOnlySeries(HOURLY);
        assertThat(findSeries().note()).isEqualTo(Note.IN_DOUBT);
    }

    /** The new rule's first fire time is {@code offsetMillis} after that of the completed occurrence, and its end. */
    private WriteCommand timeOutRuleChange(StoreKind storeKind, long offsetMillis) {
        openStore(storeKind, REDIS);
        fixture.advanceTime(1);
        long startMillis = client.currentTimeMillis();
        client.write(createSchedule(HOURLY, startMillis));
        ClaimedMessage claim = client.claimOne();
        RecurrenceState nextState = RecurrenceState.create(HOURLY, startMillis, false)
                .advance(OccurrenceResult.DONE, startMillis)
                .orElseThrow();
        client.settle(PartitionClient.createDoneSettlement(claim)
                .withNextOccurrence(
                        new Settlement.NextOccurrence(nextState.fireTimeMillis(), nextState.encodeProgress())));
        fixture.advanceTime(2);
        WriteCommand change = createSchedule(DAILY, startMillis + offsetMillis)
                .withTransaction(new TransactionRef("one", Duration.ZERO));
        client.write(change);
        client.recoverExpired();
        return change;
    }

    private static WriteCommand createSchedule(RecurrenceRule rule, long startMillis) {
        SerializedRecurrence series = SerializedRecurrence.of(RecurrenceState.create(rule, startMillis, false));
        return TransferFixture.createSchedule(
                ID, DueTime.atEvenIfPast(startMillis), MessageOptions.NONE.withSeries(series));
    }

    private void assertOnlySeries(RecurrenceRule expectedRule) {
        assertThat(admin.find(SOURCE_QUEUE, ID))
                .map(summary ->
                        List.of(summary.schedule().rule(), summary.schedule().runs()))
                .containsExactly(List.of(expectedRule.describe(), 1L));
    }
}
