package io.delayqueue.internal.store;

import static io.delayqueue.internal.store.PartitionClient.IN_ONE_HOUR;
import static io.delayqueue.internal.store.PartitionClient.LONG_DURATION;
import static io.delayqueue.internal.store.PartitionClient.createDoneSettlement;
import static io.delayqueue.internal.store.PartitionClient.createSettlement;
import static io.delayqueue.internal.store.PartitionClient.scheduleLater;
import static io.delayqueue.internal.store.PartitionClient.scheduleNow;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.delayqueue.DeadFilter;
import io.delayqueue.MessageSummary;
import io.delayqueue.Outcome;
import io.delayqueue.QueueCounts;
import io.delayqueue.admin.StoreAdmin;
import io.delayqueue.internal.recurrence.FixedRateTrigger;
import io.delayqueue.internal.recurrence.RecurrenceRule;
import io.delayqueue.internal.recurrence.RecurrenceState;
import io.delayqueue.internal.store.Settlement.Disposition;
import io.delayqueue.internal.store.WriteCommand.Kind;
import io.delayqueue.internal.store.WriteCommand.TransactionRef;
import io.delayqueue.internal.support.retry.Retrier;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * The contract tests for an id with secondary messages: replayed occurrences, an in-doubt copy and dead-letter
 * callbacks. Each store implementation has a subclass.
 */
public abstract class IdExclusionContract {

    protected static final String ID = "job";

    protected final String queueCode = "q-" + UUID.randomUUID();
    protected PartitionClient client;
    protected AdminPartition admin;
    private Store store;

    protected abstract Store createStore();

    /** Returns the admin view of the store that {@link #createStore} has returned. */
    protected abstract AdminStore getAdminStore();

    @BeforeEach
    void openStore() {
        store = createStore();
        client = new PartitionClient(
                Retrier.retryAndWait(() -> store.openQueue(queueCode, null)).get(0));
        client.write(WriteCommand.cancel("absent"));
        admin = Retrier.retryAndWait(() -> getAdminStore().getPartitions(queueCode))
                .get(0);
    }

    @AfterEach
    void closeStore() {
        store.close();
    }

    @ParameterizedTest
    @EnumSource(names = {"DONE", "RETRY", "DEAD", "POSTPONE"})
    void replayWaitsForRunningOccurrenceAndKeepsItsTimes(Disposition disposition) {
        createDeadOccurrences(1, null);
        client.write(scheduleSeries(DueTime.NOW, null));
        ClaimedMessage occurrence = client.claimOne();
        replayDeadLetters();
        Instant dueAt = findReplay().dueAt();
        client.write(scheduleNow("other", ""));

        SettleAndClaimResult result = client.settleAndClaim(List.of(), ClaimRequest.of(1, LONG_DURATION));
        assertThat(result.claims()).extracting(ClaimedMessage::id).containsExactly("other");
        assertThat(result.waitMicros()).isGreaterThan(10_000_000);
        assertThat(findReplay().dueAt()).isEqualTo(dueAt);
        assertThat(runNow(findReplay().id())).isEqualTo(Outcome.RESCHEDULED);
        assertThat(client.claimAll()).isEmpty();

        client.settle(createSettlement(occurrence, disposition, IN_ONE_HOUR, "boom"));
        assertThat(client.claimAll())
                .extracting(ClaimedMessage::dueMillis, ClaimedMessage::scheduledForMillis)
                .containsExactly(tuple(dueAt.toEpochMilli(), 1L));
    }

    @Test
    void seriesIsListedOnceAfterItsTransactionCommits() {
        createDeadOccurrences(1, null);
        client.write(WriteCommand.cancel(ID));
        replayDeadLetters();
        WriteCommand.TransactionRef transaction = new WriteCommand.TransactionRef("t", LONG_DURATION);
        client.write(scheduleSeries(IN_ONE_HOUR, null).withTransaction(transaction));
        assertThat(admin.listSeries(null, 10).join().entries()).isEmpty();

        client.write(WriteCommand.cancel(ID).withTransaction(transaction).withKind(Kind.RELEASE));

        assertThat(admin.listSeries(null, 10).join().entries())
                .extracting(
                        entry -> entry.message().id(), entry -> entry.message().ref())
                .containsExactly(tuple(ID, "timer"));
    }

    @Test
    void inDoubtCopyAndPrimaryMessageAreNotClaimedTogether() {
        client.write(WriteCommand.schedule(ID, DueTime.atEvenIfPast(2), PartitionClient.createBody("primary")));
        createInDoubtCopy(WriteCommand.schedule(ID, DueTime.atEvenIfPast(1), PartitionClient.createBody("copy")));

        List<ClaimedMessage> claims = client.claimAll();
        assertThat(claims).extracting(PartitionClient::getPayloadText).containsExactly("copy");
        assertThat(client.claimAll()).isEmpty();
        assertThat(client.partition.findMessage(ID).join().orElseThrow())
                .extracting(MessageSummary::note, MessageSummary::dueAt)
                .containsExactly(MessageSummary.Note.IN_DOUBT, Instant.ofEpochMilli(2));

        client.settle(claims.get(0), Disposition.DONE);
        assertThat(client.claimAll()).extracting(ClaimedMessage::dueMillis).containsExactly(2L);
    }

    @Test
    void expiredLeaseEndsAttempt() {
        createDeadOccurrences(1, null);
        replayDeadLetters();
        client.write(scheduleSeries(IN_ONE_HOUR, null));
        assertThat(client.claim(1, Duration.ZERO)).hasSize(1);
        client.write(WriteCommand.reschedule(ID, DueTime.atEvenIfPast(1)));
        assertThat(client.claimAll()).isEmpty();

        client.recoverExpired();
        assertThat(client.claimAll()).extracting(ClaimedMessage::key).containsExactly(MessageKey.of(ID));
    }

    @Test
    void deadLetterCallbackRunsBesideMessageAndHasItsOwnId() {
        client.write(scheduleNow(ID, "dead"));
        client.settleAndClaim(
                List.of(createSettlement(client.claimOne(), Disposition.DEAD, DueTime.NOW, "boom")),
                ClaimRequest.of(0, LONG_DURATION).withDeadLetterCallbacks(true));
        String callbackId =
                admin.listWaiting("", null, 1).join().entries().get(0).message().id();
        client.write(scheduleNow(ID, "new"));
        assertThat(client.claimAll()).hasSize(2);

        assertThat(client.write(WriteCommand.cancel(callbackId))).isEqualTo(Outcome.RUNNING);
        assertThat(client.partition.findMessage(ID).join().orElseThrow().note()).isNull();
    }

    @ParameterizedTest
    @ValueSource(ints = {1, ClaimRequest.MAX_LIMIT})
    void replaysRunInOrderAndAlternateWithDueSeries(int claimLimit) {
        createDeadOccurrences(4, null);
        replayDeadLetters();
        List<Long> scheduledTimes = new ArrayList<>();
        List<ClaimedMessage> claims = client.claim(claimLimit, LONG_DURATION);
        while (!claims.isEmpty()) {
            assertThat(claims).hasSize(1);
            if (claims.get(0).key().isReplay()) {
                scheduledTimes.add(claims.get(0).scheduledForMillis());
                client.write(scheduleSeries(DueTime.NOW, null));
            } else {
                scheduledTimes.add(0L);
            }
            claims = client.settleAndClaim(
                            List.of(createDoneSettlement(claims.get(0))), ClaimRequest.of(claimLimit, LONG_DURATION))
                    .claims();
        }
        assertThat(scheduledTimes).containsExactly(1L, 0L, 2L, 0L, 3L, 0L, 4L, 0L);
    }

    @Test
    void removingNextReplayUnblocksFollowingOne() {
        createDeadOccurrences(3, null);
        replayDeadLetters();
        client.settle(client.claimAll().get(0), Disposition.DONE);
        assertThat(client.write(WriteCommand.cancel(findReplay().id()))).isEqualTo(Outcome.CANCELLED);
        assertThat(client.claimAll())
                .extracting(ClaimedMessage::scheduledForMillis)
                .containsExactly(3L);
    }

    @Test
    void blockedMessageThatIsRescheduledKeepsNewTime() {
        createDeadOccurrences(1, null);
        replayDeadLetters();
        ClaimedMessage replay = client.claimOne();
        client.write(scheduleSeries(DueTime.NOW, null));
        assertThat(client.claimAll()).isEmpty();
        client.write(WriteCommand.reschedule(ID, IN_ONE_HOUR));
        client.settle(replay, Disposition.DONE);
        assertThat(client.claimAll()).isEmpty();
    }

    @Test
    void groupWaitsBehindBlockedMessageWithoutPolling() {
        createDeadOccurrences(1, "g");
        client.write(scheduleSeries(DueTime.NOW, "new group"));
        ClaimedMessage occurrence = client.claimOne();
        replayDeadLetters();
        client.write(scheduleInGroup("later", "g"));
        assertThat(client.claimAll()).isEmpty();
        SettleAndClaimResult result = client.settleAndClaim(List.of(), ClaimRequest.of(9, LONG_DURATION));
        assertThat(result.claims()).isEmpty();
        assertThat(result.waitMicros()).isGreaterThan(10_000_000);

        client.settle(occurrence, Disposition.DONE);
        ClaimRequest request =
                ClaimRequest.of(9, LONG_DURATION).withGroupOptions(GroupClaimOptions.ORDERED.withMaxClaimsPerGroup(9));
        assertThat(client.settleAndClaim(List.of(), request).claims())
                .extracting(ClaimedMessage::id)
                .containsExactly(ID, "later");
    }

    @Test
    void groupWithoutStrictOrderPassesBlockedReplays() {
        createDeadOccurrences(3, "g");
        replayDeadLetters();
        client.write(scheduleInGroup("later", "g"));
        ClaimRequest request = ClaimRequest.of(9, LONG_DURATION)
                .withGroupOptions(GroupClaimOptions.ORDERED.withConcurrency(4).withStrictOrder(false));
        List<ClaimedMessage> claims = new ArrayList<>();
        SettleAndClaimResult result;
        do {
            result = client.settleAndClaim(List.of(), request);
            claims.addAll(result.claims());
        } while (result.waitMicros() == 0);
        assertThat(claims).extracting(ClaimedMessage::id).containsExactly(ID, "later");

        assertThat(client.settleAndClaim(List.of(createDoneSettlement(claims.get(0))), request)
                        .claims())
                .extracting(ClaimedMessage::scheduledForMillis)
                .containsExactly(2L);
        assertThat(admin.cancelGroup(client.nextToken(), "g", null).join().processedCount())
                .isEqualTo(3);
        assertThat(admin.listGroups(false, 9).join()).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {"cancel", "run now"})
    void blockerIdAddressesOnlyTheReplay(String operation) {
        createDeadOccurrences(1, "g");
        client.write(scheduleSeries(IN_ONE_HOUR, "g"));
        replayDeadLetters();
        client.settle(createSettlement(client.claimOne(), Disposition.RETRY, IN_ONE_HOUR, "boom"));
        client.write(scheduleInGroup("later", "g"));
        MessageSummary series = client.partition.findMessage(ID).join().orElseThrow();
        MessageSummary blocker = admin.listGroups(true, 1).join().get(0).blockedBy();
        assertThat(admin.findMessages(blocker.id()).join()).containsExactly(blocker);
        assertThat(admin.readMessage(blocker.id(), blocker.ref()).join()).isPresent();

        if (operation.equals("cancel")) {
            assertThat(client.write(WriteCommand.cancel(blocker.id()))).isEqualTo(Outcome.CANCELLED);
            assertThat(client.claimAll()).extracting(ClaimedMessage::id).containsExactly("later");
        } else {
            assertThat(runNow(blocker.id())).isEqualTo(Outcome.RESCHEDULED);
            assertThat(client.claimAll())
                    .extracting(ClaimedMessage::scheduledForMillis)
                    .containsExactly(1L);
        }
        assertThat(client.partition.findMessage(ID).join()).contains(series);
    }

    @Test
    void blockerIdAddressesOnlyTheInDoubtCopy() {
        client.write(scheduleLater(ID, "primary"));
        createInDoubtCopy(scheduleInGroup(ID, "g"));
        client.settle(createSettlement(client.claimOne(), Disposition.RETRY, IN_ONE_HOUR, "boom"));
        String blockerId = admin.listGroups(true, 1).join().get(0).blockedBy().id();
        assertThat(client.write(WriteCommand.cancel(blockerId))).isEqualTo(Outcome.CANCELLED);
        assertThat(admin.findMessages(ID).join())
                .extracting(MessageSummary::ref)
                .containsExactly("timer");
    }

    @Test
    void messageWhoseIdEqualsQualifiedIdTakesPrecedence() {
        createDeadOccurrences(1, null);
        replayDeadLetters();
        String qualifiedId = findReplay().id();
        assertThat(client.write(scheduleLater(qualifiedId, ""))).isEqualTo(Outcome.CREATED);
        assertThat(client.write(WriteCommand.cancel(qualifiedId))).isEqualTo(Outcome.CANCELLED);
        assertThat(client.claimOne().key().isReplay()).isTrue();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void cancelOfSeriesCancelsWaitingAndRunningReplays(boolean inTransaction) {
        createDeadOccurrences(3, null);
        replayDeadLetters();
        client.write(scheduleSeries(IN_ONE_HOUR, null));
        ClaimedMessage replay = client.claimAll().get(0);
        WriteCommand cancel = WriteCommand.cancel(ID);
        if (inTransaction) {
            WriteCommand heldCancel = cancel.withTransaction(new TransactionRef("one", LONG_DURATION));
            client.writeAll(List.of(heldCancel, heldCancel.withKind(Kind.RELEASE)));
        } else {
            assertThat(client.write(cancel)).isEqualTo(Outcome.RUNNING);
        }
        client.settle(replay, Disposition.RETRY);
        assertThat(client.countMessages()).isEqualTo(QueueCounts.EMPTY);
    }

    @Test
    void cancelGroupRemovesBlockedReplayAndLeavesSeriesOfOtherGroup() {
        createDeadOccurrences(2, "g");
        client.write(scheduleSeries(DueTime.NOW, null));
        ClaimedMessage occurrence = client.claimOne();
        replayDeadLetters();
        assertThat(client.claimAll()).isEmpty();
        assertThat(admin.cancelGroup(client.nextToken(), "g", null).join().processedCount())
                .isEqualTo(2);
        assertThat(client.settle(occurrence, Disposition.RETRY)).isEqualTo(Settlement.SettlementResult.APPLIED);
        assertThat(client.claimAll()).extracting(ClaimedMessage::key).containsExactly(MessageKey.of(ID));
    }

    @Test
    void blockedMessageMovesWithItsOriginalDueTime() {
        createDeadOccurrences(1, null);
        replayDeadLetters();
        client.claimOne();
        client.write(WriteCommand.schedule(ID, DueTime.atEvenIfPast(2), PartitionClient.createBody("")));
        assertThat(client.claimAll()).isEmpty();
        String targetCode = queueCode + "-target";
        PartitionClient target = new PartitionClient(
                Retrier.retryAndWait(() -> store.openQueue(targetCode, null)).get(0));
        target.write(scheduleLater("other", ""));

        assertThat(new StoreAdmin(getAdminStore()).move(queueCode, targetCode).removed())
                .isOne();
        assertThat(target.claimAll()).extracting(ClaimedMessage::dueMillis).containsExactly(2L);
    }

    /** Creates dead letters of {@link #ID} that were scheduled for the epoch milliseconds 1 to {@code count}. */
    protected void createDeadOccurrences(int count, String group) {
        LongStream.rangeClosed(1, count).forEach(dueMillis -> {
            client.write(scheduleSeries(DueTime.atEvenIfPast(dueMillis), group));
            client.settle(client.claimOne(), Disposition.DEAD);
        });
    }

    protected void replayDeadLetters() {
        PageCursor cursor = null;
        do {
            cursor = admin.replayDeadLetters(client.nextToken(), DeadFilter.ALL, cursor, 0, 0)
                    .join()
                    .nextCursor();
        } while (cursor != null);
    }

    protected static WriteCommand scheduleSeries(DueTime dueTime, String group) {
        // Under any other policy, a series keeps only its 100 newest dead letters.
        RecurrenceRule rule =
                RecurrenceRule.of(new FixedRateTrigger(10)).withMisfirePolicy(RecurrenceRule.MisfirePolicy.ALL);
        RecurrenceState state = RecurrenceState.create(rule, 0, false);
        MessageOptions options =
                MessageOptions.NONE.withSeries(SerializedRecurrence.of(state)).withGroup(group);
        return WriteCommand.schedule(ID, dueTime, PartitionClient.createBody("").withOptions(options));
    }

    private static WriteCommand scheduleInGroup(String id, String group) {
        return WriteCommand.schedule(
                id, DueTime.NOW, PartitionClient.createBody("").withOptions(MessageOptions.NONE.withGroup(group)));
    }

    private void createInDoubtCopy(WriteCommand command) {
        client.write(command.withTransaction(new TransactionRef("crashed", Duration.ZERO)));
        assertThat(client.recoverExpired().inDoubtCount()).isOne();
    }

    private MessageSummary findReplay() {
        return admin.findMessages(ID).join().stream()
                .filter(summary -> summary.note() == MessageSummary.Note.REPLAYED)
                .findFirst()
                .orElseThrow();
    }

    private Outcome runNow(String id) {
        return admin.runNow(client.nextToken(), id).join();
    }
}
