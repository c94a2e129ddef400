package io.delayqueue.internal.spring.transaction;

import static io.delayqueue.internal.spring.transaction.ReflectiveMethod.R2DBC_IS_TRANSACTION_ACTIVE;
import static io.delayqueue.internal.spring.transaction.ReflectiveMethod.R2DBC_SET_CONNECTION;

import io.r2dbc.spi.Connection;
import io.r2dbc.spi.R2dbcException;
import io.r2dbc.spi.R2dbcRollbackException;
import io.r2dbc.spi.Wrapped;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.r2dbc.connection.ConnectionHolder;
import reactor.core.publisher.Mono;

/** Observes the commit of an R2DBC connection, and its savepoints, which Spring reports to no reactive callback. */
final class R2dbcConnectionObserver extends ReactiveResourceObserver<Connection> {

    private R2dbcConnectionObserver(ConnectionHolder holder, ReactiveTransactionChanges changes) {
        super(holder.getConnection(), holder, R2DBC_SET_CONNECTION, changes);
    }

    /** Observes each connection in {@code transactionResources} that has a transaction, until {@link #detach}. */
    static List<R2dbcConnectionObserver> attachAll(
            Collection<Object> transactionResources, ReactiveTransactionChanges changes) {
        List<R2dbcConnectionObserver> observers = new ArrayList<>(1);
        for (Object resource : transactionResources) {
            if (ReflectiveMethod.areInvocableOn(resource, R2DBC_IS_TRANSACTION_ACTIVE, R2DBC_SET_CONNECTION)
                    && Boolean.TRUE.equals(R2DBC_IS_TRANSACTION_ACTIVE.invoke(resource))) {
                R2dbcConnectionObserver observer = new R2dbcConnectionObserver((ConnectionHolder) resource, changes);
                observer.attach(Connection.class, Wrapped.class);
                observers.add(observer);
            }
        }
        return observers;
    }

    @Override
    @Nullable
    Object intercept(Method method, Object[] arguments) throws Throwable {
        return switch (method.getName()) {
            case "commitTransaction" -> observeCommit(target::commitTransaction);
            case "rollbackTransaction" ->
                Mono.from(target.rollbackTransaction()).doFirst(this::onRollbackRequested);
            case "createSavepoint" -> {
                String name = (String) arguments[0];
                yield Mono.from(target.createSavepoint(name)).doFirst(() -> changes.recordSavepoint(name));
            }
            case "rollbackTransactionToSavepoint" -> {
                String name = (String) arguments[0];
                yield Mono.from(target.rollbackTransactionToSavepoint(name))
                        .doFirst(() -> changes.rollbackToSavepoint(name));
            }
            case "unwrap" -> arguments.length == 0 ? target : unwrapConnection((Class<?>) arguments[0]);
            default -> invokeTarget(method, arguments);
        };
    }

    private @Nullable Object unwrapConnection(Class<?> targetClass) {
        if (targetClass.isInstance(target)) {
            return target;
        }
        return target instanceof Wrapped<?> wrapper ? wrapper.unwrap(targetClass) : null;
    }

    @Override
    boolean isDefiniteRollback(Throwable commitFailure) {
        // PostgreSQL's driver gives a placeholder SQLSTATE if the commit of an aborted transaction became a rollback.
        if (commitFailure instanceof R2dbcRollbackException rollbackException) {
            return !CommitFailureClassifier.isUnknownOutcomeSqlState(rollbackException.getSqlState());
        }
        return commitFailure instanceof R2dbcException r2dbcException
                ? CommitFailureClassifier.isRollbackSqlState(r2dbcException.getSqlState())
                : super.isDefiniteRollback(commitFailure);
    }
}
