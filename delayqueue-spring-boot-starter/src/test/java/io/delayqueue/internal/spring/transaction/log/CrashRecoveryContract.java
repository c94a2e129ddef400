package io.delayqueue.internal.spring.transaction.log;

import static io.delayqueue.internal.spring.transaction.log.LogApplication.QUEUE_CODE;
import static org.assertj.core.api.Assertions.assertThat;

import io.r2dbc.spi.ConnectionFactory;
import java.time.Duration;
import java.util.List;
import javax.sql.DataSource;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.jdbc.support.JdbcTransactionManager;
import org.springframework.orm.jpa.JpaTransactionManager;
import org.springframework.r2dbc.connection.R2dbcTransactionManager;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.reactive.TransactionalOperator;
import org.springframework.transaction.support.TransactionTemplate;

/** Tests that another instance resolves the transaction of a dead producer, which schedules "new" and cancels "old". */
abstract class CrashRecoveryContract {

    private final LogDatabase database;
    private final String table;

    CrashRecoveryContract(LogDatabase database) {
        this.database = database;
        this.table = database.createLogTable(LogDatabase.createUniqueName());
    }

    @ParameterizedTest
    @CsvSource({"false, true", "false, false", "true, true", "true, false"})
    void r2dbcInstanceResolvesBlockingTransaction(boolean usesJpa, boolean commits) {
        try (CrashingProducer producer = new CrashingProducer(commits)) {
            // The last driver differs from the default one on MariaDB.
            List<String> urls = database.convertForEachDriver(database.jdbcUrl());
            DataSource dataSource = producer.wrap(new DriverManagerDataSource(urls.get(usesJpa ? 0 : urls.size() - 1)));
            PlatformTransactionManager manager = usesJpa
                    ? new JpaTransactionManager(LogDatabase.createEntityManagerFactory(dataSource))
                    : new JdbcTransactionManager(dataSource);
            LogApplication application = producer.start(table, manager);
            application.schedule("old");

            new TransactionTemplate(manager).executeWithoutResult(status -> {
                new JdbcTemplate(dataSource).update("insert into account values (?)", table);
                application.schedule("new");
                application.getService().cancel(QUEUE_CODE, "old");
                producer.crashAtNextCommit();
            });
        }

        assertThat(database.createJdbc().queryForList("select id from account where id = ?", table))
                .hasSize(commits ? 1 : 0);
        assertResolvedBy(new R2dbcTransactionManager(database.createConnectionFactory()), commits);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void jdbcInstanceResolvesReactiveTransaction(boolean commits) {
        try (CrashingProducer producer = new CrashingProducer(commits)) {
            ConnectionFactory factory = producer.wrap(database.createConnectionFactory());
            R2dbcTransactionManager manager = new R2dbcTransactionManager(factory);
            LogApplication application = producer.start(table, manager);
            application.schedule("old");

            TransactionalOperator.create(manager)
                    .transactional(application
                            .getReactiveService()
                            .schedule(QUEUE_CODE, "new", Duration.ZERO)
                            .then(application.getReactiveService().cancel(QUEUE_CODE, "old"))
                            .doOnNext(outcome -> producer.crashAtNextCommit()))
                    .block();
        }

        // The consumer has a data source, but no transaction manager.
        assertResolvedBy(database.createDataSource(), commits);
    }

    private void assertResolvedBy(Object databaseBean, boolean committed) {
        assertThat(database.countLogRows(table)).isEqualTo(committed ? 1 : 0);
        try (LogApplication survivor = LogApplication.start(table, databaseBean)) {
            assertThat(survivor.drainQueue()).containsExactly(committed ? "new" : "old");
        }
    }
}
