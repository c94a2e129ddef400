package io.delayqueue.internal.spring.transaction.log;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.delayqueue.testbed.DatabaseServer;
import java.util.List;
import java.util.function.LongSupplier;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.SingleConnectionDataSource;
import org.springframework.jdbc.support.JdbcTransactionManager;
import org.springframework.transaction.support.TransactionTemplate;

@Tag("slow")
class MariaDbTransactionLogTest {

    @AutoClose
    private static LogDatabase database;

    @BeforeAll
    static void startDatabase() {
        database = LogDatabase.connect(SqlDialect.MYSQL, DatabaseServer.startMariaDb());
    }

    @Test
    void logCostsOneStatementPerCommit() {
        for (String url : database.convertForEachDriver(database.jdbcUrl())) {
            try (SingleConnectionDataSource dataSource = new SingleConnectionDataSource(url, true)) {
                // The resolver and the cleaner use the first data source, and so do not affect the count.
                JdbcTransactionManager firstManager = new JdbcTransactionManager(database.createDataSource());
                JdbcTransactionManager manager = new JdbcTransactionManager(dataSource);
                try (LogApplication application = LogApplication.start(
                        database.createLogTable(LogDatabase.createUniqueName()), firstManager, manager)) {
                    long countWithoutCalls = countStatements(manager, () -> {});

                    assertThat(countStatements(manager, () -> List.of("a", "b").forEach(application::schedule)))
                            .isEqualTo(countWithoutCalls + 1);
                }
            }
        }
    }

    private static long countStatements(JdbcTransactionManager manager, Runnable queueCalls) {
        JdbcTemplate jdbc = new JdbcTemplate(manager.getDataSource());
        LongSupplier statementCount =
                () -> jdbc.queryForObject("show session status like 'Questions'", (row, index) -> row.getLong(2));
        long initialCount = statementCount.getAsLong();
        new TransactionTemplate(manager).executeWithoutResult(status -> {
            jdbc.update("insert into account values (?)", LogDatabase.createUniqueName());
            queueCalls.run();
        });
        return statementCount.getAsLong() - initialCount;
    }

    @Nested
    class CrashRecovery extends CrashRecoveryContract {
        CrashRecovery() {
            super(database);
        }
    }

    @Nested
    class LostCommitReply extends LostCommitReplyContract {
        LostCommitReply() {
            super(database);
        }
    }

    @Nested
    class Table extends LogTableContract {
        Table() {
            super(database);
        }

        @Test
        void replicaProvesNoRollbackToPrivilegedUser() {
            SqlTransactionLog log =
                    inspect(database.createLogTable(LogDatabase.createUniqueName()), this::openJdbcSession);
            database.createJdbc().execute("set global read_only = 1");
            try {
                assertThatThrownBy(() -> log.probe("a")).hasMessageContaining("is read-only");
            } finally {
                database.createJdbc().execute("set global read_only = 0");
            }
        }

        @Test
        void nonTransactionalEngineIsRejected() {
            String name = database.createLogTable(LogDatabase.createUniqueName());
            database.createJdbc().execute("alter table " + name + " engine = MyISAM");

            assertThatThrownBy(() -> inspect(name, this::openJdbcSession))
                    .hasMessageContaining("a rollback does not undo an insert");
        }
    }
}
