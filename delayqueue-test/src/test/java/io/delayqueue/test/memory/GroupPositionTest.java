package io.delayqueue.test.memory;

import static io.delayqueue.internal.store.PartitionClient.IN_ONE_HOUR;
import static io.delayqueue.internal.store.PartitionClient.LONG_DURATION;
import static io.delayqueue.internal.store.PartitionClient.scheduleNow;
import static io.delayqueue.test.memory.TransferFixture.SOURCE_QUEUE;
import static io.delayqueue.test.memory.TransferFixture.createGroupedSchedule;
import static io.delayqueue.test.memory.TransferFixture.createSchedule;
import static io.delayqueue.test.memory.TransferFixture.drainQueue;
import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.DeadFilter;
import io.delayqueue.internal.store.AdminPartition.BulkStepResult;
import io.delayqueue.internal.store.ClaimRequest;
import io.delayqueue.internal.store.ClaimedMessage;
import io.delayqueue.internal.store.DueTime;
import io.delayqueue.internal.store.GroupClaimOptions;
import io.delayqueue.internal.store.MessageOptions;
import io.delayqueue.internal.store.PageCursor;
import io.delayqueue.internal.store.PartitionClient;
import io.delayqueue.internal.store.SettleAndClaimResult;
import io.delayqueue.internal.store.Settlement.Disposition;
import io.delayqueue.internal.store.WriteCommand;
import io.delayqueue.test.memory.TransferFixture.StoreKind;
import io.delayqueue.testbed.RedisServer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Verifies in both stores that a replacement and a replay keep a message's position and its {@code maxWait} period. */
class GroupPositionTest {

    @AutoClose
    static final RedisServer REDIS = RedisServer.start();

    private TransferFixture fixture;
    private PartitionClient client;

    @AfterEach
    void closeFixture() {
        fixture.close();
    }

    @ParameterizedTest
    @EnumSource
    void laterMessageWaitsBehindPendingReplacement(StoreKind storeKind) {
        ClaimedMessage runningClaim = openWithRunningMessage(storeKind);
        client.writeAll(
                List.of(createGroupedSchedule("earlier"), createGroupedSchedule("x"), createGroupedSchedule("later")));

        assertThat(drainQueue(client, Disposition.DONE)).containsExactly("earlier");
        assertThat(getWaitMicros()).isGreaterThan(0);
        client.settle(runningClaim, Disposition.DONE);
        assertThat(drainQueue(client, Disposition.DONE)).containsExactly("x", "later");
    }

    @ParameterizedTest
    @EnumSource
    void cancellingReplacingOrReschedulingPendingReplacementFreesItsGroup(StoreKind storeKind) {
        openWithRunningMessage(storeKind);
        for (WriteCommand command : List.of(
                WriteCommand.cancel("x"), scheduleNow("x", "ungrouped"), WriteCommand.reschedule("x", IN_ONE_HOUR))) {
            client.writeAll(List.of(createGroupedSchedule("x"), createGroupedSchedule("later")));
            assertThat(drainQueue(client, Disposition.DONE)).isEmpty();
            client.write(command);
            assertThat(drainQueue(client, Disposition.DONE)).containsExactly("later");
        }
    }

    @ParameterizedTest
    @EnumSource
    void pendingReplacementDoesNotBlockUnorderedGroup(StoreKind storeKind) {
        openWithRunningMessage(storeKind);
        client.writeAll(List.of(createGroupedSchedule("x"), createGroupedSchedule("later")));
        ClaimRequest request =
                ClaimRequest.of(1, LONG_DURATION).withGroupOptions(GroupClaimOptions.ORDERED.withStrictOrder(false));
        assertThat(client.settleAndClaim(List.of(), request).claims())
                .extracting(ClaimedMessage::id)
                .containsExactly("later");
    }

    /** Version 0.2.0 changes a pending replacement without removing its reservation. */
    @Test
    void claimDeletesReservationWithoutOwner() {
        openWithRunningMessage(StoreKind.REDIS);
        client.writeAll(List.of(createGroupedSchedule("x"), createGroupedSchedule("later")));
        REDIS.executeCommand("HSET", getRedisKey("successors"), "x", "-");

        assertThat(drainQueue(client, Disposition.DONE)).containsExactly("later");
        assertThat(REDIS.executeCommand("EXISTS", getRedisKey("group-reserved")))
                .isEqualTo(0L);
    }

    @Test
    void recoveryDeletesReservationOfEmptyGroup() {
        openWithRunningMessage(StoreKind.REDIS);
        client.write(createGroupedSchedule("x"));
        client.recoverExpired();
        assertThat(REDIS.executeCommand("EXISTS", getRedisKey("group-reserved")))
                .isEqualTo(1L);

        REDIS.executeCommand("HSET", getRedisKey("successors"), "x", "-");
        client.recoverExpired();
        assertThat(REDIS.executeCommand("EXISTS", getRedisKey("group-reserved")))
                .isEqualTo(0L);
    }

    @ParameterizedTest
    @EnumSource
    void pacedReplayDoesNotBlockUnorderedGroup(StoreKind storeKind) {
        List<String> ids = openWithDeadLetters(storeKind, 4);
        client.write(createGroupedSchedule("later"));
        fixture.replayDeadLetters(DeadFilter.ALL, Duration.ofHours(4));
        ClaimRequest request = ClaimRequest.of(10, LONG_DURATION)
                .withGroupOptions(
                        GroupClaimOptions.ORDERED.withStrictOrder(false).withConcurrency(10));

        List<String> claimedIds = new ArrayList<>();
        SettleAndClaimResult result;
        do {
            result = client.settleAndClaim(List.of(), request);
            result.claims().forEach(claim -> claimedIds.add(claim.id()));
        } while (result.waitMicros() == 0);
        assertThat(claimedIds).containsExactly(ids.get(0), "later");
    }

    @ParameterizedTest
    @EnumSource
    void replayedMessagesRunInCallOrderBeforeLaterMessages(StoreKind storeKind) {
        List<String> ids = openWithDeadLetters(storeKind, 250);
        client.write(createGroupedSchedule("later"));

        assertThat(replayAndDrainAfterEachPage())
                .startsWith(ids.toArray(String[]::new))
                .endsWith("later");
    }

    @ParameterizedTest
    @EnumSource
    void messageKeepsPositionThroughReplayRetryAndSecondDeadLetter(StoreKind storeKind) {
        List<String> ids = openWithDeadLetters(storeKind, 150);
        fixture.advanceTime(2);
        fixture.replayDeadLetters(DeadFilter.ofId(ids.get(1)), Duration.ZERO);
        client.settle(client.claimOne(), Disposition.RETRY);
        client.settle(client.claimOne(), Disposition.DEAD);

        assertThat(replayAndDrainAfterEachPage()).isEqualTo(ids);
    }

    @ParameterizedTest
    @EnumSource
    void pacedReplayKeepsOrderWithoutPolling(StoreKind storeKind) {
        List<String> ids = openWithDeadLetters(storeKind, 3);
        client.write(createGroupedSchedule("later"));
        fixture.replayDeadLetters(DeadFilter.ALL, Duration.ofHours(3));

        assertThat(drainQueue(client, Disposition.DONE)).containsExactly(ids.get(0));
        assertThat(Duration.ofNanos(getWaitMicros() * 1000)).isGreaterThan(Duration.ofMinutes(59));
        fixture.admin.runNow(SOURCE_QUEUE, ids.get(2));
        fixture.admin.runNow(SOURCE_QUEUE, ids.get(1));
        assertThat(drainQueue(client, Disposition.DONE)).containsExactly(ids.get(1), ids.get(2), "later");
    }

    @Test
    void deadLettersWithoutStoredPositionAreReplayedFirstInOrderOfCreation() {
        List<String> ids = new ArrayList<>(openWithDeadLetters(StoreKind.REDIS, 250));
        // Removes the attribute with tag 6 and 12 bytes, as earlier versions did not store it.
        REDIS.executeCommand("EVAL", """
                local entries = redis.call('HGETALL', KEYS[1])
                for i = 1, #entries, 2 do
                  local record = entries[i + 1]
                  local offset = record:find('\\6\\0\\12', 24, true)
                  redis.call('HSET', KEYS[1], entries[i], record:sub(1, 19)
                    .. struct.pack('>I4', struct.unpack('>I4', record, 20) - 15)
                    .. record:sub(24, offset - 1) .. record:sub(offset + 15))
                end""", "1", getRedisKey("dead-records"));
        client.write(createGroupedSchedule("positioned"));
        ids.addAll(drainQueue(client, Disposition.DEAD));

        assertThat(replayAndDrainAfterEachPage()).isEqualTo(ids);
    }

    @Test
    void abandonedReplayFreesItsGroupsAfterTimeout() {
        List<String> ids = openWithDeadLetters(StoreKind.REDIS, 250);
        replayPage(null);
        REDIS.executeCommand("HSET", getRedisKey("meta"), "replay-until", Long.toString(client.currentTimeMillis()));

        assertThat(drainQueue(client, Disposition.DONE)).isEqualTo(ids.subList(0, 100));
    }

    @ParameterizedTest
    @EnumSource
    void expiryCountsFromReplacementAfterMaxWaitHasPassed(StoreKind storeKind) {
        openFixture(storeKind);
        WriteCommand command = createSchedule("x", IN_ONE_HOUR, MessageOptions.NONE.withMaxWait(Duration.ofMillis(1)));
        client.write(command);
        fixture.advanceTime(30);
        long replacedAtMillis = client.currentTimeMillis();
        client.write(command);

        ClaimedMessage claim = client.claimOne();
        assertThat(claim.dueMillis()).isLessThan(replacedAtMillis);
        assertThat(claim.isExpired(Duration.ofMillis(10), replacedAtMillis + 10))
                .isFalse();
    }

    @ParameterizedTest
    @EnumSource
    void reschedulingPendingReplacementKeepsMaxWaitPeriod(StoreKind storeKind) {
        ClaimedMessage runningClaim = openWithRunningMessage(storeKind);
        WriteCommand command = createSchedule("x", IN_ONE_HOUR, MessageOptions.NONE.withMaxWait(Duration.ofMillis(1)));
        client.write(command);
        long maxDueMillis = client.currentTimeMillis() + 1;
        fixture.advanceTime(5);
        client.writeAll(List.of(WriteCommand.reschedule("x", IN_ONE_HOUR), command));
        client.settle(runningClaim, Disposition.DONE);
        fixture.advanceTime(2);

        assertThat(client.claimOne().dueMillis()).isLessThanOrEqualTo(maxDueMillis);
    }

    @ParameterizedTest
    @EnumSource
    void reschedulingRunningMessageKeepsInDoubtFlag(StoreKind storeKind) {
        openFixture(storeKind);
        client.write(scheduleNow("x", "old").withTransaction(new WriteCommand.TransactionRef("t", Duration.ZERO)));
        client.recoverExpired();
        ClaimedMessage runningClaim = client.claimOne();
        client.write(WriteCommand.reschedule("x", DueTime.NOW));
        client.settle(runningClaim, Disposition.DONE);

        assertThat(client.claimOne().attemptHistory().inDoubt()).isTrue();
    }

    private void openFixture(StoreKind storeKind) {
        fixture = new TransferFixture(storeKind, REDIS);
        client = fixture.source;
    }

    /** Returns the claim of a running, ungrouped message with the id {@code x}. */
    private ClaimedMessage openWithRunningMessage(StoreKind storeKind) {
        openFixture(storeKind);
        client.write(scheduleNow("x", "old"));
        return client.claimOne();
    }

    /** Dead-letters messages of one group within one millisecond, and returns their random ids in call order. */
    private List<String> openWithDeadLetters(StoreKind storeKind, int count) {
        openFixture(storeKind);
        List<String> ids =
                Stream.generate(() -> UUID.randomUUID().toString()).limit(count).toList();
        client.writeAll(ids.stream().map(TransferFixture::createGroupedSchedule).toList());
        assertThat(drainQueue(client, Disposition.DEAD)).isEqualTo(ids);
        return ids;
    }

    private List<String> replayAndDrainAfterEachPage() {
        List<String> ids = new ArrayList<>();
        PageCursor cursor = null;
        do {
            cursor = replayPage(cursor).nextCursor();
            ids.addAll(drainQueue(client, Disposition.DONE));
        } while (cursor != null);
        return ids;
    }

    private BulkStepResult replayPage(PageCursor cursor) {
        return fixture.getAdminPartition(SOURCE_QUEUE)
                .replayDeadLetters(client.nextToken(), DeadFilter.ALL, cursor, 0, 0)
                .join();
    }

    private long getWaitMicros() {
        return client.settleAndClaim(List.of(), ClaimRequest.of(1, LONG_DURATION))
                .waitMicros();
    }

    private String getRedisKey(String name) {
        return fixture.keyPrefix + ":{" + SOURCE_QUEUE + "}:" + name;
    }
}
