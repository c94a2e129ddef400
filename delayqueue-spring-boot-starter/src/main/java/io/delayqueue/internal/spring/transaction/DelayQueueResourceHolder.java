package io.delayqueue.internal.spring.transaction;

import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayQueueTransaction;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.internal.spring.transaction.log.JdbcLogWriter;
import io.delayqueue.internal.spring.transaction.log.TransactionLogs;
import java.time.Duration;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import lombok.extern.slf4j.Slf4j;
import org.jspecify.annotations.Nullable;
import org.springframework.transaction.TransactionExecution;

/**
 * The queue state of one database transaction: a {@link DelayQueueTransaction} for each engine used in it. Hold,
 * release and discard are the prepare, commit and rollback of a two-phase commit in Redis. Not thread-safe.
 */
@Slf4j
public final class DelayQueueResourceHolder {

    private final Map<DelayQueueEngine, DelayQueueTransaction> transactionsByEngine = new LinkedHashMap<>(2);
    private final IdentityHashMap<Object, Map<DelayQueueTransaction, Integer>> savepoints = new IdentityHashMap<>(2);
    private final Map<DelayQueueTransaction, JdbcLogWriter> logWriters = new HashMap<>(2);
    /** Null if no execution listener observes the transaction. */
    private final @Nullable TransactionExecution execution;

    private boolean holding;
    private boolean completed;

    DelayQueueResourceHolder() {
        this(null);
    }

    DelayQueueResourceHolder(@Nullable TransactionExecution execution) {
        this.execution = execution;
    }

    /** Returns the engine's transaction, begun on first use, or its non-transactional service after completion. */
    DelayQueueService getService(DelayQueueEngine engine, Duration inDoubtAfter, TransactionLogs logs) {
        if (completed) {
            return engine.service();
        }
        DelayQueueTransaction transaction = transactionsByEngine.get(engine);
        if (transaction == null) {
            transaction = engine.transaction(inDoubtAfter);
            JdbcLogWriter logWriter = logs.createWriter(transaction, execution);
            if (logWriter != null) {
                logWriters.put(transaction, logWriter);
            }
            if (holding) {
                holdWithHeartbeat(transaction);
            }
            transactionsByEngine.put(engine, transaction);
        } else if (holding) {
            // A savepoint rollback may have removed the row.
            insertLogRowIfAbsent(transaction);
        }
        return transaction;
    }

    boolean isEmpty() {
        return transactionsByEngine.isEmpty();
    }

    boolean isHolding() {
        return holding;
    }

    /** Holds the buffered changes in Redis, and each later change immediately, with a heartbeat until completion. */
    void holdChanges() {
        holding = true;
        transactionsByEngine.values().forEach(this::holdWithHeartbeat);
    }

    private void insertLogRowIfAbsent(DelayQueueTransaction transaction) {
        JdbcLogWriter logWriter = logWriters.get(transaction);
        if (logWriter != null) {
            logWriter.insertRowIfAbsent();
        }
    }

    private boolean isLogged(DelayQueueTransaction transaction) {
        JdbcLogWriter logWriter = logWriters.get(transaction);
        return logWriter != null && logWriter.isLogged();
    }

    private void holdWithHeartbeat(DelayQueueTransaction transaction) {
        insertLogRowIfAbsent(transaction);
        transaction.keepHeld();
        transaction.hold();
    }

    void recordSavepoint(Object savepoint) {
        logWriters.values().forEach(logWriter -> logWriter.recordSavepoint(savepoint));
        for (DelayQueueTransaction transaction : transactionsByEngine.values()) {
            savepoints.computeIfAbsent(savepoint, key -> new HashMap<>()).put(transaction, transaction.savepoint());
        }
    }

    void rollbackToSavepoint(Object savepoint) {
        logWriters.values().forEach(logWriter -> logWriter.rollbackToSavepoint(savepoint));
        // A transaction without a recorded index began after the savepoint, so all its changes are rolled back.
        Map<DelayQueueTransaction, Integer> savepointIndexes = savepoints.getOrDefault(savepoint, Map.of());
        transactionsByEngine
                .values()
                .forEach(transaction -> transaction.rollbackTo(savepointIndexes.getOrDefault(transaction, 0)));
    }

    void releaseChanges() {
        completed = true;
        transactionsByEngine.values().forEach(DelayQueueTransaction::release);
    }

    void discardChanges() {
        completed = true;
        transactionsByEngine.values().forEach(DelayQueueTransaction::discard);
    }

    /** Completes with an unknown outcome. {@link #discardChanges} may still follow if a rollback is confirmed. */
    void leaveInDoubt() {
        completed = true;
        transactionsByEngine.values().forEach(DelayQueueTransaction::leaveInDoubt);
    }

    void logInDoubtWarning() {
        if (!transactionsByEngine.values().stream().allMatch(this::isLogged)) {
            log.warn("The outcome of a database transaction is unknown. Its messages will be delivered as in doubt, and"
                    + " its cancellations dropped.");
        }
    }
}
