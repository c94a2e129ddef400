package io.delayqueue.internal.spring.transaction;

import org.jspecify.annotations.Nullable;
import org.springframework.core.PriorityOrdered;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionExecution;
import org.springframework.transaction.support.AbstractPlatformTransactionManager;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/**
 * Binds queue changes to one Spring transaction: holds (prepares) them in Redis before the database commit, and
 * releases (commits) or discards them on completion. It has the highest precedence, so that the messages are already
 * released when other after-commit callbacks run. Confined to the transaction's thread.
 */
final class DelayQueueTransactionSynchronization implements TransactionSynchronization, PriorityOrdered {

    /** Cleared with set(null), since after remove() each transaction would allocate a new entry. */
    private static final ThreadLocal<@Nullable DelayQueueTransactionSynchronization> CURRENT = new ThreadLocal<>();
    /** Set on STATUS_UNKNOWN until {@link #onTransactionFailed} receives the exception, which may prove a rollback. */
    private static final ThreadLocal<@Nullable DelayQueueTransactionSynchronization> AWAITING_COMMIT_FAILURE =
            new ThreadLocal<>();

    private static final StackWalker STACK_WALKER = StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE);

    /** Null if no {@link DelayQueueTransactionExecutionListener} observes the transaction. */
    private final @Nullable TransactionExecution execution;

    private final DelayQueueResourceHolder resourceHolder;
    private final CommitTracker commitTracker;
    private boolean changesCompleted;

    /** Creates an instance that is not registered with Spring, so the caller must invoke its callbacks. */
    DelayQueueTransactionSynchronization(@Nullable TransactionExecution execution) {
        this.execution = execution;
        this.resourceHolder = new DelayQueueResourceHolder(execution);
        this.commitTracker = new CommitTracker(resourceHolder, execution);
    }

    /** Registers a synchronization with the current thread's transaction. */
    static DelayQueueTransactionSynchronization registerForTransaction(@Nullable TransactionExecution execution) {
        DelayQueueTransactionSynchronization synchronization = new DelayQueueTransactionSynchronization(execution);
        TransactionSynchronizationManager.registerSynchronization(synchronization);
        // The hold uses the default order, so that it includes the changes of most other beforeCommit callbacks.
        TransactionSynchronizationManager.registerSynchronization(new TransactionSynchronization() {
            @Override
            public void beforeCommit(boolean readOnly) {
                synchronization.holdChanges();
            }
        });
        CURRENT.set(synchronization);
        return synchronization;
    }

    /**
     * Registers with a transaction whose begin was not observed, for example because its manager is not a bean. Inside
     * a callback of the manager, beforeCommit may already have run, so each change is then held immediately.
     */
    static DelayQueueTransactionSynchronization joinActiveTransaction() {
        DelayQueueTransactionSynchronization synchronization = registerForTransaction(null);
        if (STACK_WALKER.walk(frames ->
                frames.anyMatch(frame -> frame.getDeclaringClass() == AbstractPlatformTransactionManager.class))) {
            synchronization.holdChanges();
        }
        return synchronization;
    }

    /** Returns the instance for the thread's innermost transaction, with or without synchronization. */
    static @Nullable DelayQueueTransactionSynchronization getCurrent() {
        DelayQueueTransactionSynchronization synchronization = CURRENT.get();
        return synchronization != null || isSynchronizedTransactionActive()
                ? synchronization
                : UnsynchronizedTransactions.getCurrent();
    }

    static boolean isSynchronizedTransactionActive() {
        return TransactionSynchronizationManager.isSynchronizationActive()
                && TransactionSynchronizationManager.isActualTransactionActive();
    }

    /** Returns the holder to which a queue call adds its change. */
    DelayQueueResourceHolder getResourceHolder() {
        commitTracker.inspectConnectionIfPending();
        return resourceHolder;
    }

    CommitTracker getCommitTracker() {
        return commitTracker;
    }

    boolean isRegisteredFor(TransactionExecution transaction) {
        return transaction.equals(execution);
    }

    private void holdChanges() {
        boolean wasHolding = resourceHolder.isHolding();
        resourceHolder.holdChanges();
        if (execution == null && !wasHolding) {
            commitTracker.onCommitStarted(null);
        }
    }

    void onCommitStarted(PlatformTransactionManager transactionManager) {
        // Applies a savepoint rollback that failed to reach Redis, or fails the commit.
        resourceHolder.holdChanges();
        commitTracker.onCommitStarted(transactionManager);
    }

    @Override
    public int getOrder() {
        return HIGHEST_PRECEDENCE;
    }

    @Override
    public void suspend() {
        CURRENT.set(null);
    }

    @Override
    public void resume() {
        CURRENT.set(this);
    }

    @Override
    public void savepoint(Object savepoint) {
        resourceHolder.recordSavepoint(savepoint);
    }

    @Override
    public void savepointRollback(Object savepoint) {
        resourceHolder.rollbackToSavepoint(savepoint);
    }

    @Override
    public void beforeCompletion() {
        commitTracker.inspectJtaConnections();
    }

    @Override
    public void afterCommit() {
        completeChanges(STATUS_COMMITTED);
    }

    @Override
    public void afterCompletion(int status) {
        CURRENT.set(null);
        // Also after a commit: Spring does not call afterCommit on a synchronization registered during that phase.
        completeChanges(status);
    }

    /** Releases the changes, discards them or leaves them in doubt. {@code reportedStatus} is Spring's status. */
    void completeChanges(int reportedStatus) {
        if (changesCompleted) {
            return;
        }
        changesCompleted = true;
        int status = commitTracker.resolveStatus(reportedStatus);
        if (status == STATUS_COMMITTED) {
            resourceHolder.releaseChanges();
        } else if (status == STATUS_ROLLED_BACK || resourceHolder.isEmpty()) {
            resourceHolder.discardChanges();
        } else {
            resourceHolder.leaveInDoubt();
            if (reportedStatus == STATUS_UNKNOWN && execution != null) {
                AWAITING_COMMIT_FAILURE.set(this);
            } else {
                resourceHolder.logInDoubtWarning();
            }
        }
    }

    /** Discards in-doubt changes if {@code commitFailure} proves a rollback, and otherwise logs a warning. */
    static void onTransactionFailed(TransactionExecution transaction, @Nullable Throwable commitFailure) {
        DelayQueueTransactionSynchronization synchronization = AWAITING_COMMIT_FAILURE.get();
        if (synchronization != null && synchronization.isRegisteredFor(transaction)) {
            AWAITING_COMMIT_FAILURE.remove();
            if (commitFailure != null && CommitFailureClassifier.isDefiniteRollback(commitFailure)) {
                synchronization.resourceHolder.discardChanges();
            } else {
                synchronization.resourceHolder.logInDoubtWarning();
            }
        }
    }
}
