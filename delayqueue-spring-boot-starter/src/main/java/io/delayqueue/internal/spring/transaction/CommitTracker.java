package io.delayqueue.internal.spring.transaction;

import io.delayqueue.internal.spring.support.OptionalClass;
import java.util.Set;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionExecution;
import org.springframework.transaction.support.AbstractPlatformTransactionManager;
import org.springframework.transaction.support.TransactionSynchronization;

/**
 * Collects the evidence for the outcome of one database commit. Spring's completion status is not sufficient: it is
 * STATUS_ROLLED_BACK if the reply to COMMIT was lost and a rollback then succeeded on a new connection, and
 * STATUS_COMMITTED if PostgreSQL answered COMMIT with a rollback. Confined to the transaction's thread.
 */
final class CommitTracker {

    private static final boolean JDBC_PRESENT = OptionalClass.SPRING_JDBC.isPresent();
    private static final boolean JPA_PRESENT = OptionalClass.SPRING_JPA.isPresent() && OptionalClass.JPA.isPresent();
    private static final boolean HIBERNATE_PRESENT = JPA_PRESENT && OptionalClass.HIBERNATE.isPresent();
    private static final boolean JTA_PRESENT = OptionalClass.JTA.isPresent();

    private static final StackWalker STACK_WALKER = StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE);
    private static final Set<String> CALLBACK_DISPATCH_METHODS =
            Set.of("triggerAfterCompletion", "invokeAfterCompletion");
    /** Its afterCompletion method passes on the status of a JTA transaction that Spring did not begin. */
    private static final String JTA_ADAPTER_CLASS_NAME =
            "org.springframework.transaction.jta.JtaAfterCompletionSynchronization";

    private static final Set<String> STATUS_REPORTING_METHODS =
            Set.of("processCommit", "processRollback", "afterCompletion");

    private final DelayQueueResourceHolder resourceHolder;
    private final @Nullable TransactionExecution execution;
    private @Nullable Runnable jdbcProxyRemover;
    private @Nullable Runnable jpaProxyRemover;
    private Phase phase = Phase.NOT_SENT;
    private boolean inspectionPending;
    private boolean jtaConnectionAborted;

    private enum Phase {
        NOT_SENT,
        /** The manager is committing, but has not called commit() on its intercepted JDBC connection. */
        INTERCEPTING,
        MAYBE_SENT,
        /** The commit threw an exception that proves neither outcome. */
        FAILED,
        ROLLED_BACK,
        COMMITTED
    }

    /** {@code execution} is null if the transaction's manager has no execution listener. */
    CommitTracker(DelayQueueResourceHolder resourceHolder, @Nullable TransactionExecution execution) {
        this.resourceHolder = resourceHolder;
        this.execution = execution;
    }

    /** Starts tracking. {@code manager} is null if it has no execution listener. */
    void onCommitStarted(@Nullable PlatformTransactionManager manager) {
        // Also without queue changes, because the first call may come from the flush, which is part of the commit.
        jpaProxyRemover = JPA_PRESENT ? JpaCommitInterceptor.tryInstall(execution, this) : null;
        if (!HIBERNATE_PRESENT || !HibernateCommitSynchronization.tryRegister(manager, this)) {
            phase = Phase.MAYBE_SENT;
            inspectionPending = true;
            if (!resourceHolder.isEmpty()) {
                inspectConnectionIfPending();
            }
        }
    }

    /** Deferred until the first queue call, so that a transaction without queue changes is not affected. */
    void inspectConnectionIfPending() {
        if (!inspectionPending) {
            return;
        }
        inspectionPending = false;
        jdbcProxyRemover = JDBC_PRESENT ? JdbcCommitInterceptor.tryInstall(execution, this) : null;
        if (jdbcProxyRemover != null) {
            phase = Phase.INTERCEPTING;
        } else {
            beforeCommitSent();
        }
    }

    /**
     * Must precede Spring's own beforeCompletion callbacks, which close the connections. An aborted one proves no
     * rollback: it may not be enlisted, and the transaction's other resources may commit.
     */
    void inspectJtaConnections() {
        jtaConnectionAborted = JDBC_PRESENT
                && JTA_PRESENT
                && !resourceHolder.isEmpty()
                && TransactionConnections.isAnyJtaConnectionAborted(execution);
    }

    private void beforeCommitSent() {
        beforeCommitSent(() -> JDBC_PRESENT && TransactionConnections.isTransactionAborted(execution));
    }

    /**
     * Called at the last observable point before COMMIT is sent. If it throws, the transaction must roll back.
     *
     * <p>Since the previous hold, a savepoint rollback may have removed the log row, and Redis may have stored a call
     * that threw. The repeated hold repairs both, and otherwise sends nothing.
     *
     * @param isAborted whether an SQL error, possibly that of the log's row, has aborted the transaction
     */
    void beforeCommitSent(BooleanSupplier isAborted) {
        resourceHolder.holdChanges();
        phase = isAborted.getAsBoolean() ? Phase.ROLLED_BACK : Phase.MAYBE_SENT;
    }

    /** A rollback proves nothing once COMMIT may have been sent, because the driver may have reconnected. */
    void onRollbackRequested() {
        if (phase == Phase.INTERCEPTING) {
            phase = Phase.ROLLED_BACK;
        }
    }

    /** Called after Hibernate's flush, which is the last point at which a queue call can precede the commit. */
    void afterFlush() {
        if (resourceHolder.isEmpty()) {
            phase = Phase.MAYBE_SENT;
        } else {
            beforeCommitSent();
        }
    }

    /** Evaluates only the first exception, because a later one comes from the subsequent rollback. */
    void onCommitFailed(Throwable failure) {
        if (phase == Phase.MAYBE_SENT) {
            phase = CommitFailureClassifier.isDefiniteRollback(failure) ? Phase.ROLLED_BACK : Phase.FAILED;
        }
    }

    void onCommitSucceeded() {
        inspectionPending = false;
        if (phase != Phase.ROLLED_BACK) {
            phase = Phase.COMMITTED;
        }
    }

    /** Stops tracking, and returns Spring's {@code reportedStatus} corrected by the evidence. */
    int resolveStatus(int reportedStatus) {
        removeProxies();
        if (reportedStatus == TransactionSynchronization.STATUS_COMMITTED) {
            onCommitSucceeded();
        }
        inspectionPending = false;
        return switch (phase) {
            case COMMITTED ->
                jtaConnectionAborted
                        ? TransactionSynchronization.STATUS_UNKNOWN
                        : TransactionSynchronization.STATUS_COMMITTED;
            case NOT_SENT, ROLLED_BACK -> TransactionSynchronization.STATUS_ROLLED_BACK;
            case INTERCEPTING, MAYBE_SENT, FAILED ->
                resourceHolder.isEmpty() || isStatusReportedByResource()
                        ? reportedStatus
                        : TransactionSynchronization.STATUS_UNKNOWN;
        };
    }

    private void removeProxies() {
        if (jdbcProxyRemover != null) {
            jdbcProxyRemover.run();
            jdbcProxyRemover = null;
        }
        if (jpaProxyRemover != null) {
            jpaProxyRemover.run();
            jpaProxyRemover = null;
        }
    }

    /**
     * Returns whether the resource itself reported the status, as JTA and JMS do with UnexpectedRollbackException.
     * Spring also passes STATUS_ROLLED_BACK from doRollbackOnCommitException, after any other exception, so only the
     * calling method distinguishes the two. Returns false if the stack or Spring's structure is not recognized.
     */
    private static boolean isStatusReportedByResource() {
        return ReflectiveMethod.ROLLBACK_ON_COMMIT_EXCEPTION.getMethod() != null
                && STACK_WALKER.walk(frames -> frames.filter(CommitTracker::isCompletionSource)
                        .limit(1)
                        .anyMatch(frame -> STATUS_REPORTING_METHODS.contains(frame.getMethodName())));
    }

    private static boolean isCompletionSource(StackWalker.StackFrame frame) {
        if (frame.getDeclaringClass() != AbstractPlatformTransactionManager.class) {
            return frame.getClassName().equals(JTA_ADAPTER_CLASS_NAME);
        }
        return !frame.getMethodName().startsWith("lambda$")
                && !CALLBACK_DISPATCH_METHODS.contains(frame.getMethodName());
    }
}
