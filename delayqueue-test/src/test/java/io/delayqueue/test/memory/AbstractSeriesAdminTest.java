package io.delayqueue.test.memory;

import static io.delayqueue.test.memory.TransferFixture.SOURCE_QUEUE;

import io.delayqueue.DelayQueueAdmin;
import io.delayqueue.MessageSummary;
import io.delayqueue.internal.recurrence.FixedRateTrigger;
import io.delayqueue.internal.recurrence.RecurrenceRule;
import io.delayqueue.internal.recurrence.RecurrenceState;
import io.delayqueue.internal.store.ClaimedMessage;
import io.delayqueue.internal.store.DueTime;
import io.delayqueue.internal.store.MessageOptions;
import io.delayqueue.internal.store.PartitionClient;
import io.delayqueue.internal.store.SerializedRecurrence;
import io.delayqueue.internal.store.Settlement;
import io.delayqueue.internal.store.Settlement.Disposition;
import io.delayqueue.internal.store.WriteCommand;
import io.delayqueue.test.memory.TransferFixture.StoreKind;
import io.delayqueue.testbed.RedisServer;
import org.junit.jupiter.api.AfterEach;

/** The fixture for tests of the admin operations on one series, in either store. */
abstract class AbstractSeriesAdminTest {

    static final String ID = "job";
    static final RecurrenceRule RULE = RecurrenceRule.of(new FixedRateTrigger(10));

    /** The fire time of the first occurrence, which is overdue. */
    static final DueTime FIRST_FIRE_TIME = DueTime.atEvenIfPast(1);

    TransferFixture fixture;
    PartitionClient client;
    DelayQueueAdmin admin;

    void openStore(StoreKind storeKind, RedisServer redis) {
        fixture = new TransferFixture(storeKind, redis);
        client = fixture.source;
        admin = fixture.admin;
    }

    @AfterEach
    void closeStore() {
        fixture.close();
    }

    static WriteCommand createSeries(RecurrenceRule rule, DueTime dueTime, String group) {
        SerializedRecurrence series = SerializedRecurrence.of(RecurrenceState.create(rule, 1, false));
        return TransferFixture.createSchedule(
                ID, dueTime, MessageOptions.NONE.withSeries(series).withGroup(group));
    }

    /** Settles an occurrence as a consumer does: with the next one, which is overdue too. */
    void settleOccurrence(ClaimedMessage claim, Disposition disposition, DueTime retryTime) {
        SerializedRecurrence series = claim.body().options().series();
        RecurrenceState nextState = RecurrenceState.decode(series.rule(), series.recurrenceState())
                .advance(RecurrenceState.OccurrenceResult.DONE, 1)
                .orElseThrow();
        client.settle(
                disposition.keepsGroupPosition()
                        ? Settlement.atOriginalDueTime(claim, disposition)
                        : PartitionClient.createSettlement(claim, disposition, retryTime, "boom")
                                .withNextOccurrence(new Settlement.NextOccurrence(
                                        nextState.fireTimeMillis(), nextState.encodeProgress())));
    }

    MessageSummary findSeries() {
        return admin.find(SOURCE_QUEUE, ID).get(0);
    }

    Object readFormat(RedisServer redis, String queueCode) {
        return redis.executeCommand("HGET", fixture.keyPrefix + ":{" + queueCode + "}:meta", "format");
    }
}
