package io.delayqueue.internal.spring.transaction.log;

import io.r2dbc.spi.Connection;
import io.r2dbc.spi.ConnectionFactory;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.sql.SQLException;
import javax.sql.DataSource;
import org.springframework.jdbc.datasource.DelegatingDataSource;
import org.springframework.r2dbc.connection.DelegatingConnectionFactory;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/**
 * Simulates a process that dies after its hold: the application and its Redis client are closed just before COMMIT,
 * so that it sends no heartbeat, release or discard. The database then commits or rolls back, with no error.
 */
final class CrashingProducer implements AutoCloseable {

    private final boolean commits;
    private volatile LogApplication application;
    private volatile boolean crashEnabled;

    CrashingProducer(boolean commits) {
        this.commits = commits;
    }

    LogApplication start(String tableName, Object... beans) {
        application = LogApplication.start(tableName, beans);
        return application;
    }

    /** Call it inside the transaction, so that start-up is not affected. */
    void crashAtNextCommit() {
        crashEnabled = true;
    }

    DataSource wrap(DataSource dataSource) {
        return new DelegatingDataSource(dataSource) {
            @Override
            public java.sql.Connection getConnection() throws SQLException {
                java.sql.Connection connection = super.getConnection();
                return createProxy(java.sql.Connection.class, (proxy, method, arguments) -> {
                    if (method.getName().equals("commit") && crashIfEnabled() && !commits) {
                        connection.rollback();
                    }
                    return invoke(method, connection, arguments);
                });
            }
        };
    }

    ConnectionFactory wrap(ConnectionFactory factory) {
        return new DelegatingConnectionFactory(factory) {
            @Override
            public Mono<Connection> create() {
                return super.create()
                        .map(connection -> createProxy(
                                Connection.class,
                                (proxy, method, arguments) -> method.getName().equals("commitTransaction")
                                        ? Mono.fromSupplier(() -> crashIfEnabled() && !commits)
                                                .subscribeOn(Schedulers.boundedElastic())
                                                .flatMap(rollsBack -> Mono.from(
                                                        rollsBack
                                                                ? connection.rollbackTransaction()
                                                                : connection.commitTransaction()))
                                        : invoke(method, connection, arguments)));
            }
        };
    }

    private boolean crashIfEnabled() {
        if (!crashEnabled) {
            return false;
        }
        crashEnabled = false;
        application.close();
        return true;
    }

    private static <T> T createProxy(Class<T> type, InvocationHandler handler) {
        return type.cast(
                Proxy.newProxyInstance(CrashingProducer.class.getClassLoader(), new Class<?>[] {type}, handler));
    }

    private static Object invoke(Method method, Object target, Object[] arguments) throws Throwable {
        try {
            return method.invoke(target, arguments);
        } catch (InvocationTargetException e) {
            throw e.getCause();
        }
    }

    @Override
    public void close() {
        application.close();
    }
}
