package io.delayqueue.test.memory;

import static io.delayqueue.internal.store.PartitionClient.IN_ONE_HOUR;
import static io.delayqueue.internal.store.PartitionClient.scheduleNow;
import static io.delayqueue.test.memory.TransferFixture.createGroupedSchedule;
import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.MessageSummary;
import io.delayqueue.Outcome;
import io.delayqueue.QueueCounts;
import io.delayqueue.internal.store.AdminPartition;
import io.delayqueue.internal.store.ClaimedMessage;
import io.delayqueue.internal.store.DueTime;
import io.delayqueue.internal.store.MessageOptions;
import io.delayqueue.internal.store.PartitionClient;
import io.delayqueue.internal.store.Settlement.Disposition;
import io.delayqueue.internal.store.Settlement.SettlementResult;
import io.delayqueue.internal.store.WriteCommand;
import io.delayqueue.internal.store.WriteCommand.Kind;
import io.delayqueue.internal.store.WriteCommand.TransactionRef;
import io.delayqueue.test.memory.TransferFixture.StoreKind;
import io.delayqueue.testbed.RedisServer;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Verifies in both stores that a held change acts on delivery before its transaction is resolved. */
@ParameterizedClass
@EnumSource(StoreKind.class)
class HeldChangeDeliveryTest {

    @AutoClose
    static final RedisServer REDIS = RedisServer.start();

    @AutoClose
    private final TransferFixture fixture;

    private final PartitionClient client;

    HeldChangeDeliveryTest(StoreKind storeKind) {
        fixture = new TransferFixture(storeKind, REDIS);
        client = fixture.source;
    }

    @Test
    void groupFollowsOrderOfHoldsInsteadOfReleases() {
        WriteCommand first = hold(createGroupedSchedule("z"), "one");
        WriteCommand second = hold(createGroupedSchedule("y"), "two");
        client.writeAll(List.of(second.withKind(Kind.RELEASE), createGroupedSchedule("x")));
        assertThat(drainQueue()).isEmpty();

        client.write(first.withKind(Kind.RELEASE));

        assertThat(drainQueue()).containsExactly("z", "y", "x");
    }

    @Test
    void discardFreesGroupImmediately() {
        WriteCommand heldCommand = hold(createGroupedSchedule("a"), "one");
        client.write(createGroupedSchedule("b"));
        assertThat(drainQueue()).isEmpty();

        client.write(heldCommand.withKind(Kind.DISCARD));

        assertThat(drainQueue()).containsExactly("b");
    }

    @Test
    void targetOfHeldChangeIsClaimedOnlyAfterDiscard() {
        List.of("a", "b", "c", "d").forEach(id -> client.write(scheduleNow(id, id)));
        List<WriteCommand> heldCommands = List.of(
                hold(WriteCommand.cancel("a"), "one"),
                hold(WriteCommand.reschedule("b", IN_ONE_HOUR), "one"),
                hold(scheduleNow("c", "new"), "one"));
        assertThat(drainQueue()).containsExactly("d");

        heldCommands.forEach(command -> client.write(command.withKind(Kind.DISCARD)));

        assertThat(drainQueue()).containsExactly("a", "b", "c");
    }

    @Test
    void heldCancelBlocksRetryOfRunningMessage() {
        client.write(scheduleNow("a", "a"));
        ClaimedMessage claim = client.claimOne();
        WriteCommand cancel = hold(WriteCommand.cancel("a"), "one");
        client.settle(claim, Disposition.INTERRUPTED);
        assertThat(drainQueue()).isEmpty();

        client.write(cancel.withKind(Kind.RELEASE));

        assertThat(client.countMessages()).isEqualTo(QueueCounts.EMPTY);
    }

    @Test
    void settlementWaitsForHeldReschedule() {
        client.write(scheduleNow("a", "a"));
        ClaimedMessage claim = client.claimOne();
        WriteCommand reschedule = hold(WriteCommand.reschedule("a", DueTime.NOW), "one");
        assertThat(client.settle(claim, Disposition.DONE)).isEqualTo(SettlementResult.DEFERRED);
        assertThat(client.write(scheduleNow("a", "ignored").withKind(Kind.IF_ABSENT)))
                .isEqualTo(Outcome.KEPT);

        client.write(reschedule.withKind(Kind.RELEASE));

        assertThat(client.settle(claim, Disposition.DONE)).isEqualTo(SettlementResult.SUPERSEDED);
        assertThat(drainQueue()).containsExactly("a");
    }

    @ParameterizedTest
    @EnumSource(names = {"RELEASE", "DISCARD"})
    void finalFailureBecomesDeadLetterOnlyIfHeldCancelIsDiscarded(Kind completionKind) {
        client.write(scheduleNow("a", "a"));
        ClaimedMessage claim = client.claimOne();
        WriteCommand cancel = hold(WriteCommand.cancel("a"), "one");
        assertThat(client.settle(claim, Disposition.DEAD)).isEqualTo(SettlementResult.DEFERRED);

        client.write(cancel.withKind(completionKind));
        client.settle(claim, Disposition.DEAD);

        assertThat(client.countMessages().dead()).isEqualTo(completionKind == Kind.DISCARD ? 1 : 0);
        assertThat(client.countMessages().running()).isZero();
    }

    @Test
    void poisonCheckStartsBesideHeldCancel() {
        client.write(scheduleNow("a", "a"));
        ClaimedMessage claim = client.claimOne();
        hold(WriteCommand.cancel("a"), "one");

        assertThat(client.settle(claim, Disposition.START_POISON_CHECK)).isEqualTo(SettlementResult.APPLIED);
    }

    @Test
    void successIsSettledAtOnceBesideHeldReplacement() {
        client.write(scheduleNow("a", "a"));
        ClaimedMessage claim = client.claimOne();
        WriteCommand replacement = hold(scheduleNow("a", "next"), "one");
        assertThat(client.settle(claim, Disposition.DONE)).isEqualTo(SettlementResult.APPLIED);

        client.write(replacement.withKind(Kind.RELEASE));

        assertThat(PartitionClient.getPayloadText(client.claimOne())).isEqualTo("next");
    }

    @Test
    void blockedMessageNamesTransactionAsCause() {
        client.write(scheduleNow("a", "a"));
        hold(WriteCommand.cancel("a"), "one");
        assertThat(drainQueue()).isEmpty();

        assertThat(client.partition.findMessage("a").join())
                .map(MessageSummary::note)
                .contains(MessageSummary.Note.AFTER_TRANSACTION);
    }

    @Test
    void runNowAppliesToHeldChanges() {
        client.write(PartitionClient.scheduleLater("a", "a"));
        List<WriteCommand> heldCommands = List.of(
                hold(WriteCommand.reschedule("a", IN_ONE_HOUR), "one"),
                hold(PartitionClient.scheduleLater("b", "b"), "one"));
        assertThat(List.of("a", "b"))
                .map(id -> getAdmin().runNow(client.nextToken(), id).join())
                .containsOnly(Outcome.RESCHEDULED);

        heldCommands.forEach(command -> client.write(command.withKind(Kind.RELEASE)));

        assertThat(drainQueue()).containsExactly("a", "b");
    }

    @ParameterizedTest
    @EnumSource(names = {"RELEASE", "DISCARD"})
    void cancelGroupCancelsHeldMessages(Kind completionKind) {
        client.write(scheduleNow("replaced", "ungrouped"));
        List<WriteCommand> heldCommands =
                List.of(hold(createGroupedSchedule("new"), "one"), hold(createGroupedSchedule("replaced"), "one"));
        getAdmin().cancelGroup(client.nextToken(), "g", null).join();

        heldCommands.forEach(command -> client.write(command.withKind(completionKind)));

        assertThat(drainQueue()).isEqualTo(completionKind == Kind.DISCARD ? List.of("replaced") : List.of());
        assertThat(client.countMessages()).isEqualTo(QueueCounts.EMPTY);
    }

    @Test
    void cancelGroupCancelsMessageThatStaysHeldInDoubt() {
        client.write(PartitionClient.scheduleLater("a", "ungrouped"));
        client.write(TransferFixture.createSchedule("a", IN_ONE_HOUR, MessageOptions.NONE.withGroup("g"))
                .withTransaction(new TransactionRef("crashed", Duration.ZERO)));
        client.recoverExpired();
        client.write(createGroupedSchedule("b"));
        assertThat(drainQueue()).containsExactly("b");

        getAdmin().cancelGroup(client.nextToken(), "g", null).join();

        assertThat(client.countMessages().held()).isZero();
    }

    @Test
    void moveIncludesMessageWhoseReleaseIsInFlight() {
        WriteCommand heldCommand = hold(scheduleNow("a", "a"), "one");
        CompletableFuture<?> release = CompletableFuture.runAsync(
                () -> client.write(heldCommand.withKind(Kind.RELEASE)),
                CompletableFuture.delayedExecutor(50, TimeUnit.MILLISECONDS));

        fixture.admin.move(TransferFixture.SOURCE_QUEUE, TransferFixture.TARGET_QUEUE);

        release.join();
        assertThat(fixture.target.countMessages().waiting()).isOne();
    }

    private AdminPartition getAdmin() {
        return fixture.getAdminPartition(TransferFixture.SOURCE_QUEUE);
    }

    private WriteCommand hold(WriteCommand command, String transactionId) {
        WriteCommand heldCommand =
                command.withTransaction(new TransactionRef(transactionId, PartitionClient.LONG_DURATION));
        client.write(heldCommand);
        return heldCommand;
    }

    private List<String> drainQueue() {
        return TransferFixture.drainQueue(client, Disposition.DONE);
    }
}
