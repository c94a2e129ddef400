package io.delayqueue.internal.transaction;

import static io.delayqueue.internal.store.PartitionClient.scheduleNow;
import static io.delayqueue.internal.transaction.TransactionLogCleaner.RELEASED_RETENTION;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.delayqueue.internal.producer.IdGenerator;
import io.delayqueue.internal.store.ClaimedMessage;
import io.delayqueue.internal.store.DueTime;
import io.delayqueue.internal.store.LoggedHold;
import io.delayqueue.internal.store.MessageBody;
import io.delayqueue.internal.store.MessageOptions;
import io.delayqueue.internal.store.PartitionClient;
import io.delayqueue.internal.store.Store;
import io.delayqueue.internal.store.WriteCommand;
import io.delayqueue.internal.store.WriteCommand.Kind;
import io.delayqueue.internal.store.WriteCommand.TransactionRef;
import io.delayqueue.internal.support.TransactionLog.Row;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.testbed.RedisServer;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Runs single passes of the resolver and the cleaner of a transaction log, on Redis. */
class TransactionLogTasksTest {

    private static final String STORE_ID = "store";

    /** Moves the deadline of the first held change of id "a" a day back. */
    private static final String EXPIRE_DEADLINE = """
            local changes = cmsgpack.unpack(redis.call('HGET', KEYS[1], 'a'))
            changes[1][4] = changes[1][4] - 86400000
            redis.call('HSET', KEYS[1], 'a', cmsgpack.pack(changes))
            return redis.call('ZADD', KEYS[2], 0, 'a')""";

    @AutoClose
    static final RedisServer REDIS = RedisServer.start();

    @AutoClose
    private final Store store = Store.unwrap(new RedisStore(REDIS.getClient()));

    private final InMemoryTransactionLog transactionLog = new InMemoryTransactionLog();
    private final TransactionLogResolver resolver = new TransactionLogResolver(transactionLog, store);
    private PartitionClient client;

    @BeforeEach
    void openQueue() {
        REDIS.executeCommand("FLUSHALL");
        client = new PartitionClient(store.openQueue("q", null).join().get(0));
    }

    private static String createIdOfAge(Duration age) {
        return IdGenerator.getMinIdAt(System.currentTimeMillis() - age.toMillis());
    }

    private String commitRow(String rowId, String storeId) {
        transactionLog.commit(new Row(rowId, storeId));
        return rowId;
    }

    private WriteCommand hold(WriteCommand command, String transactionId) {
        WriteCommand heldCommand = command.withTransaction(
                new TransactionRef(transactionId + LoggedHold.toIdSuffix(transactionLog.getName()), Duration.ZERO));
        client.write(heldCommand);
        return heldCommand;
    }

    private List<String> findHeldIds() {
        return store.getLoggedHolds().findHolds("q", transactionLog.getName(), false).join().stream()
                .map(LoggedHold::id)
                .toList();
    }

    /** Uses a new cleaner each time, as after a restart. */
    private void removeObsoleteRowsAfter(Duration duration) {
        transactionLog.advanceTime(duration);
        new TransactionLogCleaner(transactionLog, store).removeObsoleteRows(STORE_ID);
    }

    @Test
    void rowIsDeletedOneHourAfterItsRelease() {
        String rowId = commitRow(createIdOfAge(Duration.ofDays(100)), STORE_ID);
        WriteCommand heldCommand = hold(scheduleNow("a", "1"), rowId);
        removeObsoleteRowsAfter(Duration.ZERO);
        removeObsoleteRowsAfter(Duration.ofDays(1));
        client.write(heldCommand.withKind(Kind.RELEASE));
        removeObsoleteRowsAfter(Duration.ofDays(1));
        removeObsoleteRowsAfter(Duration.ofMinutes(59));
        assertThat(transactionLog.getCommittedIds()).containsExactly(rowId);

        removeObsoleteRowsAfter(Duration.ofMinutes(2));

        assertThat(transactionLog.getCommittedIds()).isEmpty();
    }

    @Test
    void rowOfLostReleaseIsRetained() {
        String rowId = commitRow(IdGenerator.nextId(), STORE_ID);
        removeObsoleteRowsAfter(Duration.ZERO);
        hold(scheduleNow("a", "1"), rowId);

        removeObsoleteRowsAfter(RELEASED_RETENTION.multipliedBy(2));

        assertThat(transactionLog.getCommittedIds()).containsExactly(rowId);
    }

    @Test
    void resolutionRestartsRetentionOfRow() {
        String rowId = commitRow(IdGenerator.nextId(), STORE_ID);
        removeObsoleteRowsAfter(Duration.ZERO);
        hold(scheduleNow("a", "1"), rowId);
        resolver.resolveTransactions();

        removeObsoleteRowsAfter(RELEASED_RETENTION.multipliedBy(2));

        assertThat(transactionLog.getCommittedIds()).containsExactly(rowId);
    }

    @Test
    void rowsOfOtherStoreAreRetainedFor30Days() {
        String recentId = commitRow(createIdOfAge(Duration.ofDays(29)), "other");
        commitRow(createIdOfAge(Duration.ofDays(31)), "other");

        removeObsoleteRowsAfter(Duration.ZERO);
        removeObsoleteRowsAfter(RELEASED_RETENTION.multipliedBy(2));

        assertThat(transactionLog.getCommittedIds()).containsExactly(recentId);
    }

    @Test
    void cleanerProcessesAllPages() {
        IntStream.range(0, 60_000).forEach(i -> commitRow(IdGenerator.nextId(), STORE_ID));

        removeObsoleteRowsAfter(Duration.ZERO);
        removeObsoleteRowsAfter(RELEASED_RETENTION.multipliedBy(2));

        assertThat(transactionLog.getCommittedIds()).isEmpty();
    }

    @Test
    void missingRowIsNoRollbackIfItMayHaveBeenDeleted() {
        hold(scheduleNow("a", "1"), commitRow(createIdOfAge(Duration.ofDays(32)), "other"));
        hold(scheduleNow("b", "2"), createIdOfAge(Duration.ofDays(31)));
        removeObsoleteRowsAfter(Duration.ZERO);

        resolver.resolveTransactions();

        assertThat(findHeldIds()).containsExactly("a");
    }

    @Test
    void committedHoldInUnregisteredQueueIsNotDiscarded() {
        hold(scheduleNow("a", "1"), commitRow(createIdOfAge(Duration.ofHours(2)), STORE_ID));
        hold(scheduleNow("b", "2"), IdGenerator.nextId());
        REDIS.executeCommand("RENAME", "delayqueue:{*}:queues", "lost");
        removeObsoleteRowsAfter(Duration.ZERO);
        removeObsoleteRowsAfter(RELEASED_RETENTION.multipliedBy(2));
        REDIS.executeCommand("RENAME", "lost", "delayqueue:{*}:queues");

        resolver.resolveTransactions();

        assertThat(findHeldIds()).containsExactly("a");
    }

    @Test
    void committedTransactionIsReleasedBeforeAnyProbe() {
        hold(scheduleNow("a", "1"), commitRow(IdGenerator.nextId(), STORE_ID));
        Row openRow = new Row(IdGenerator.nextId(), STORE_ID);
        transactionLog.insert(openRow);
        hold(scheduleNow("b", "2"), openRow.transactionId());
        transactionLog.beforeProbe = () -> assertThat(findHeldIds()).containsExactly("b");

        resolver.resolveTransactions();

        assertThat(transactionLog.probedIds).containsExactly(openRow.transactionId());
    }

    @Test
    void laterHoldOfIdReplacesEarlierHoldOfSameTransaction() {
        String rowId = commitRow(IdGenerator.nextId(), STORE_ID);
        hold(scheduleNow("a", "outdated"), rowId + "+");
        hold(scheduleNow("a", "current").withKind(Kind.IF_ABSENT), rowId);

        resolver.resolveTransactions();

        assertThat(PartitionClient.getPayloadText(client.claimOne())).isEqualTo("current");
        assertThat(client.countMessages().held()).isZero();
    }

    @Test
    void anotherResolverCompletesPartlyResolvedTransaction() {
        String rowId = commitRow(IdGenerator.nextId(), STORE_ID);
        WriteCommand firstCommand = hold(scheduleNow("a", "1"), rowId);
        hold(scheduleNow("b", "2"), rowId);
        client.write(firstCommand.withKind(Kind.RELEASE));
        client.settle(PartitionClient.createDoneSettlement(client.claimOne()));

        resolver.resolveTransactions();

        assertThat(PartitionClient.getPayloadText(client.claimOne())).isEqualTo("2");
        assertThat(client.countMessages().held()).isZero();
    }

    @Test
    void noRowIsDeletedWhileQueueIsUnreadable() {
        String rowId = commitRow(IdGenerator.nextId(), STORE_ID);
        removeObsoleteRowsAfter(Duration.ZERO);
        hold(scheduleNow("a", "1"), rowId);
        REDIS.executeCommand("HSET", "delayqueue:{q}:meta", "format", "99");

        assertThatThrownBy(() -> removeObsoleteRowsAfter(Duration.ofDays(1))).hasMessageContaining("99");

        assertThat(transactionLog.getCommittedIds()).containsExactly(rowId);
    }

    @Test
    void holdsAreFoundInGroupOrder() {
        List<String> ids = IntStream.range(0, 200).mapToObj(Integer::toString).toList();
        MessageBody body = PartitionClient.createBody("1").withOptions(MessageOptions.NONE.withGroup("g"));
        ids.forEach(id -> hold(WriteCommand.schedule(id, DueTime.NOW, body), "t"));

        assertThat(findHeldIds()).isEqualTo(ids);
    }

    @Test
    void unresolvedChangeEndsInDoubtAfterAllStepsHoweverLongEachTook() {
        hold(scheduleNow("a", "1"), IdGenerator.nextId());

        for (int i = 0; i < LoggedHold.MAX_WAIT.dividedBy(LoggedHold.WAIT_STEP); i++) {
            assertThat(client.recoverExpired().inDoubtCount()).isZero();
            REDIS.executeCommand("EVAL", EXPIRE_DEADLINE, "2", "delayqueue:{q}:held", "delayqueue:{q}:holds");
        }

        assertThat(client.recoverExpired().inDoubtCount()).isOne();
        ClaimedMessage claim = client.claimOne();
        assertThat(claim.attemptHistory().inDoubt()).isTrue();
    }

    @Test
    void reportedQueueIsResolvedInOneShortPassAmongIdleQueues() {
        IntStream.range(0, 200)
                .mapToObj(i -> store.openQueue("idle-" + i, null))
                .toList()
                .forEach(CompletableFuture::join);
        hold(scheduleNow("a", "1"), commitRow(IdGenerator.nextId(), STORE_ID));
        client.recoverExpired();
        await().until(() -> store.getLoggedHolds().listReportedQueues().join().containsKey("q"));
        long previousCommandCount = Long.parseLong(REDIS.getInfoField("total_commands_processed"));

        resolver.resolveTransactions();

        assertThat(Long.parseLong(REDIS.getInfoField("total_commands_processed")) - previousCommandCount)
                .isLessThan(120);
        assertThat(client.claimAll()).hasSize(1);
    }
}
