package io.delayqueue.admin;

import static io.delayqueue.admin.AdminFixture.QUEUE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.delayqueue.DelayQueueAdmin;
import io.delayqueue.GroupSummary;
import io.delayqueue.MessageSummary;
import io.delayqueue.internal.store.AdminPartition;
import io.delayqueue.internal.store.AdminPartition.BulkStepResult;
import io.delayqueue.internal.store.AdminStore;
import io.delayqueue.internal.store.ClaimRequest;
import io.delayqueue.internal.store.ClaimedMessage;
import io.delayqueue.internal.store.DueTime;
import io.delayqueue.internal.store.GroupClaimOptions;
import io.delayqueue.internal.store.MessageOptions;
import io.delayqueue.internal.store.MovePartition;
import io.delayqueue.internal.store.PageCursor;
import io.delayqueue.internal.store.PartitionClient;
import io.delayqueue.internal.store.Settlement.Disposition;
import io.delayqueue.internal.store.WriteCommand;
import io.delayqueue.internal.support.retry.Retrier;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.testbed.RedisServer;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests that the work of one admin or recovery script call does not grow with the size of the queue or of its messages. */
class BoundedScriptsTest {

    private static final int MAX_COMMAND_COUNT = 1000;
    private static final String LARGE_PAYLOAD = "x".repeat(1_000_000);

    @AutoClose
    static final RedisServer REDIS = RedisServer.start();

    final AdminFixture fixture = new AdminFixture(REDIS.getClient(), 1);
    final DelayQueueAdmin admin = fixture.admin;
    final PartitionClient partitionClient = fixture.partitionClients.get(0);
    final String keyPrefix = fixture.settings.keyPrefix() + ":{" + QUEUE + "}:";

    @Test
    void blockedGroupsReadsOneLargeRecordPerScript() {
        List<String> groups = IntStream.range(0, 8).mapToObj(i -> "g" + i).toList();
        for (String group : groups) {
            partitionClient.write(createGroupedCommand(group, "in-" + group, LARGE_PAYLOAD));
            partitionClient.settle(PartitionClient.createSettlement(
                    partitionClient.claimOne(), Disposition.RETRY, PartitionClient.IN_ONE_HOUR, "boom"));
        }

        int maxReadCount = countMaxRecordReads(() -> assertThat(admin.blockedGroups(QUEUE, 100))
                .allMatch(summary -> summary.blockedBy().id().equals("in-" + summary.group()))
                .extracting(GroupSummary::group)
                .containsExactlyInAnyOrderElementsOf(groups));

        assertThat(maxReadCount).isEqualTo(1);
        assertThat(admin.blockedGroups(QUEUE, 3)).hasSize(3);
    }

    @Test
    void adminCallsShareOneIdempotencyRecord() {
        for (int i = 0; i < 10; i++) {
            admin.cancel(QUEUE, "m" + i);
            admin.runNow(QUEUE, "m" + i);
            admin.cancelGroup(QUEUE, "g" + i);
            admin.pause(QUEUE);
            admin.resume(QUEUE);
        }

        assertThat((List<?>) REDIS.executeCommand("HKEYS", keyPrefix + "meta"))
                .filteredOn(field -> field.toString().startsWith("@"))
                .hasSize(1);
    }

    @Test
    void removeDeletesLargeKeysInShortSteps() {
        addIdleClientRecords(4000);
        runScript("""
                for i = 1, 2000 do
                  redis.call('HSET', ARGV[1] .. 'history', i, string.rep('x', 1000) .. struct.pack('>d', i))
                  redis.call('ZADD', ARGV[1] .. 'group-resting', i, 'g' .. i)
                end
                redis.call('HSET', ARGV[1] .. 'history', 'state', struct.pack('>dddddddd', 1e8, 1e9, 0, 1, 2001, 3e6, 0, 0))
                """);

        int maxCommandCount =
                countMaxCommands(() -> assertThat(admin.remove(QUEUE)).isTrue());

        assertThat(maxCommandCount).isLessThan(MAX_COMMAND_COUNT);
        assertThat(REDIS.executeCommand("KEYS", keyPrefix + "*")).isEqualTo(List.of());
    }

    @Test
    void removeDeletesHundredsOfStaleIdLocks() {
        addIdleClientRecords(1);
        runScript("for i = 1, 600 do redis.call('HSET', ARGV[1] .. 'meta', 'lock:m' .. i, 'm' .. i) end");

        assertThat(admin.remove(QUEUE)).isTrue();
    }

    @Test
    void findReadsLargeHeldChangesOnlyByRef() {
        for (int i = 0; i < 8; i++) {
            partitionClient.write(PartitionClient.scheduleNow("m", LARGE_PAYLOAD)
                    .withTransaction(new WriteCommand.TransactionRef("t" + i, PartitionClient.LONG_DURATION)));
        }

        int maxReadCount = ScriptMonitor.measureMaxScriptCost(
                REDIS, command -> command.matches(".*\"HGET\" \"\\S+:held\".*") ? 1 : 0, () -> {
                    assertThat(admin.find(QUEUE, "m"))
                            .singleElement()
                            .extracting(MessageSummary::state)
                            .isEqualTo(MessageSummary.State.HELD);
                    assertThat(admin.read(QUEUE, "m", "timer")).isEmpty();
                });

        assertThat(maxReadCount).isZero();
        assertThat(admin.read(QUEUE, "m", "held-1")).isPresent();
    }

    @Test
    void removeKeepsQueueWithOneRecentClientAmongThousands() {
        partitionClient.write(WriteCommand.cancel("absent"));
        addIdleClientRecords(4000);

        assertThat(admin.remove(QUEUE)).isFalse();

        partitionClient.write(PartitionClient.scheduleNow("a", "x"));
        assertThat(partitionClient.claimOne().id()).isEqualTo("a");
    }

    @Test
    void cancelGroupScansManyLeasesInShortSteps() {
        List<ClaimedMessage> claims = new ArrayList<>();
        for (int i = 0; i < 1000; i++) {
            partitionClient.write(createGroupedCommand("g" + i, "m" + i, "x"));
            claims.add(partitionClient.claimOne());
        }
        partitionClient.write(createGroupedCommand("g999", "waiting", "x"));

        int maxCommandCount = countMaxCommands(
                () -> assertThat(admin.cancelGroup(QUEUE, "g999").removed()).isEqualTo(2));

        assertThat(maxCommandCount).isLessThan(MAX_COMMAND_COUNT);
        partitionClient.settle(claims.get(999), Disposition.RETRY);
        assertThat(admin.find(QUEUE, "m999")).isEmpty();
    }

    @Test
    void cancelGroupCancelsThousandsOfRunningMessagesInShortSteps() {
        for (int leaseIndex = 0; leaseIndex < 16; leaseIndex++) {
            List<String> ids = createIds("m" + leaseIndex + "-", 250);
            partitionClient.writeAll(
                    ids.stream().map(id -> PartitionClient.scheduleNow(id, "x")).toList());
            partitionClient.claimAll();
            // The pending replacements move every second message into the group.
            partitionClient.writeAll(IntStream.range(0, 125)
                    .mapToObj(i -> createGroupedCommand("a", ids.get(2 * i), "x"))
                    .toList());
        }

        int maxCommandCount = countMaxCommands(
                () -> assertThat(admin.cancelGroup(QUEUE, "a").removed()).isEqualTo(2000));

        assertThat(maxCommandCount).isLessThan(MAX_COMMAND_COUNT);
    }

    @Test
    void cancelGroupReadsFewLargeReplacementsPerScript() {
        List<String> ids = createIds("m", 8);
        ids.forEach(id -> partitionClient.write(PartitionClient.scheduleNow(id, "x")));
        partitionClient.claimAll();
        ids.forEach(id -> partitionClient.write(createGroupedCommand(id.equals("m7") ? "a" : "b", id, LARGE_PAYLOAD)));

        int maxReadCount = countMaxRecordReads(
                () -> assertThat(admin.cancelGroup(QUEUE, "a").removed()).isEqualTo(1));

        assertThat(maxReadCount).isBetween(1, 2);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void groupIsNotClaimedBetweenStepsOfCancelGroup(boolean strictOrder) {
        PageCursor cursor = retryMessageAfterFirstCancelStep();

        assertThat(claimWithShortLease(strictOrder)).isEmpty();

        assertThat(completeCancelGroup(cursor)).isEqualTo(1);
        assertThat(admin.find(QUEUE, "target")).isEmpty();
        partitionClient.write(createGroupedCommand("a", "later", "x"));
        assertThat(claimWithShortLease(strictOrder)).hasSize(1);
    }

    @Tag("slow")
    @Test
    void cancelGroupRestartsScanIfGroupWasClaimedAfterStepTimeout() {
        PageCursor cursor = retryMessageAfterFirstCancelStep();
        List<ClaimedMessage> claims =
                await().atMost(Duration.ofSeconds(30)).until(() -> claimWithShortLease(true), list -> !list.isEmpty());

        assertThat(completeCancelGroup(cursor)).isEqualTo(1);

        partitionClient.settle(claims.get(0), Disposition.RETRY);
        assertThat(admin.find(QUEUE, "target")).isEmpty();
    }

    @Test
    void moveReadsFewLargeReplacementsPerRemoval() {
        List<String> ids = createIds("m", 8);
        DueTime dueTime = DueTime.atOrNow(Instant.now().plus(Duration.ofHours(1)));
        ids.forEach(id -> partitionClient.write(WriteCommand.schedule(id, dueTime, PartitionClient.createBody("x"))));
        MovePartition source = getAdminPartition().getMovePartition();
        List<MovePartition.MessageSnapshot> snapshots =
                source.snapshotWaiting(null).join().entries();
        ids.forEach(id ->
                partitionClient.write(WriteCommand.schedule(id, dueTime, PartitionClient.createBody(LARGE_PAYLOAD))));

        int maxReadCount =
                countMaxRecordReads(() -> assertThat(source.removeIfUnchanged(partitionClient.nextToken(), snapshots)
                                .join())
                        .isEmpty());

        assertThat(maxReadCount).isBetween(1, 2);
    }

    @Test
    void recoveryReadsFewLargeReplacementsPerScript() {
        List<String> ids = createIds("m", 8);
        ids.forEach(id -> partitionClient.write(createGroupedCommand("group-" + id, id, "x")));
        String leaseId = partitionClient.claimAll().get(0).leaseId();
        ids.forEach(id -> partitionClient.write(createGroupedCommand("group-" + id, id, LARGE_PAYLOAD)));
        REDIS.executeCommand("ZADD", keyPrefix + "leases", "1", leaseId);

        partitionClient.recoverExpired();

        assertThat(partitionClient.countMessages().waiting()).isEqualTo(3);
        assertThat(partitionClient
                        .partition
                        .renewLeases(List.of(leaseId), PartitionClient.LONG_DURATION)
                        .join())
                .containsExactly(leaseId);
        partitionClient.recoverExpired();
        partitionClient.recoverExpired();
        assertThat(partitionClient.countMessages().waiting()).isEqualTo(8);
        assertThat(REDIS.executeCommand(
                        "EXISTS", keyPrefix + "leases", keyPrefix + "claims", keyPrefix + "group-running"))
                .isEqualTo(0L);
    }

    @Test
    void retentionDeletesFewLargeDeadLettersPerScript() {
        for (int i = 0; i < 12; i++) {
            fixture.addDeadLetters("m" + i, 1, LARGE_PAYLOAD, "boom");
        }

        partitionClient.partition.recoverExpired("test", Duration.ZERO).join();
        assertThat(partitionClient.countMessages().dead()).isEqualTo(3);

        partitionClient.partition.recoverExpired("test", Duration.ZERO).join();
        assertThat(partitionClient.countMessages().dead()).isZero();
    }

    /** Makes the running message "target" of group "a" wait again, before the scan has reached its lease. */
    private PageCursor retryMessageAfterFirstCancelStep() {
        for (int i = 0; i < 600; i++) {
            partitionClient.write(PartitionClient.scheduleNow("m" + i, "x"));
            partitionClient.claim(1, Duration.ofMinutes(5));
        }
        partitionClient.write(createGroupedCommand("a", "target", "x"));
        ClaimedMessage claim = partitionClient.claim(1, Duration.ofMinutes(6)).get(0);
        BulkStepResult result = getAdminPartition()
                .cancelGroup(partitionClient.nextToken(), "a", null)
                .join();
        assertThat(result.processedCount()).isZero();
        partitionClient.settle(claim, Disposition.RETRY);
        return Objects.requireNonNull(result.nextCursor());
    }

    /** The lease expires before all others, so it is before the cursor of a scan in progress. */
    private List<ClaimedMessage> claimWithShortLease(boolean strictOrder) {
        ClaimRequest request = ClaimRequest.of(1, Duration.ofMinutes(1))
                .withGroupOptions(GroupClaimOptions.ORDERED.withStrictOrder(strictOrder));
        return partitionClient.settleAndClaim(List.of(), request).claims();
    }

    /** Runs the steps from {@code firstCursor}, and returns the number of messages that they cancelled. */
    private long completeCancelGroup(PageCursor firstCursor) {
        long cancelledCount = 0;
        for (PageCursor cursor = firstCursor; cursor != null; ) {
            BulkStepResult result = getAdminPartition()
                    .cancelGroup(partitionClient.nextToken(), "a", cursor)
                    .join();
            cancelledCount += result.processedCount();
            cursor = result.nextCursor();
        }
        return cancelledCount;
    }

    private AdminPartition getAdminPartition() {
        AdminStore adminStore = (AdminStore) new RedisStore(REDIS.getClient(), fixture.settings).admin();
        return Retrier.retryAndWait(() -> adminStore.getPartitions(QUEUE)).get(0);
    }

    /** Adds idempotency records, and sets their times and the queue's epoch to 1970. */
    private void addIdleClientRecords(int recordCount) {
        runScript("""
                redis.call('HSET', ARGV[1] .. 'meta', 'epoch', '1')
                for i = 1, %d do
                  redis.call('HSET', ARGV[1] .. 'meta', '@client' .. i, struct.pack('>dd', 1, 1))
                end
                """.formatted(recordCount));
    }

    private void runScript(String script) {
        REDIS.executeCommand("EVAL", script, "0", keyPrefix);
    }

    private static int countMaxCommands(Runnable action) {
        return ScriptMonitor.measureMaxScriptCost(REDIS, command -> 1, action);
    }

    private static int countMaxRecordReads(Runnable action) {
        return ScriptMonitor.measureMaxScriptCost(
                REDIS, command -> command.matches(".*\"HGET\" \"\\S+:(messages|successors)\".*") ? 1 : 0, action);
    }

    private static List<String> createIds(String prefix, int count) {
        return IntStream.range(0, count).mapToObj(i -> prefix + i).toList();
    }

    private static WriteCommand createGroupedCommand(String group, String id, String payload) {
        return WriteCommand.schedule(
                id, DueTime.NOW, PartitionClient.createBody(payload).withOptions(MessageOptions.NONE.withGroup(group)));
    }
}
