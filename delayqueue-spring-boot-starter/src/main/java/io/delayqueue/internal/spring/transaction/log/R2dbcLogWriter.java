package io.delayqueue.internal.spring.transaction.log;

import io.delayqueue.DelayQueueTransaction;
import io.delayqueue.internal.support.TransactionLog;
import io.r2dbc.spi.Connection;
import io.r2dbc.spi.R2dbcException;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import lombok.AccessLevel;
import lombok.RequiredArgsConstructor;
import org.springframework.r2dbc.connection.ConnectionFactoryUtils;
import org.springframework.r2dbc.connection.ConnectionHolder;

/** Inserts log rows in one R2DBC transaction. Requires spring-r2dbc. */
@RequiredArgsConstructor(access = AccessLevel.PACKAGE)
final class R2dbcLogWriter implements ReactiveLogWriter {

    private final TransactionLogs logs;
    private final R2dbcLogLocator locator;
    /** A live view of the resources in the transaction's context. */
    private final Map<Object, Object> resources;

    @Override
    public CompletableFuture<Boolean> insertRow(DelayQueueTransaction transaction) {
        // Nested transactions of different managers share a context, which does not tell whose resource is committing.
        if (resources.size() == 1) {
            Map.Entry<Object, Object> resource = resources.entrySet().iterator().next();
            SqlTransactionLog log = locator.findLog(resource.getKey());
            if (log != null && resource.getValue() instanceof ConnectionHolder holder) {
                return insertRow(transaction, log, holder.getConnection());
            }
        }
        logs.reportMissingLog();
        return CompletableFuture.completedFuture(false);
    }

    private CompletableFuture<Boolean> insertRow(
            DelayQueueTransaction transaction, SqlTransactionLog log, Connection connection) {
        TransactionLog.Row row = logs.getRegistry().createRow(transaction);
        return R2dbcSession.executeUpdate(connection, log.getInsertSql(), row.transactionId(), row.storeId())
                .onErrorMap(
                        R2dbcException.class,
                        e -> ConnectionFactoryUtils.convertR2dbcException(
                                "Insert into " + LogTableName.PROPERTY, null, e))
                .doOnNext(rowCount -> logs.getRegistry().attach(transaction, log.getName()))
                .thenReturn(true)
                .toFuture();
    }
}
