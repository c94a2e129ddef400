package io.delayqueue.internal.transaction;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.delayqueue.DelayQueueException;
import io.delayqueue.DelayQueueTransaction;
import io.delayqueue.DelayedMessage;
import io.delayqueue.QueueCounts;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.engine.RecordingHandler;
import io.delayqueue.internal.engine.Engine;
import io.delayqueue.internal.store.Store;
import io.delayqueue.internal.store.TransactionLogRegistry;
import io.delayqueue.internal.support.TransactionLog.Row;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.testbed.RedisServer;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Tests engines that resolve held changes from a transaction log. The consumer has no log. */
class TransactionLogResolutionTest {

    private static final Duration SHORT_TIMEOUT = Duration.ofMillis(1);
    private static final Duration ONE_HOUR = Duration.ofHours(1);

    @AutoClose
    static final RedisServer REDIS = RedisServer.start();

    private final String queueCode = UUID.randomUUID().toString();
    private final RecordingHandler handler = new RecordingHandler(queueCode);
    private final InMemoryTransactionLog transactionLog = new InMemoryTransactionLog();

    @AutoClose
    private final DelayQueueEngine producerEngine =
            DelayQueueEngine.builder(new RedisStore(REDIS.getClient())).build();

    @AutoClose
    private final DelayQueueEngine resolverEngine =
            DelayQueueEngine.builder(new RedisStore(REDIS.getClient())).build();

    @AutoClose
    private final DelayQueueEngine consumerEngine = DelayQueueEngine.builder(new RedisStore(REDIS.getClient()))
            .handler(String.class, handler)
            .build();

    private final TransactionLogRegistry producerLogs = Engine.getTransactionLogs(producerEngine);

    @BeforeEach
    void registerLog() {
        REDIS.executeCommand("DEL", "delayqueue:{*}:queues");
        producerLogs.register(transactionLog);
    }

    private Row insertRow(DelayQueueTransaction transaction) {
        Row row = producerLogs.createRow(transaction);
        transactionLog.insert(row);
        producerLogs.attach(transaction, transactionLog.getName());
        return row;
    }

    /** Holds the calls, and sends no heartbeat or outcome. The database transaction stays open. */
    private Row holdCalls(Consumer<DelayQueueTransaction> calls) {
        DelayQueueTransaction transaction = producerEngine.transaction(SHORT_TIMEOUT);
        calls.accept(transaction);
        Row row = insertRow(transaction);
        transaction.hold();
        return row;
    }

    private Row holdMessage(DelayedMessage message) {
        return holdCalls(transaction -> transaction.schedule(queueCode, message));
    }

    private void stopProducerResolver() {
        ((DefaultTransactionLogRegistry) producerLogs).close();
    }

    private static void waitUntil(Callable<Boolean> condition) {
        await().atMost(RecordingHandler.TIMEOUT).until(condition);
    }

    private void assertDeliveredWithoutDoubt(List<String> expectedPayloads) {
        handler.awaitMessages(expectedPayloads.size());
        waitUntil(() -> consumerEngine.count(queueCode).equals(QueueCounts.EMPTY));
        assertThat(handler.getPayloads()).isEqualTo(expectedPayloads);
        assertThat(handler.getReceivedMessages())
                .noneMatch(received -> received.delivery().inDoubt());
    }

    @Test
    void newInstanceAppliesCommittedChangesOnly() {
        stopProducerResolver();
        producerEngine
                .service()
                .schedule(queueCode, DelayedMessage.of("cancelled").id("a"));
        producerEngine
                .service()
                .schedule(queueCode, DelayedMessage.of("kept").id("b").group("g"));
        transactionLog.commit(holdCalls(transaction -> {
            transaction.cancel(queueCode, "a");
            transaction.schedule(queueCode, DelayedMessage.of("committed").group("g"));
        }));
        transactionLog.rollBack(holdCalls(transaction -> {
            transaction.cancel(queueCode, "b");
            transaction.schedule(queueCode, DelayedMessage.of("rolled back").group("g"));
        }));
        producerEngine.service().schedule(queueCode, DelayedMessage.of("later").group("g"));
        consumerEngine.start();
        waitUntil(() -> String.valueOf(REDIS.executeCommand("ZRANGE", "delayqueue:{*}:unresolved", "0", "-1"))
                .contains(queueCode));

        Engine.getTransactionLogs(resolverEngine).register(transactionLog);

        assertDeliveredWithoutDoubt(List.of("kept", "committed", "later"));
    }

    @Test
    void concurrentResolversKeepGroupOrderOfLargeTransaction() {
        List<String> payloads =
                IntStream.range(0, 600).mapToObj(Integer::toString).toList();
        Engine.getTransactionLogs(resolverEngine).register(transactionLog);
        consumerEngine.start();

        transactionLog.commit(holdCalls(transaction -> payloads.forEach(payload ->
                transaction.schedule(queueCode, DelayedMessage.of(payload).group("g")))));

        assertDeliveredWithoutDoubt(payloads);
    }

    @Test
    void allQueuesAndPartitionsAreResolvedWithoutConsumer() {
        String partitionedCode = queueCode + "-partitioned";
        try (RedisStore store = new RedisStore(REDIS.getClient())) {
            Store.unwrap(store).openQueue(partitionedCode, 4).join();
        }

        transactionLog.commit(holdCalls(transaction -> IntStream.range(0, 50).forEach(i -> {
            transaction.schedule(queueCode, "a", ONE_HOUR);
            transaction.schedule(partitionedCode, "b", ONE_HOUR);
        })));

        waitUntil(() -> producerEngine.count(queueCode).waiting() == 50
                && producerEngine.count(partitionedCode).waiting() == 50);
    }

    @Test
    void openTransactionDelaysNoOtherAndCanHoldAgainLater() {
        DelayQueueTransaction frozenTransaction = producerEngine.transaction(SHORT_TIMEOUT);
        frozenTransaction.schedule(queueCode, DelayedMessage.of("outdated").id("a"));
        Row frozenRow = insertRow(frozenTransaction);
        frozenTransaction.hold();
        transactionLog.commit(holdMessage(DelayedMessage.of("committed")));
        consumerEngine.start();
        handler.awaitMessages(1);
        waitUntil(() -> transactionLog.probedIds.contains(frozenRow.transactionId()));
        assertThat(consumerEngine.count(queueCode).held()).isOne();

        frozenTransaction.schedule(queueCode, DelayedMessage.of("resumed").id("a"));
        transactionLog.commit(frozenRow);

        assertDeliveredWithoutDoubt(List.of("committed", "resumed"));
    }

    @Test
    void databaseOutageIsReportedAndOnlyDelaysResolution() {
        transactionLog.available = false;
        transactionLog.commit(holdMessage(DelayedMessage.of("committed")));
        consumerEngine.start();
        waitUntil(() -> producerLogs.getProblems().stream()
                .anyMatch(problem -> problem.matches("The resolution.*The database is unavailable")));

        transactionLog.available = true;

        assertDeliveredWithoutDoubt(List.of("committed"));
        waitUntil(() -> producerLogs.getProblems().stream().noneMatch(problem -> problem.contains("resolution")));
    }

    @Test
    void unknownCommitResultIsResolvedBeforeTimeout() {
        for (String outcome : List.of("committed", "rolled back")) {
            DelayQueueTransaction transaction = producerEngine.transaction(ONE_HOUR);
            transaction.schedule(queueCode, DelayedMessage.of(outcome));
            Row row = insertRow(transaction);
            transaction.hold();
            if (outcome.equals("committed")) {
                transactionLog.commit(row);
            } else {
                transactionLog.rollBack(row);
            }
            transaction.leaveInDoubt();
        }
        consumerEngine.start();

        assertDeliveredWithoutDoubt(List.of("committed"));
    }

    @Test
    void holdFailsWhileRolledBackCallIsStillHeld() {
        DelayQueueTransaction transaction = producerEngine.transaction(ONE_HOUR);
        transaction.cancel(queueCode, "a");
        insertRow(transaction);
        transaction.hold();
        // An unknown format makes every write fail at once.
        String metaKey = "delayqueue:{" + queueCode + "}:meta";
        REDIS.executeCommand("HSET", metaKey, "format", "99");
        transaction.rollbackTo(0);

        assertThatThrownBy(transaction::hold).isInstanceOf(DelayQueueException.class);

        REDIS.executeCommand("HSET", metaKey, "format", "1");
        transaction.hold();
        assertThat(producerEngine.count(queueCode).held()).isZero();
    }

    @Test
    void logCannotBeAttachedAfterHold() {
        DelayQueueTransaction transaction = producerEngine.transaction(ONE_HOUR);
        transaction.cancel(queueCode, "a");
        transaction.hold();

        assertThatIllegalStateException().isThrownBy(() -> insertRow(transaction));
    }
}
