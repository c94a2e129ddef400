package io.delayqueue.internal.spring.transaction.log;

import io.delayqueue.DelayQueueTransaction;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.internal.engine.Engine;
import io.delayqueue.internal.spring.support.OptionalClass;
import io.delayqueue.internal.store.TransactionLogRegistry;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import lombok.extern.slf4j.Slf4j;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactoryUtils;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.transaction.TransactionExecution;
import org.springframework.transaction.reactive.TransactionContext;

/**
 * The log tables of an application. It looks for them once all singletons exist, which is after schema migrations, and
 * registers them with the engine. Transactions that commit earlier are not logged. Thread-safe.
 */
@Slf4j
public final class TransactionLogs implements SmartInitializingSingleton {

    /** Null if the application has no log. */
    private final @Nullable LogTableName tableName;

    private final DelayQueueEngine engine;
    private final ListableBeanFactory beanFactory;
    private final AtomicBoolean missingLogReported = new AtomicBoolean();
    private volatile @Nullable Locators locators;

    /** A locator is null if its Spring module is absent. */
    private record Locators(
            @Nullable JdbcLogLocator jdbc, @Nullable R2dbcLogLocator r2dbc) {}

    /**
     * Creates an instance that logs nothing if {@code tableName} is null or empty.
     *
     * @throws io.delayqueue.DelayQueueSetupException if {@code tableName} is invalid
     */
    public TransactionLogs(@Nullable String tableName, DelayQueueEngine engine, ListableBeanFactory beanFactory) {
        this.tableName = tableName == null || tableName.isEmpty() ? null : LogTableName.parse(tableName);
        this.engine = engine;
        this.beanFactory = beanFactory;
    }

    @Override
    public void afterSingletonsInstantiated() {
        if (tableName == null) {
            return;
        }
        LogTableInspector inspector = new LogTableInspector(tableName);
        Locators createdLocators = new Locators(
                OptionalClass.SPRING_JDBC.isPresent()
                        ? JdbcLogLocator.inspectDataSources(beanFactory, inspector)
                        : null,
                OptionalClass.SPRING_R2DBC.isPresent()
                        ? R2dbcLogLocator.inspectConnectionFactories(beanFactory, inspector)
                        : null);
        inspector.requireLogs().forEach(getRegistry()::register);
        List<String> absenceReasons = inspector.getAbsenceReasons();
        if (!absenceReasons.isEmpty()) {
            log.info("Some databases have no transaction log {}: {}", tableName, String.join("; ", absenceReasons));
        }
        locators = createdLocators;
    }

    /** Omits scoped beans, which may not be available at start-up. */
    static <T> Map<String, T> getBeans(ListableBeanFactory beanFactory, Class<T> type) {
        return BeanFactoryUtils.beansOfTypeIncludingAncestors(beanFactory, type, false, true);
    }

    /**
     * Returns the writer of the row of {@code transaction}, or null if none can be inserted.
     *
     * @param execution null if the transaction's manager is not a bean, or Spring did not begin it
     */
    public @Nullable JdbcLogWriter createWriter(
            DelayQueueTransaction transaction, @Nullable TransactionExecution execution) {
        if (locators == null) {
            return null;
        }
        if (execution == null) {
            reportMissingLog();
            return null;
        }
        return execution.isReadOnly() ? null : new JdbcLogWriter(this, execution, transaction);
    }

    /** Returns the writer for the reactive transaction that is current in {@code context}. */
    public ReactiveLogWriter createWriter(TransactionContext context) {
        Locators current = locators;
        if (current == null || context.isCurrentTransactionReadOnly()) {
            return ReactiveLogWriter.NONE;
        }
        if (current.r2dbc() == null) {
            reportMissingLog();
            return ReactiveLogWriter.NONE;
        }
        return new R2dbcLogWriter(this, current.r2dbc(), context.getResources());
    }

    TransactionLogRegistry getRegistry() {
        return Engine.getTransactionLogs(engine);
    }

    @Nullable
    SqlTransactionLog findJdbcLog(TransactionExecution execution) {
        Locators current = locators;
        SqlTransactionLog transactionLog = current == null || current.jdbc() == null
                ? null
                : current.jdbc().findLog(execution);
        if (transactionLog == null) {
            reportMissingLog();
        }
        return transactionLog;
    }

    void reportMissingLog() {
        if (missingLogReported.compareAndSet(false, true)) {
            log.warn(
                    "A transaction with queue calls is not recorded in {}, so a crash would leave it in doubt. Its manager must be a JDBC, JPA or R2DBC manager bean whose database had that table at start-up. This is logged once.",
                    tableName);
        }
    }
}
