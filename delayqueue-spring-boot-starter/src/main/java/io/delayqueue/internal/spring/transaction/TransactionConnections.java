package io.delayqueue.internal.spring.transaction;

import io.delayqueue.internal.spring.support.OptionalClass;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collection;
import java.util.List;
import java.util.function.Supplier;
import lombok.extern.slf4j.Slf4j;
import org.jspecify.annotations.Nullable;
import org.postgresql.core.BaseConnection;
import org.postgresql.core.TransactionState;
import org.springframework.jdbc.datasource.ConnectionHolder;
import org.springframework.jdbc.datasource.ConnectionProxy;
import org.springframework.jdbc.datasource.JdbcTransactionObjectSupport;
import org.springframework.transaction.TransactionExecution;
import org.springframework.transaction.jta.JtaTransactionObject;
import org.springframework.transaction.support.DefaultTransactionStatus;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** Finds and inspects the JDBC connection of the current transaction. Requires spring-jdbc. */
@Slf4j
final class TransactionConnections {

    private static final boolean POSTGRES_PRESENT = OptionalClass.POSTGRES_JDBC.isPresent();

    private TransactionConnections() {}

    /**
     * Returns the holder of the connection that {@code execution} commits. If {@code execution} is null, the holder is
     * returned only if no bound resource can belong to another transaction manager.
     */
    static @Nullable ConnectionHolder findHolder(@Nullable TransactionExecution execution) {
        if (execution != null) {
            return execution instanceof DefaultTransactionStatus status
                            && status.getTransaction() instanceof JdbcTransactionObjectSupport transaction
                            && transaction.hasConnectionHolder()
                    ? transaction.getConnectionHolder()
                    : null;
        }
        Collection<Object> resources =
                TransactionSynchronizationManager.getResourceMap().values();
        List<Object> candidates = resources.stream()
                .filter(resource -> !resource.getClass().getName().startsWith("org.springframework.orm."))
                .toList();
        return resources.size() <= 2 && candidates.size() == 1 && candidates.get(0) instanceof ConnectionHolder holder
                ? holder
                : null;
    }

    /**
     * Returns whether an SQL error has aborted the transaction on PostgreSQL. The server then answers COMMIT with a
     * rollback, and the driver throws no exception. Reads the driver's local state, without a round trip.
     */
    static boolean isTransactionAborted(@Nullable TransactionExecution execution) {
        ConnectionHolder holder = POSTGRES_PRESENT ? findHolder(execution) : null;
        return holder != null && isAborted(holder::getConnection);
    }

    /** The same for a known {@code connection}. */
    static boolean isTransactionAborted(Connection connection) {
        return POSTGRES_PRESENT && isAborted(() -> connection);
    }

    /** Checks the connections that DataSourceUtils has bound to {@code execution}, if that is a JTA transaction. */
    static boolean isAnyJtaConnectionAborted(@Nullable TransactionExecution execution) {
        return POSTGRES_PRESENT
                && execution instanceof DefaultTransactionStatus status
                && status.getTransaction() instanceof JtaTransactionObject
                && TransactionSynchronizationManager.getResourceMap().values().stream()
                        .anyMatch(resource ->
                                resource instanceof ConnectionHolder holder && isAborted(holder::getConnection));
    }

    private static boolean isAborted(Supplier<Connection> connectionSupplier) {
        try {
            Connection connection = connectionSupplier.get();
            return !isUnusedLazyProxy(connection) && Postgres.isAborted(connection);
        } catch (SQLException | RuntimeException e) {
            // Some wrappers do not support unwrap(), which must not fail the commit.
            log.debug("Cannot read the transaction state of the JDBC connection", e);
            return false;
        }
    }

    /**
     * Unwrapping a connection of LazyConnectionDataSourceProxy would acquire a physical connection. Only its toString()
     * shows whether it has one.
     */
    private static boolean isUnusedLazyProxy(Connection connection) {
        return connection instanceof ConnectionProxy && connection.toString().startsWith("Lazy Connection proxy");
    }

    /** A separate class, so that it is loaded only if the driver is present. */
    private static final class Postgres {

        static boolean isAborted(Connection connection) throws SQLException {
            return connection.isWrapperFor(BaseConnection.class)
                    && connection.unwrap(BaseConnection.class).getTransactionState() == TransactionState.FAILED;
        }
    }
}
