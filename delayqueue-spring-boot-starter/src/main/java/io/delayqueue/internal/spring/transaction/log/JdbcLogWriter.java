package io.delayqueue.internal.spring.transaction.log;

import io.delayqueue.DelayQueueTransaction;
import io.delayqueue.internal.support.TransactionLog;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.Set;
import lombok.AccessLevel;
import lombok.RequiredArgsConstructor;
import org.jspecify.annotations.Nullable;
import org.springframework.transaction.TransactionExecution;

/** Keeps the log row of one {@link DelayQueueTransaction} in its JDBC or JPA transaction. Not thread-safe. */
@RequiredArgsConstructor(access = AccessLevel.PACKAGE)
public final class JdbcLogWriter {

    private final TransactionLogs logs;
    private final TransactionExecution execution;
    private final DelayQueueTransaction transaction;
    /** A rollback to any other savepoint removes the row. */
    private final Set<Object> savepointsAfterInsert = Collections.newSetFromMap(new IdentityHashMap<>(2));

    private @Nullable SqlTransactionLog log;
    private boolean insertRequired = true;

    /**
     * Inserts the row, unless it exists or the database has no log. It must precede each hold and the commit.
     *
     * @throws org.springframework.dao.DataAccessException if the insert fails
     */
    public void insertRowIfAbsent() {
        if (!insertRequired) {
            return;
        }
        SqlTransactionLog targetLog = log != null ? log : logs.findJdbcLog(execution);
        if (targetLog != null) {
            TransactionLog.Row row = logs.getRegistry().createRow(transaction);
            JdbcLogLocator.executeUpdate(execution, targetLog.getInsertSql(), row.transactionId(), row.storeId());
            if (log == null) {
                logs.getRegistry().attach(transaction, targetLog.getName());
                log = targetLog;
            }
        }
        insertRequired = false;
        savepointsAfterInsert.clear();
    }

    /** Returns whether the log resolves the transaction if its outcome is unknown. */
    public boolean isLogged() {
        return log != null;
    }

    /** Records a savepoint that the database has just created. */
    public void recordSavepoint(Object savepoint) {
        savepointsAfterInsert.add(savepoint);
    }

    /** Records a rollback that the database is about to perform. */
    public void rollbackToSavepoint(Object savepoint) {
        if (log != null && !savepointsAfterInsert.contains(savepoint)) {
            insertRequired = true;
        }
    }
}
