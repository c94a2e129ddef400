package io.delayqueue.internal.spring.transaction;

import static io.delayqueue.internal.spring.transaction.ReflectiveMethod.JDBC_IS_TRANSACTION_ACTIVE;
import static io.delayqueue.internal.spring.transaction.ReflectiveMethod.JDBC_SET_CONNECTION;

import java.lang.reflect.Method;
import java.sql.Connection;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.datasource.ConnectionHolder;
import org.springframework.jdbc.datasource.ConnectionProxy;
import org.springframework.transaction.TransactionExecution;

/**
 * Proxies the connection of a DataSourceTransactionManager for the duration of one commit, and reports the call of
 * {@link Connection#commit} and its exception, or a rollback in its place.
 */
final class JdbcCommitInterceptor extends DelegatingInvocationHandler<Connection> {

    private final CommitTracker tracker;

    private JdbcCommitInterceptor(Connection target, CommitTracker tracker) {
        super(target);
        this.tracker = tracker;
    }

    /** Returns the action that removes the proxy, or null if the manager does not commit a JDBC connection itself. */
    static @Nullable Runnable tryInstall(@Nullable TransactionExecution execution, CommitTracker tracker) {
        ConnectionHolder holder = TransactionConnections.findHolder(execution);
        // Only DataSourceTransactionManager sets transactionActive. JPA managers merely expose their connection.
        if (holder == null
                || !ReflectiveMethod.areInvocableOn(holder, JDBC_IS_TRANSACTION_ACTIVE, JDBC_SET_CONNECTION)
                || !Boolean.TRUE.equals(JDBC_IS_TRANSACTION_ACTIVE.invoke(holder))) {
            return null;
        }
        Connection connection = holder.getConnection();
        JDBC_SET_CONNECTION.invoke(
                holder, new JdbcCommitInterceptor(connection, tracker).createProxy(ConnectionProxy.class));
        return () -> JDBC_SET_CONNECTION.invoke(holder, connection);
    }

    @Override
    @Nullable
    Object intercept(Method method, Object[] arguments) throws Throwable {
        String methodName = method.getName();
        if (methodName.equals("getTargetConnection")) {
            return target;
        }
        if (methodName.equals("commit")) {
            commitTarget();
            return null;
        }
        if (methodName.equals("rollback") && arguments.length == 0) {
            tracker.onRollbackRequested();
        }
        return invokeTarget(method, arguments);
    }

    private void commitTarget() throws SQLException {
        tracker.beforeCommitSent(() -> TransactionConnections.isTransactionAborted(target));
        try {
            target.commit();
        } catch (SQLException e) {
            tracker.onCommitFailed(e);
            throw e;
        }
    }
}
