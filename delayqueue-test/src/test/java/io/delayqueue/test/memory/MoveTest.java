package io.delayqueue.test.memory;

import static io.delayqueue.internal.store.PartitionClient.IN_ONE_HOUR;
import static io.delayqueue.internal.store.PartitionClient.LONG_DURATION;
import static io.delayqueue.internal.store.PartitionClient.scheduleLater;
import static io.delayqueue.internal.store.PartitionClient.scheduleNow;
import static io.delayqueue.test.memory.TransferFixture.SOURCE_QUEUE;
import static io.delayqueue.test.memory.TransferFixture.TARGET_QUEUE;
import static io.delayqueue.test.memory.TransferFixture.createSchedule;
import static io.delayqueue.test.memory.TransferFixture.drainQueue;
import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.DeadFilter;
import io.delayqueue.MessageDetails;
import io.delayqueue.MessageSummary;
import io.delayqueue.QueueCounts;
import io.delayqueue.SweepProgress;
import io.delayqueue.internal.recurrence.FixedRateTrigger;
import io.delayqueue.internal.recurrence.RecurrenceRule;
import io.delayqueue.internal.recurrence.RecurrenceState;
import io.delayqueue.internal.store.ClaimedMessage;
import io.delayqueue.internal.store.DueTime;
import io.delayqueue.internal.store.MessageOptions;
import io.delayqueue.internal.store.MovePartition;
import io.delayqueue.internal.store.MovePartition.MessageSnapshot;
import io.delayqueue.internal.store.PartitionClient;
import io.delayqueue.internal.store.SerializedRecurrence;
import io.delayqueue.internal.store.Settlement;
import io.delayqueue.internal.store.Settlement.Disposition;
import io.delayqueue.internal.store.WriteCommand;
import io.delayqueue.internal.store.WriteCommand.TransactionRef;
import io.delayqueue.internal.support.SerializedError;
import io.delayqueue.test.memory.TransferFixture.StoreKind;
import io.delayqueue.testbed.RedisServer;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Verifies in both stores that a move transfers each message whole, once, and in the order of its group. */
class MoveTest {

    private static final String MOVE_ID = "test";
    private static final MessageOptions GROUP_OPTIONS = MessageOptions.NONE.withGroup("g");
    private static final MessageOptions SERIES_OPTIONS = MessageOptions.NONE.withSeries(
            SerializedRecurrence.of(RecurrenceState.create(RecurrenceRule.of(new FixedRateTrigger(10)), 1, true)));

    @AutoClose
    static final RedisServer REDIS = RedisServer.start();

    private TransferFixture fixture;
    private PartitionClient source;
    private PartitionClient target;

    @AfterEach
    void closeFixture() {
        fixture.close();
    }

    @ParameterizedTest
    @EnumSource
    void blockingMessageArrivesWithItsAttemptsAndStackTrace(StoreKind storeKind) {
        openFixture(storeKind);
        scheduleGroup("first", "second");
        source.settle(Settlement.of(source.claimOne(), Disposition.RETRY, IN_ONE_HOUR)
                .withError(SerializedError.of(new IllegalStateException("broken"))));
        MessageDetails expected = readMessage(SOURCE_QUEUE, "first");

        assertThat(moveMessages()).isEqualTo(new SweepProgress(2, 0, null));
        assertThat(expected.error()).contains("MoveTest");
        assertThat(readMessage(TARGET_QUEUE, "first"))
                .usingRecursiveComparison()
                .ignoringFields("summary.queueCode")
                .isEqualTo(expected);
        assertThat(target.claimAll()).isEmpty();

        fixture.admin.runNow(TARGET_QUEUE, "first");
        assertThat(drainQueue(target, Disposition.DEAD)).containsExactly("first", "second");
        fixture.admin.replay(fixture.admin.selectDead(TARGET_QUEUE, DeadFilter.ALL), Duration.ZERO);
        assertThat(drainQueue(target, Disposition.DONE)).containsExactly("first", "second");
    }

    @ParameterizedTest
    @EnumSource
    void groupKeepsOrderOfPastTimesAndOfCallsAcrossPages(StoreKind storeKind) {
        openFixture(storeKind);
        List<String> ids = createRandomIds(250);
        // The second half is called last, but has the earlier time.
        source.writeAll(IntStream.range(0, 250)
                .mapToObj(i -> createSchedule(
                        ids.get((i + 125) % 250),
                        DueTime.atOrNow(Instant.ofEpochMilli(i < 125 ? 2000 : 1000)),
                        GROUP_OPTIONS))
                .toList());

        assertThat(moveMessages()).isEqualTo(new SweepProgress(250, 0, null));
        assertThat(drainQueue(target, Disposition.DONE)).isEqualTo(ids);
    }

    @ParameterizedTest
    @EnumSource
    void expiredMessageStaysExpiredAndInDoubt(StoreKind storeKind) {
        openFixture(storeKind);
        target.write(createSchedule(
                        "x",
                        DueTime.atOrNow(Instant.ofEpochMilli(1000)),
                        MessageOptions.NONE.withExpireAfter(LONG_DURATION))
                .withTransaction(new TransactionRef("t", Duration.ZERO)));
        // Recovery registers a consumer, so the admin API would reject this queue as a source.
        target.recoverExpired();
        MovePartition from = getMovePartition(TARGET_QUEUE);
        MovePartition to = getMovePartition(SOURCE_QUEUE);
        List<MessageSnapshot> snapshots = from.snapshotWaiting(null).join().entries();
        to.holdMoved(source.nextToken(), MOVE_ID, LONG_DURATION, snapshots).join();
        to.completeMove(
                        source.nextToken(),
                        MOVE_ID,
                        snapshots,
                        Set.of(snapshots.get(0).key()))
                .join();

        ClaimedMessage claim = source.claimOne();
        assertThat(claim.scheduledForMillis()).isEqualTo(1000);
        assertThat(claim.isExpired(null, source.currentTimeMillis())).isTrue();
        assertThat(claim.attemptHistory().inDoubt()).isTrue();
    }

    @ParameterizedTest
    @EnumSource
    void maxWaitPeriodContinuesInTarget(StoreKind storeKind) {
        openFixture(storeKind);
        WriteCommand command = createSchedule("x", IN_ONE_HOUR, MessageOptions.NONE.withMaxWait(LONG_DURATION));
        source.write(command);
        Instant expectedDueAt = readMessage(SOURCE_QUEUE, "x").summary().dueAt();
        fixture.advanceTime(3);
        moveMessages();
        target.write(command);

        assertThat(readMessage(TARGET_QUEUE, "x").summary().dueAt()).isEqualTo(expectedDueAt);
    }

    @ParameterizedTest
    @EnumSource
    void seriesKeepsItsState(StoreKind storeKind) {
        openFixture(storeKind);
        source.write(createSchedule("x", DueTime.NOW, SERIES_OPTIONS));
        moveMessages();

        assertThat(target.claimOne().body().options()).isEqualTo(SERIES_OPTIONS);
    }

    @ParameterizedTest
    @EnumSource
    void groupWithRunningMessageStays(StoreKind storeKind) {
        openFixture(storeKind);
        scheduleGroup("first", "second");
        source.claimOne();

        assertThat(moveMessages()).isEqualTo(new SweepProgress(0, 1, null));
    }

    @ParameterizedTest
    @EnumSource
    void messagesBehindConflictingIdStayOnEveryPage(StoreKind storeKind) {
        openFixture(storeKind);
        List<String> ids = createRandomIds(250);
        scheduleGroup(ids.toArray(String[]::new));
        target.write(scheduleLater(ids.get(2), "different"));

        assertThat(moveMessages()).isEqualTo(new SweepProgress(2, 248, null));
        assertThat(drainQueue(target, Disposition.DONE)).isEqualTo(ids.subList(0, 2));
        target.write(WriteCommand.cancel(ids.get(2)));
        moveMessages();
        assertThat(drainQueue(target, Disposition.DONE)).isEqualTo(ids.subList(2, 250));
    }

    @ParameterizedTest
    @EnumSource
    void messageWithUncommittedChangeStays(StoreKind storeKind) {
        openFixture(storeKind);
        source.writeAll(List.of(
                scheduleNow("x", "1"),
                WriteCommand.cancel("x").withTransaction(new TransactionRef("t", LONG_DURATION))));

        assertThat(moveMessages()).isEqualTo(new SweepProgress(0, 1, null));
    }

    @ParameterizedTest
    @EnumSource
    void messageCancelledReplacedOrClaimedDuringMoveDoesNotRunInTarget(StoreKind storeKind) {
        openFixture(storeKind);
        scheduleGroup("claimed", "behind");
        source.writeAll(Stream.of("cancelled", "replaced", "unchanged")
                .map(id -> scheduleLater(id, "1"))
                .toList());
        List<MessageSnapshot> snapshots = holdAll(LONG_DURATION);
        source.claimOne();
        source.writeAll(List.of(WriteCommand.cancel("cancelled"), scheduleLater("replaced", "2")));
        assertThat(target.claimAll()).isEmpty();
        completeMove(snapshots, removeFromSource(snapshots));

        assertThat(fixture.admin.waiting(TARGET_QUEUE, null, 10).messages())
                .extracting("id")
                .containsExactly("unchanged");
        assertThat(target.countMessages().held()).isZero();
    }

    @ParameterizedTest
    @EnumSource
    void crashAfterRemovalEndsInDoubtAndLaterMessagesWait(StoreKind storeKind) {
        openFixture(storeKind);
        scheduleGroup("b", "a");
        removeFromSource(holdAll(Duration.ZERO));
        scheduleGroup("later");
        moveMessages();
        assertThat(target.claimAll()).isEmpty();

        assertThat(target.recoverExpired().inDoubtCount()).isEqualTo(2);
        assertThat(drainQueue(target, Disposition.DONE)).containsExactly("b", "a", "later");
    }

    @ParameterizedTest
    @EnumSource
    void crashBeforeRemovalIsCompletedByNextMove(StoreKind storeKind) {
        openFixture(storeKind);
        scheduleGroup("b", "a");
        holdAll(Duration.ZERO);

        assertThat(moveMessages()).isEqualTo(new SweepProgress(2, 0, null));
        assertThat(target.recoverExpired().inDoubtCount()).isZero();
        assertThat(drainQueue(target, Disposition.DONE)).containsExactly("b", "a");
    }

    @ParameterizedTest
    @EnumSource
    void messageReleasedInDoubtKeepsItsStackTrace(StoreKind storeKind) {
        openFixture(storeKind);
        source.write(scheduleNow("x", "1"));
        source.settle(Settlement.of(source.claimOne(), Disposition.RETRY, IN_ONE_HOUR)
                .withError(SerializedError.of(new IllegalStateException("broken"))));
        String expectedError = readMessage(SOURCE_QUEUE, "x").error();

        removeFromSource(holdAll(Duration.ZERO));
        target.recoverExpired();

        assertThat(readMessage(TARGET_QUEUE, "x").error()).contains("MoveTest").isEqualTo(expectedError);
    }

    @ParameterizedTest
    @EnumSource
    void holdsOfTwoFailedMovesReleaseOneMessage(StoreKind storeKind) {
        openFixture(storeKind);
        source.write(scheduleNow("x", "1"));
        holdAll("first", Duration.ZERO);
        removeFromSource(holdAll("second", Duration.ZERO));

        target.recoverExpired();

        assertThat(drainQueue(target, Disposition.DONE)).containsExactly("x");
    }

    @ParameterizedTest
    @EnumSource
    void releaseAfterTimeoutKeepsHoldOfLaterMessageWithSameId(StoreKind storeKind) {
        openFixture(storeKind);
        source.write(scheduleNow("x", "1"));
        List<MessageSnapshot> firstSnapshots = removeFromSource(holdAll("first", Duration.ZERO));
        target.recoverExpired();
        drainQueue(target, Disposition.DONE);
        source.write(scheduleNow("x", "2"));
        List<MessageSnapshot> secondSnapshots = removeFromSource(holdAll(LONG_DURATION));

        completeMove("first", firstSnapshots, firstSnapshots);
        completeMove(secondSnapshots, secondSnapshots);

        assertThat(drainQueue(target, Disposition.DONE)).containsExactly("x");
    }

    @ParameterizedTest
    @CsvSource({"REDIS, false", "REDIS, true", "MEMORY, false", "MEMORY, true"})
    void replayedOccurrenceMovesWithItsSeries(StoreKind storeKind, boolean timesOut) {
        openFixture(storeKind);
        WriteCommand series = createSchedule("x", DueTime.NOW, SERIES_OPTIONS);
        source.write(series);
        drainQueue(source, Disposition.DEAD);
        source.write(series);
        fixture.replayDeadLetters(DeadFilter.ALL, Duration.ZERO);
        List<String> expectedRefs = findRefs(SOURCE_QUEUE, "x");

        transferAll(timesOut);

        assertThat(findRefs(SOURCE_QUEUE, "x")).isEmpty();
        assertThat(findRefs(TARGET_QUEUE, "x")).hasSize(2).isEqualTo(expectedRefs);
        target.write(WriteCommand.cancel("x"));
        assertThat(target.countMessages()).isEqualTo(QueueCounts.EMPTY);
    }

    @ParameterizedTest
    @CsvSource({"REDIS, false", "REDIS, true", "MEMORY, false", "MEMORY, true"})
    void inDoubtCopyMovesWithMessageOfItsId(StoreKind storeKind, boolean timesOut) {
        openFixture(storeKind);
        source.writeAll(List.of(
                scheduleLater("x", "1"),
                scheduleNow("x", "2").withTransaction(new TransactionRef("t", Duration.ZERO))));
        source.recoverExpired();

        transferAll(timesOut);

        assertThat(source.countMessages()).isEqualTo(QueueCounts.EMPTY);
        assertThat(findRefs(TARGET_QUEUE, "x")).containsExactly("timer", "in-doubt");
        target.write(WriteCommand.cancel("x"));
        assertThat(target.countMessages()).isEqualTo(QueueCounts.EMPTY);
    }

    @ParameterizedTest
    @EnumSource
    void callsInTargetApplyToHeldMessages(StoreKind storeKind) {
        openFixture(storeKind);
        scheduleGroup("cancelled", "rescheduled", "unchanged");
        List<MessageSnapshot> snapshots = holdAll(LONG_DURATION);
        target.writeAll(List.of(WriteCommand.cancel("cancelled"), WriteCommand.reschedule("rescheduled", IN_ONE_HOUR)));
        completeMove(snapshots, removeFromSource(snapshots));

        assertThat(drainQueue(target, Disposition.DONE)).containsExactly("unchanged");
        assertThat(target.countMessages().waiting()).isOne();
    }

    private void openFixture(StoreKind storeKind) {
        fixture = new TransferFixture(storeKind, REDIS);
        source = fixture.source;
        target = fixture.target;
    }

    private static List<String> createRandomIds(int count) {
        return Stream.generate(() -> UUID.randomUUID().toString()).limit(count).toList();
    }

    private void scheduleGroup(String... ids) {
        source.writeAll(
                Stream.of(ids).map(TransferFixture::createGroupedSchedule).toList());
    }

    private SweepProgress moveMessages() {
        return fixture.admin.move(SOURCE_QUEUE, TARGET_QUEUE);
    }

    private MessageDetails readMessage(String queueCode, String id) {
        return fixture.admin.read(queueCode, id, "timer").orElseThrow();
    }

    private MovePartition getMovePartition(String queueCode) {
        return fixture.getAdminPartition(queueCode).getMovePartition();
    }

    private List<String> findRefs(String queueCode, String id) {
        return fixture.admin.find(queueCode, id).stream()
                .map(MessageSummary::ref)
                .toList();
    }

    /** Moves all messages. If {@code timesOut} is set, the target's recovery releases them instead of the last step. */
    private void transferAll(boolean timesOut) {
        List<MessageSnapshot> snapshots = removeFromSource(holdAll(timesOut ? Duration.ZERO : LONG_DURATION));
        if (timesOut) {
            target.recoverExpired();
        } else {
            completeMove(snapshots, snapshots);
        }
    }

    private List<MessageSnapshot> holdAll(Duration timeout) {
        return holdAll(MOVE_ID, timeout);
    }

    private List<MessageSnapshot> holdAll(String moveId, Duration timeout) {
        List<MessageSnapshot> snapshots = TransferFixture.readAllSnapshots(getMovePartition(SOURCE_QUEUE));
        return getMovePartition(TARGET_QUEUE)
                .holdMoved(target.nextToken(), moveId, timeout, snapshots)
                .join()
                .orElseThrow();
    }

    private List<MessageSnapshot> removeFromSource(List<MessageSnapshot> snapshots) {
        return getMovePartition(SOURCE_QUEUE)
                .removeIfUnchanged(source.nextToken(), snapshots)
                .join();
    }

    private void completeMove(List<MessageSnapshot> snapshots, List<MessageSnapshot> removedSnapshots) {
        completeMove(MOVE_ID, snapshots, removedSnapshots);
    }

    private void completeMove(String moveId, List<MessageSnapshot> snapshots, List<MessageSnapshot> removedSnapshots) {
        getMovePartition(TARGET_QUEUE)
                .completeMove(
                        target.nextToken(),
                        moveId,
                        snapshots,
                        removedSnapshots.stream().map(MessageSnapshot::key).collect(Collectors.toSet()))
                .join();
    }
}
