package io.delayqueue.test.memory;

import static io.delayqueue.internal.store.PartitionClient.IN_ONE_HOUR;
import static io.delayqueue.internal.store.PartitionClient.LONG_DURATION;
import static io.delayqueue.internal.store.PartitionClient.scheduleLater;
import static io.delayqueue.internal.store.PartitionClient.scheduleNow;
import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.DeadFilter;
import io.delayqueue.MessageSummary;
import io.delayqueue.QueueCounts;
import io.delayqueue.internal.recurrence.FixedRateTrigger;
import io.delayqueue.internal.recurrence.RecurrenceRule;
import io.delayqueue.internal.recurrence.RecurrenceState;
import io.delayqueue.internal.store.ClaimedMessage;
import io.delayqueue.internal.store.DueTime;
import io.delayqueue.internal.store.MessageOptions;
import io.delayqueue.internal.store.MovePartition.MessageSnapshot;
import io.delayqueue.internal.store.PartitionClient;
import io.delayqueue.internal.store.SerializedRecurrence;
import io.delayqueue.internal.store.Settlement.Disposition;
import io.delayqueue.internal.store.Settlement.SettlementResult;
import io.delayqueue.internal.store.WriteCommand;
import io.delayqueue.internal.store.WriteCommand.Kind;
import io.delayqueue.internal.store.WriteCommand.TransactionRef;
import io.delayqueue.test.memory.TransferFixture.StoreKind;
import io.delayqueue.testbed.RedisServer;
import java.time.Duration;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Verifies in both stores how held changes act on an id's secondary messages: its replays and its in-doubt copy. */
@ParameterizedClass
@EnumSource(StoreKind.class)
class HeldChangeSecondaryTest {

    private static final String ID = "a";

    @AutoClose
    static final RedisServer REDIS = RedisServer.start();

    @AutoClose
    private final TransferFixture fixture;

    private final PartitionClient client;

    HeldChangeSecondaryTest(StoreKind storeKind) {
        fixture = new TransferFixture(storeKind, REDIS);
        client = fixture.source;
    }

    @Test
    void heldChangeOfQualifiedIdBlocksClaimMoveAndSettlement() {
        String replayId = createReplay();
        WriteCommand cancel = hold(WriteCommand.cancel(replayId), LONG_DURATION);
        assertThat(client.claimAll()).isEmpty();
        assertThat(TransferFixture.readAllSnapshots(
                        fixture.getAdminPartition(TransferFixture.SOURCE_QUEUE).getMovePartition()))
                .filteredOn(MessageSnapshot::movable)
                .allMatch(snapshot -> snapshot.key().isPrimary());
        client.write(cancel.withKind(Kind.DISCARD));
        ClaimedMessage claim = client.claimOne();

        hold(WriteCommand.reschedule(replayId, IN_ONE_HOUR), LONG_DURATION);

        assertThat(client.settle(claim, Disposition.DONE)).isEqualTo(SettlementResult.DEFERRED);
    }

    @ParameterizedTest
    @EnumSource(names = {"CANCEL", "CANCEL_PRIMARY"})
    void onlyCancelBeforeScheduleRemovesReplays(Kind cancelKind) {
        createReplay();
        WriteCommand cancel = hold(WriteCommand.cancel(ID).withKind(cancelKind), LONG_DURATION);
        hold(createSeries(IN_ONE_HOUR), LONG_DURATION);

        client.write(cancel.withKind(Kind.RELEASE));

        assertThat(client.claimAll()).hasSize(cancelKind == Kind.CANCEL ? 0 : 1);
        assertThat(client.countMessages().waiting()).isOne();
    }

    @Test
    void seriesScheduledBeforeReleaseOfCancelRestartsWithoutReplays() {
        createReplay();
        WriteCommand cancel = hold(WriteCommand.cancel(ID), LONG_DURATION);
        client.write(createSeries(DueTime.NOW));

        client.write(cancel.withKind(Kind.RELEASE));

        assertThat(client.claimOne().key().isPrimary()).isTrue();
        assertThat(client.countMessages().waiting()).isZero();
    }

    @ParameterizedTest
    @EnumSource(names = {"RELEASE", "DISCARD"})
    void cancelThatPlainScheduleSupersedesStillAppliesToReplays(Kind completionKind) {
        createReplay();
        WriteCommand cancel = hold(WriteCommand.cancel(ID), LONG_DURATION);
        client.write(scheduleLater(ID, "new"));

        client.write(cancel.withKind(completionKind));

        assertThat(client.claimAll()).hasSize(completionKind == Kind.RELEASE ? 0 : 1);
        assertThat(client.countMessages().waiting()).isOne();
    }

    @Test
    void seriesScheduledAfterCancelThatTimesOutIsNotInDoubt() {
        hold(WriteCommand.cancel(ID), Duration.ZERO);
        client.write(createSeries(DueTime.NOW));

        client.recoverExpired();

        assertThat(client.claimOne().attemptHistory().inDoubt()).isFalse();
    }

    @ParameterizedTest
    @EnumSource(names = {"RELEASE", "DISCARD"})
    void timedOutCancelFlagsReplaysUntilItsOutcomeArrives(Kind completionKind) {
        createReplay();
        WriteCommand cancel = hold(WriteCommand.cancel(ID), Duration.ZERO);
        client.recoverExpired();
        ClaimedMessage claim = client.claimOne();
        assertThat(claim.attemptHistory().inDoubt()).isTrue();
        client.settle(claim, Disposition.RETRY);

        client.write(cancel.withKind(completionKind));

        if (completionKind == Kind.RELEASE) {
            assertThat(client.countMessages()).isEqualTo(QueueCounts.EMPTY);
        } else {
            assertThat(client.claimOne().attemptHistory().inDoubt()).isFalse();
        }
    }

    @Test
    void lateReleaseMovesDueReplacementToItsId() {
        client.write(scheduleLater(ID, "old"));
        WriteCommand replacement = hold(scheduleNow(ID, "new"), Duration.ZERO);
        client.recoverExpired();

        client.write(replacement.withKind(Kind.RELEASE));

        ClaimedMessage claim = client.claimOne();
        assertThat(claim.key().isPrimary()).isTrue();
        assertThat(PartitionClient.getPayloadText(claim)).isEqualTo("new");
        assertThat(claim.attemptHistory().inDoubt()).isFalse();
        assertThat(client.countMessages().waiting()).isZero();
    }

    @Test
    void idIsNotHeldOnceItsInDoubtCopyHasFinished() {
        client.write(scheduleLater(ID, "old"));
        hold(scheduleNow(ID, "new"), Duration.ZERO);
        client.recoverExpired();
        assertThat(client.countMessages().held()).isOne();

        client.settle(client.claimOne(), Disposition.DONE);

        assertThat(client.countMessages().held()).isZero();
    }

    /** Creates a series that is due in an hour and a due replay of it, and returns the replay's qualified id. */
    private String createReplay() {
        client.write(createSeries(DueTime.NOW));
        client.settle(client.claimOne(), Disposition.DEAD);
        fixture.replayDeadLetters(DeadFilter.ALL, Duration.ZERO);
        fixture.advanceTime(2);
        client.write(createSeries(IN_ONE_HOUR));
        return fixture.admin.find(TransferFixture.SOURCE_QUEUE, ID).stream()
                .filter(summary -> summary.note() == MessageSummary.Note.REPLAYED)
                .findFirst()
                .orElseThrow()
                .id();
    }

    private static WriteCommand createSeries(DueTime dueTime) {
        RecurrenceState state = RecurrenceState.create(RecurrenceRule.of(new FixedRateTrigger(10)), 0, false);
        return TransferFixture.createSchedule(
                ID, dueTime, MessageOptions.NONE.withSeries(SerializedRecurrence.of(state)));
    }

    private WriteCommand hold(WriteCommand command, Duration timeout) {
        WriteCommand heldCommand = command.withTransaction(new TransactionRef("one", timeout));
        client.write(heldCommand);
        return heldCommand;
    }
}
