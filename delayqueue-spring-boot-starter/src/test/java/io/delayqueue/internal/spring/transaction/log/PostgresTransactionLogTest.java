package io.delayqueue.internal.spring.transaction.log;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.delayqueue.testbed.DatabaseServer;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.springframework.dao.DataAccessException;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.support.JdbcTransactionManager;
import org.springframework.transaction.support.TransactionTemplate;

@Tag("slow")
class PostgresTransactionLogTest {

    @AutoClose
    private static LogDatabase database;

    @BeforeAll
    static void startDatabase() {
        database = LogDatabase.connect(SqlDialect.POSTGRESQL, DatabaseServer.startPostgres("fsync=off"));
    }

    @Test
    void caughtSqlErrorFailsCommit() {
        JdbcTransactionManager manager = new JdbcTransactionManager(database.createDataSource());
        try (LogApplication application =
                LogApplication.start(database.createLogTable(LogDatabase.createUniqueName()), manager)) {
            assertThatThrownBy(() -> new TransactionTemplate(manager).executeWithoutResult(status -> {
                        application.schedule("a");
                        assertThatThrownBy(() -> new JdbcTemplate(manager.getDataSource()).execute("select 1 / 0"));
                    }))
                    .isInstanceOf(DataAccessException.class)
                    .hasMessageContaining("current transaction is aborted");

            assertThat(application.drainQueue()).isEmpty();
        }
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
    }
}
