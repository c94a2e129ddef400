package io.delayqueue.internal.spring.transaction;

import java.util.function.Consumer;
import javax.sql.DataSource;
import org.springframework.dao.DataAccessResourceFailureException;
import org.springframework.jdbc.datasource.DataSourceUtils;
import org.springframework.jdbc.support.JdbcTransactionManager;
import org.springframework.jdbc.support.JdbcUtils;
import org.springframework.transaction.support.DefaultTransactionStatus;

/** Runs a test's hook inside {@code doCommit}, which is where JPA flushes. The hook receives the actual commit. */
final class CommitHookTransactionManager extends JdbcTransactionManager {

    private transient Consumer<Runnable> nextCommitHook = Runnable::run;
    private boolean replyLost;

    CommitHookTransactionManager(DataSource dataSource) {
        super(dataSource);
    }

    void interceptNextCommit(Consumer<Runnable> commitHook) {
        nextCommitHook = commitHook;
    }

    /**
     * Makes the next commit succeed, close its connection and throw. As with JPA, the subsequent rollback is a no-op.
     */
    void dropNextCommitReply() {
        interceptNextCommit(commit -> {
            commit.run();
            JdbcUtils.closeConnection(DataSourceUtils.getConnection(obtainDataSource()));
            replyLost = true;
            throw new DataAccessResourceFailureException("The reply to the commit was lost");
        });
    }

    @Override
    protected void doRollback(DefaultTransactionStatus status) {
        if (!replyLost) {
            super.doRollback(status);
        }
        replyLost = false;
    }

    @Override
    protected void doCommit(DefaultTransactionStatus status) {
        Consumer<Runnable> commitHook = nextCommitHook;
        nextCommitHook = Runnable::run;
        commitHook.accept(() -> super.doCommit(status));
    }
}
