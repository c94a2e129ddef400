package io.delayqueue.internal.spring.transaction.log;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.zaxxer.hikari.HikariDataSource;
import io.delayqueue.testbed.CommitReplyProxy;
import io.r2dbc.spi.ConnectionFactories;
import java.time.Duration;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.springframework.jdbc.support.JdbcTransactionManager;
import org.springframework.r2dbc.connection.R2dbcTransactionManager;
import org.springframework.transaction.reactive.TransactionalOperator;
import org.springframework.transaction.support.TransactionTemplate;

/** Tests that a live producer resolves a commit from the log if the reply to COMMIT is lost. */
abstract class LostCommitReplyContract {

    private final LogDatabase database;
    private final String url;

    @AutoClose
    private final CommitReplyProxy proxy;

    LostCommitReplyContract(LogDatabase database) {
        this.database = database;
        this.proxy = CommitReplyProxy.start(database.server());
        this.url = database.server().getJdbcUrl(proxy.getPort());
    }

    @Test
    void jdbcCommitIsNotInDoubt() {
        for (String driverUrl : database.convertForEachDriver(url)) {
            try (HikariDataSource pool = new HikariDataSource()) {
                pool.setJdbcUrl(driverUrl);
                pool.setMinimumIdle(0);
                // Otherwise pgjdbc prepares COMMIT during start-up, and the proxy never sees its text again.
                pool.addDataSourceProperty("prepareThreshold", "0");
                JdbcTransactionManager manager = new JdbcTransactionManager(pool);
                try (LogApplication application = startApplication(manager)) {
                    application.schedule("old");

                    assertThatThrownBy(() -> new TransactionTemplate(manager).executeWithoutResult(status -> {
                                application.schedule("new");
                                application.getService().cancel(LogApplication.QUEUE_CODE, "old");
                                proxy.dropNextCommitReply();
                            }))
                            .isInstanceOf(RuntimeException.class);

                    assertThat(application.drainQueue()).containsExactly("new");
                }
            }
        }
    }

    @Test
    void r2dbcCommitIsNotInDoubt() {
        R2dbcTransactionManager manager =
                new R2dbcTransactionManager(ConnectionFactories.get(LogDatabase.toR2dbcUrl(url)));
        try (LogApplication application = startApplication(manager)) {
            assertThatThrownBy(TransactionalOperator.create(manager)
                            .transactional(application
                                    .getReactiveService()
                                    .schedule(LogApplication.QUEUE_CODE, "new", Duration.ZERO)
                                    .doOnNext(result -> proxy.dropNextCommitReply()))::block)
                    .isInstanceOf(RuntimeException.class);

            assertThat(application.drainQueue()).containsExactly("new");
        }
    }

    private LogApplication startApplication(Object manager) {
        return LogApplication.start(database.createLogTable(LogDatabase.createUniqueName()), manager);
    }
}
