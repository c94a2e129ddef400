package io.delayqueue.internal.spring.transaction.log;

import io.delayqueue.internal.spring.support.OptionalClass;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import javax.sql.DataSource;
import lombok.AccessLevel;
import lombok.RequiredArgsConstructor;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.dao.DataAccessException;
import org.springframework.jdbc.UncategorizedSQLException;
import org.springframework.jdbc.datasource.ConnectionHolder;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.jdbc.datasource.DelegatingDataSource;
import org.springframework.jdbc.datasource.JdbcTransactionObjectSupport;
import org.springframework.jdbc.datasource.lookup.AbstractRoutingDataSource;
import org.springframework.jdbc.support.SQLExceptionSubclassTranslator;
import org.springframework.orm.jpa.JpaTransactionManager;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionExecution;
import org.springframework.transaction.support.DefaultTransactionStatus;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/**
 * Finds the log in the database of a JDBC or JPA transaction. It identifies that database by the URL of the
 * transaction's connection, which drivers report without a round trip, because any data source may route to several
 * databases. Requires spring-jdbc. Thread-safe once created.
 */
@RequiredArgsConstructor(access = AccessLevel.PRIVATE)
final class JdbcLogLocator {

    private static final boolean JPA_PRESENT = OptionalClass.SPRING_JPA.isPresent() && OptionalClass.JPA.isPresent();

    private final LogTableInspector inspector;
    private final Set<DataSource> inspectedDataSources = Collections.newSetFromMap(new IdentityHashMap<>());
    private final Map<String, List<Database>> databasesByUrl = new HashMap<>();

    /** {@code boundDataSource} is the key of its transactions' connections: its own, or one that delegates to it. */
    private record Database(
            DataSource boundDataSource, @Nullable SqlTransactionLog log) {

        @Nullable
        String getLogName() {
            return log == null ? null : log.getName();
        }
    }

    /** Inspects the data sources of all transaction managers or, if no manager has one, all data source beans. */
    static JdbcLogLocator inspectDataSources(ListableBeanFactory beanFactory, LogTableInspector inspector) {
        JdbcLogLocator locator = new JdbcLogLocator(inspector);
        TransactionLogs.getBeans(beanFactory, PlatformTransactionManager.class).forEach((beanName, manager) -> {
            DataSource dataSource = manager instanceof DataSourceTransactionManager jdbcManager
                    ? jdbcManager.getDataSource()
                    : JPA_PRESENT ? Jpa.awaitDataSource(manager) : null;
            if (dataSource != null) {
                locator.inspectTargets("the data source of '" + beanName + "'", dataSource, dataSource);
            }
        });
        if (locator.inspectedDataSources.isEmpty()) {
            TransactionLogs.getBeans(beanFactory, DataSource.class)
                    .forEach((beanName, dataSource) ->
                            locator.inspectTargets("the data source '" + beanName + "'", dataSource, dataSource));
        }
        return locator;
    }

    private void inspectTargets(String sourceName, DataSource dataSource, DataSource boundDataSource) {
        DataSource target = dataSource;
        while (target instanceof DelegatingDataSource delegating) {
            target = delegating.getTargetDataSource();
        }
        if (target instanceof AbstractRoutingDataSource routing) {
            DataSource defaultTarget = routing.getResolvedDefaultDataSource();
            if (defaultTarget != null) {
                inspectTargets("the default target of " + sourceName, defaultTarget, boundDataSource);
            }
            routing.getResolvedDataSources()
                    .forEach((key, keyTarget) ->
                            inspectTargets("the target '" + key + "' of " + sourceName, keyTarget, boundDataSource));
        } else if (inspectedDataSources.add(dataSource)) {
            inspectDatabase(sourceName, dataSource, boundDataSource);
        }
    }

    private void inspectDatabase(String sourceName, DataSource dataSource, DataSource boundDataSource) {
        String url;
        try (Connection connection = dataSource.getConnection()) {
            url = connection.getMetaData().getURL();
        } catch (SQLException | RuntimeException e) {
            inspector.recordFailure(sourceName, e);
            return;
        }
        databasesByUrl
                .computeIfAbsent(url, key -> new ArrayList<>(1))
                .add(new Database(boundDataSource, inspector.inspect(sourceName, () -> JdbcSession.open(dataSource))));
    }

    /** Returns null if {@code execution} has no JDBC connection of its own, as under JTA, or its database has no log. */
    @Nullable
    SqlTransactionLog findLog(TransactionExecution execution) {
        ConnectionHolder holder = findHolder(execution);
        if (holder == null) {
            return null;
        }
        List<Database> candidates;
        try {
            candidates = databasesByUrl.getOrDefault(
                    holder.getConnection().getMetaData().getURL(), List.of());
        } catch (SQLException e) {
            throw translateException(e);
        }
        if (!hasSameLog(candidates)) {
            // Data sources with one URL can differ in their user or schema.
            candidates = candidates.stream()
                    .filter(database ->
                            holder.equals(TransactionSynchronizationManager.getResource(database.boundDataSource())))
                    .toList();
        }
        return !candidates.isEmpty() && hasSameLog(candidates)
                ? candidates.get(0).log()
                : null;
    }

    private static boolean hasSameLog(List<Database> databases) {
        return databases.size() < 2
                || databases.stream().map(Database::getLogName).distinct().count() == 1;
    }

    /** Runs an update in a transaction for which {@link #findLog} found a log. */
    static void executeUpdate(TransactionExecution execution, String sql, Object... parameters) {
        try {
            JdbcSession.executeUpdate(
                    Objects.requireNonNull(findHolder(execution)).getConnection(), sql, parameters);
        } catch (SQLException e) {
            throw translateException(e);
        }
    }

    private static @Nullable ConnectionHolder findHolder(TransactionExecution execution) {
        return execution instanceof DefaultTransactionStatus status
                        && status.getTransaction() instanceof JdbcTransactionObjectSupport transaction
                        && transaction.hasConnectionHolder()
                ? transaction.getConnectionHolder()
                : null;
    }

    private static RuntimeException translateException(SQLException error) {
        String task = "Insert into " + LogTableName.PROPERTY;
        DataAccessException translated = new SQLExceptionSubclassTranslator().translate(task, null, error);
        return translated != null ? translated : new UncategorizedSQLException(task, null, error);
    }

    /** A separate class, so that it is loaded only if JPA is present. */
    private static final class Jpa {

        /** Returns the data source of a JPA manager, after its provider's schema generation. */
        static @Nullable DataSource awaitDataSource(PlatformTransactionManager manager) {
            if (!(manager instanceof JpaTransactionManager jpaManager)
                    || jpaManager.getEntityManagerFactory() == null) {
                return null;
            }
            // The call blocks until a bootstrap in the background has ended.
            jpaManager.getEntityManagerFactory().isOpen();
            return jpaManager.getDataSource();
        }
    }
}
