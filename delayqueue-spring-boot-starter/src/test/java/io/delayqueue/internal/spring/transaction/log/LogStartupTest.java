package io.delayqueue.internal.spring.transaction.log;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.delayqueue.DelayQueueSetupException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import javax.sql.DataSource;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.boot.jdbc.autoconfigure.DataSourceInitializationAutoConfiguration;
import org.springframework.core.task.support.TaskExecutorAdapter;
import org.springframework.jdbc.support.JdbcTransactionManager;
import org.springframework.orm.jpa.JpaTransactionManager;
import org.springframework.orm.jpa.LocalContainerEntityManagerFactoryBean;
import org.springframework.orm.jpa.persistenceunit.PersistenceManagedTypes;
import org.springframework.orm.jpa.vendor.HibernateJpaVendorAdapter;
import org.springframework.transaction.support.TransactionTemplate;

/** Tests the check of the log table at start-up. */
class LogStartupTest {

    private static final String SHIPPED_DDL = "classpath:io/delayqueue/spring/transaction/log-table-h2.sql";

    @AutoClose
    private final LogDatabase database = LogDatabase.startH2();

    private final DataSource dataSource = database.createDataSource();

    @ImportAutoConfiguration(DataSourceInitializationAutoConfiguration.class)
    static class SqlInitConfiguration {}

    @ParameterizedTest
    @ValueSource(strings = {"a.b.c", "1a", "a b", "a;b", "\"a\"", "a'", "a.", "a\n", "a--", "日志"})
    void invalidNameIsRejected(String name) {
        assertThatThrownBy(() -> LogTableName.parse(name))
                .isInstanceOf(DelayQueueSetupException.class)
                .hasMessageContainingAll("delayqueue.transactions.log-table", name);
    }

    @Test
    void missingTableStopsStartupAndIsNotCreated() {
        assertThatThrownBy(() -> LogApplication.start("commits", new JdbcTransactionManager(dataSource)))
                .isInstanceOf(DelayQueueSetupException.class)
                .hasMessageContainingAll("'bean0'", "create table if not exists commits (");
        assertThat(database.createJdbc().queryForList("show tables")).hasSize(1);
    }

    @Test
    void applicationWithoutDatabaseStopsStartup() {
        assertThatThrownBy(() -> LogApplication.start("commits")).hasMessageContaining("has no DataSource");
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void checkFollowsSqlInitialization(boolean lazyInitialization) {
        JdbcTransactionManager manager = new JdbcTransactionManager(dataSource);
        try (LogApplication application =
                new LogApplication(LogApplication.createBuilder("delayqueue_log", dataSource, manager)
                        .sources(SqlInitConfiguration.class)
                        .lazyInitialization(lazyInitialization)
                        .run("--spring.sql.init.schema-locations=" + SHIPPED_DDL))) {
            new TransactionTemplate(manager).executeWithoutResult(status -> application.schedule("a"));
        }

        assertThat(database.countLogRows("delayqueue_log")).isOne();
    }

    @Test
    void checkFollowsHibernateBootstrapInBackground(@TempDir Path directory) throws Exception {
        String ddl = SqlDialect.H2.createDdl(LogTableName.parse("commits"));
        Path script = Files.writeString(directory.resolve("create.sql"), ddl.replace("\n", ""));
        LocalContainerEntityManagerFactoryBean factoryBean = new LocalContainerEntityManagerFactoryBean();
        factoryBean.setDataSource(dataSource);
        factoryBean.setJpaVendorAdapter(new HibernateJpaVendorAdapter());
        factoryBean.setManagedTypes(PersistenceManagedTypes.of());
        factoryBean.setJpaPropertyMap(Map.of(
                "jakarta.persistence.schema-generation.database.action",
                "create",
                "jakarta.persistence.schema-generation.create-script-source",
                script.toUri().toString()));
        factoryBean.setBootstrapExecutor(
                new TaskExecutorAdapter(CompletableFuture.delayedExecutor(1, TimeUnit.SECONDS)));
        factoryBean.afterPropertiesSet();
        JpaTransactionManager manager = new JpaTransactionManager(factoryBean.getObject());

        try (LogApplication application = LogApplication.start("commits", manager)) {
            new TransactionTemplate(manager).executeWithoutResult(status -> application.schedule("a"));
        } finally {
            factoryBean.destroy();
        }

        assertThat(database.countLogRows("commits")).isOne();
    }
}
