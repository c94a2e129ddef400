package io.delayqueue.internal.spring.transaction.log;

import io.r2dbc.spi.ConnectionFactory;
import io.r2dbc.spi.Wrapped;
import java.util.IdentityHashMap;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.r2dbc.connection.R2dbcTransactionManager;
import org.springframework.transaction.ReactiveTransactionManager;

/** Finds the log of an R2DBC connection factory. Requires spring-r2dbc. Thread-safe once created. */
final class R2dbcLogLocator {

    private static final List<String> DRIVER_PACKAGES = List.of(
            "io.r2dbc.postgresql.",
            "io.r2dbc.h2.",
            "org.mariadb.r2dbc.",
            "io.asyncer.r2dbc.mysql.",
            "com.github.jasync.r2dbc.");

    /** The value is null for a factory without a log. */
    private final IdentityHashMap<Object, @Nullable SqlTransactionLog> logsByFactory = new IdentityHashMap<>();

    private R2dbcLogLocator() {}

    /** Inspects the connection factories of all transaction managers or, if there is none, all such beans. */
    static R2dbcLogLocator inspectConnectionFactories(ListableBeanFactory beanFactory, LogTableInspector inspector) {
        R2dbcLogLocator locator = new R2dbcLogLocator();
        TransactionLogs.getBeans(beanFactory, ReactiveTransactionManager.class).forEach((beanName, manager) -> {
            if (manager instanceof R2dbcTransactionManager r2dbcManager
                    && r2dbcManager.getConnectionFactory() != null) {
                locator.inspectFactory(
                        "the connection factory of '" + beanName + "'", r2dbcManager.getConnectionFactory(), inspector);
            }
        });
        if (locator.logsByFactory.isEmpty()) {
            TransactionLogs.getBeans(beanFactory, ConnectionFactory.class)
                    .forEach((beanName, factory) ->
                            locator.inspectFactory("the connection factory '" + beanName + "'", factory, inspector));
        }
        return locator;
    }

    private void inspectFactory(String sourceName, ConnectionFactory factory, LogTableInspector inspector) {
        if (!logsByFactory.containsKey(factory)) {
            SqlTransactionLog log = inspector.inspect(sourceName, () -> R2dbcSession.open(factory));
            logsByFactory.put(factory, wrapsOneDriver(factory) ? log : null);
        }
    }

    /** Any other factory may route to several databases, and an R2DBC connection does not tell which one it reaches. */
    private static boolean wrapsOneDriver(ConnectionFactory factory) {
        Object target = factory;
        while (target instanceof Wrapped<?> wrapper && !wrapper.equals(wrapper.unwrap())) {
            target = wrapper.unwrap();
        }
        String className = target.getClass().getName();
        return DRIVER_PACKAGES.stream().anyMatch(className::startsWith);
    }

    @Nullable
    SqlTransactionLog findLog(Object connectionFactory) {
        return logsByFactory.get(connectionFactory);
    }
}
