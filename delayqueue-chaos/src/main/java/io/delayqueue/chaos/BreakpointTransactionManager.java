package io.delayqueue.chaos;

import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicReference;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.support.JdbcTransactionManager;
import org.springframework.transaction.support.DefaultTransactionStatus;

/**
 * Spring's JDBC transaction manager, which can suspend one thread at a step of its commit. A synchronization could not
 * do so after the commit, because the library's own has the highest precedence. Thread-safe.
 */
@SuppressWarnings("serial") // Never serialized.
final class BreakpointTransactionManager extends JdbcTransactionManager {

    /** Starts the line that a suspended thread prints. The name of its transaction follows. */
    static final String SUSPENDED_PREFIX = "suspended transaction ";

    private final AtomicReference<@Nullable CommitStep> breakpoint = new AtomicReference<>();
    private final Semaphore resumePermits = new Semaphore(0);

    BreakpointTransactionManager(DataSource dataSource) {
        super(dataSource);
    }

    /** Suspends the next named transaction that reaches {@code step}, which is none of the {@code DURING_} steps. */
    void setBreakpoint(CommitStep step) {
        breakpoint.set(step);
    }

    void resumeThread() {
        resumePermits.release();
    }

    @Override
    protected void prepareForCommit(DefaultTransactionStatus status) {
        suspendAtBreakpoint(CommitStep.BEFORE_HOLD, status);
    }

    @Override
    protected void doCommit(DefaultTransactionStatus status) {
        suspendAtBreakpoint(CommitStep.AFTER_HOLD, status);
        super.doCommit(status);
        suspendAtBreakpoint(CommitStep.AFTER_COMMIT, status);
    }

    private void suspendAtBreakpoint(CommitStep step, DefaultTransactionStatus status) {
        if (!status.getTransactionName().isEmpty() && breakpoint.compareAndSet(step, null)) {
            System.out.println(SUSPENDED_PREFIX + status.getTransactionName());
            resumePermits.acquireUninterruptibly();
        }
    }
}
