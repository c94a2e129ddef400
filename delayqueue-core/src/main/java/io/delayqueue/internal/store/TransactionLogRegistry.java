package io.delayqueue.internal.store;

import io.delayqueue.DelayQueueTransaction;
import io.delayqueue.internal.support.TransactionLog;
import java.util.List;

/** The transaction logs of one engine. Thread-safe. */
public interface TransactionLogRegistry {

    /**
     * Starts to resolve the held changes of {@code log} and to delete its obsolete rows, until the engine is closed. It
     * may wait a second for Redis. A second log of the same name is ignored.
     */
    void register(TransactionLog log);

    /** Returns the row that {@code transaction} must insert before its first hold. It does not block. */
    TransactionLog.Row createRow(DelayQueueTransaction transaction);

    /**
     * Records that the database transaction has inserted the row of {@code transaction} into the registered log {@code
     * logName}. It does not block. {@link DelayQueueTransaction#leaveInDoubt} then hands the transaction to the log's
     * resolver, after which only {@link DelayQueueTransaction#discard} may be called.
     *
     * @throws IllegalStateException if the transaction has already been held, or the log is not registered
     */
    void attach(DelayQueueTransaction transaction, String logName);

    /** Returns a description of each current failure to resolve transactions or delete rows; empty if there is none. */
    List<String> getProblems();
}
