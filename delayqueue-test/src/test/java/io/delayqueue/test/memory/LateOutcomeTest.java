package io.delayqueue.test.memory;

import static io.delayqueue.internal.store.PartitionClient.IN_ONE_HOUR;
import static io.delayqueue.internal.store.PartitionClient.scheduleLater;
import static io.delayqueue.internal.store.PartitionClient.scheduleNow;
import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.QueueCounts;
import io.delayqueue.internal.store.ClaimedMessage;
import io.delayqueue.internal.store.DueTime;
import io.delayqueue.internal.store.PartitionClient;
import io.delayqueue.internal.store.Settlement.Disposition;
import io.delayqueue.internal.store.WriteCommand;
import io.delayqueue.internal.store.WriteCommand.Kind;
import io.delayqueue.internal.store.WriteCommand.TransactionRef;
import io.delayqueue.test.memory.TransferFixture.StoreKind;
import io.delayqueue.testbed.RedisServer;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** Verifies in both stores what a timed-out transaction flags, and that its outcome still applies afterwards. */
@ParameterizedClass
@EnumSource(StoreKind.class)
class LateOutcomeTest {

    private static final TransactionRef TRANSACTION = new TransactionRef("late", Duration.ZERO);

    @AutoClose
    static final RedisServer REDIS = RedisServer.start();

    @AutoClose
    private final TransferFixture fixture;

    private final PartitionClient client;

    LateOutcomeTest(StoreKind storeKind) {
        fixture = new TransferFixture(storeKind, REDIS);
        client = fixture.source;
    }

    @Test
    void lateReleaseAppliesEveryKindOfChange() {
        complete(timeOutEveryKindOfChange(), Kind.RELEASE);

        assertThat(claimDescriptions()).containsExactlyInAnyOrder("created", "replacement");
        assertThat(client.countMessages().waiting()).isEqualTo(2);
    }

    @Test
    void lateDiscardUndoesEveryKindOfChange() {
        complete(timeOutEveryKindOfChange(), Kind.DISCARD);

        assertThat(claimDescriptions()).containsExactlyInAnyOrder("b", "c", "d", "e");
        assertThat(client.countMessages().waiting()).isZero();
    }

    @Test
    void everyAffectedMessageIsInDoubtWithoutOutcome() {
        timeOutEveryKindOfChange();

        assertThat(claimDescriptions()).hasSize(5).allMatch(description -> description.endsWith(" in doubt"));
    }

    @Test
    void cancelThatTimesOutDuringAttemptFlagsRetryAndStillApplies() {
        client.write(scheduleNow("a", "a"));
        ClaimedMessage firstClaim = client.claimOne();
        List<WriteCommand> commands = timeOut(WriteCommand.cancel("a"));
        client.settle(firstClaim, Disposition.RETRY);
        ClaimedMessage secondClaim = client.claimOne();
        client.settle(secondClaim, Disposition.RETRY);

        complete(commands, Kind.RELEASE);

        assertThat(secondClaim.attemptHistory().inDoubt()).isTrue();
        assertThat(client.countMessages()).isEqualTo(QueueCounts.EMPTY);
    }

    @Test
    void lateCancelDoesNotRemoveMessageOfLaterCall() {
        client.writeAll(List.of(scheduleNow("a", "old"), scheduleNow("b", "kept")));
        List<WriteCommand> commands = timeOut(WriteCommand.cancel("a"), WriteCommand.cancel("b"));
        client.writeAll(
                List.of(scheduleNow("a", "new"), scheduleNow("b", "ignored").withKind(Kind.IF_ABSENT)));

        complete(commands, Kind.RELEASE);

        assertThat(claimDescriptions()).containsExactlyInAnyOrder("new", "kept in doubt");
    }

    @Test
    void timedOutRescheduleDoesNotRestoreMessageThatEarlierTransactionRemoved() {
        client.writeAll(List.of(scheduleNow("a", "cancelled"), scheduleNow("b", "replaced")));
        TransactionRef earlierTransaction = new TransactionRef("earlier", PartitionClient.LONG_DURATION);
        List<WriteCommand> earlierCommands = List.of(
                WriteCommand.cancel("a").withTransaction(earlierTransaction),
                scheduleLater("b", "new").withTransaction(earlierTransaction));
        client.writeAll(earlierCommands);
        List.of("a", "b")
                .forEach(id ->
                        client.write(WriteCommand.reschedule(id, DueTime.NOW).withTransaction(TRANSACTION)));
        complete(earlierCommands, Kind.RELEASE);

        client.recoverExpired();

        assertThat(claimDescriptions()).containsExactly("new in doubt");
    }

    @Test
    void changeDoesNotTimeOutBeforeEarlierTransactionIsResolved() {
        WriteCommand cancel =
                WriteCommand.cancel("a").withTransaction(new TransactionRef("earlier", PartitionClient.LONG_DURATION));
        client.write(cancel);
        List<WriteCommand> laterCommands = timeOut(scheduleNow("a", "later"));

        complete(List.of(cancel), Kind.RELEASE);
        complete(laterCommands, Kind.RELEASE);

        assertThat(claimDescriptions()).containsExactly("later");
    }

    private List<WriteCommand> timeOutEveryKindOfChange() {
        List.of("b", "c", "d", "e").forEach(id -> client.write(scheduleNow(id, id)));
        return timeOut(
                scheduleNow("a", "created"),
                WriteCommand.cancel("b"),
                scheduleNow("c", "replacement"),
                scheduleLater("d", "delayed replacement"),
                WriteCommand.reschedule("e", IN_ONE_HOUR));
    }

    private List<WriteCommand> timeOut(WriteCommand... commands) {
        List<WriteCommand> heldCommands = List.of(commands).stream()
                .map(command -> command.withTransaction(TRANSACTION))
                .toList();
        client.writeAll(heldCommands);
        client.recoverExpired();
        return heldCommands;
    }

    private void complete(List<WriteCommand> heldCommands, Kind kind) {
        client.writeAll(
                heldCommands.stream().map(command -> command.withKind(kind)).toList());
    }

    private List<String> claimDescriptions() {
        return client.claimAll().stream()
                .map(claim -> PartitionClient.getPayloadText(claim)
                        + (claim.attemptHistory().inDoubt() ? " in doubt" : ""))
                .toList();
    }
}
