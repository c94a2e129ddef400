package io.delayqueue.internal.spring.transaction;

import java.util.ArrayList;
import java.util.List;
import lombok.RequiredArgsConstructor;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionExecution;
import org.springframework.transaction.TransactionExecutionListener;
import org.springframework.transaction.jta.JtaTransactionManager;
import org.springframework.transaction.support.AbstractPlatformTransactionManager;
import org.springframework.transaction.support.DefaultTransactionStatus;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/**
 * Registers a {@link DelayQueueTransactionSynchronization} when a transaction begins, and passes it the events that
 * Spring does not report to synchronizations: the start of the commit, and the exception of a failed commit. If the
 * manager has synchronization disabled, it also passes the savepoints of nested transactions and the completion.
 */
@RequiredArgsConstructor
public final class DelayQueueTransactionExecutionListener implements TransactionExecutionListener {

    private final PlatformTransactionManager transactionManager;

    @Override
    public void afterBegin(TransactionExecution transaction, @Nullable Throwable failure) {
        if (failure != null || !(transaction instanceof DefaultTransactionStatus status)) {
            return;
        }
        if (status.isNewSynchronization()) {
            DelayQueueTransactionSynchronization synchronization =
                    DelayQueueTransactionSynchronization.registerForTransaction(transaction);
            if (!UnsynchronizedTransactions.isEmpty()) {
                UnsynchronizedTransactions.push(transaction, synchronization);
            }
        } else if (status.hasSavepoint()) {
            DelayQueueTransactionSynchronization enclosing = findUnsynchronizedEnclosing();
            if (enclosing != null) {
                enclosing.savepoint(transaction);
            }
        } else if (isUnsynchronized(transaction)) {
            UnsynchronizedTransactions.push(transaction, new DelayQueueTransactionSynchronization(transaction));
        }
    }

    @Override
    public void beforeCommit(TransactionExecution transaction) {
        DelayQueueTransactionSynchronization synchronization = isUnsynchronized(transaction)
                ? UnsynchronizedTransactions.find(transaction)
                : DelayQueueTransactionSynchronization.getCurrent();
        if (synchronization != null && synchronization.isRegisteredFor(transaction)) {
            synchronization.onCommitStarted(transactionManager);
        }
    }

    @Override
    public void afterCommit(TransactionExecution transaction, @Nullable Throwable failure) {
        completeTransaction(
                transaction,
                failure == null
                        ? TransactionSynchronization.STATUS_COMMITTED
                        : TransactionSynchronization.STATUS_UNKNOWN);
        if (failure != null) {
            DelayQueueTransactionSynchronization.onTransactionFailed(transaction, failure);
        }
    }

    @Override
    public void beforeRollback(TransactionExecution transaction) {
        // Not in afterRollback, because the rollback clears the savepoint of the status.
        DelayQueueTransactionSynchronization enclosing =
                transaction instanceof DefaultTransactionStatus status && status.hasSavepoint()
                        ? findUnsynchronizedEnclosing()
                        : null;
        if (enclosing != null) {
            enclosing.savepointRollback(transaction);
        }
    }

    @Override
    public void afterRollback(TransactionExecution transaction, @Nullable Throwable failure) {
        completeTransaction(
                transaction,
                failure == null
                        ? TransactionSynchronization.STATUS_ROLLED_BACK
                        : TransactionSynchronization.STATUS_UNKNOWN);
        if (failure != null) {
            // The rollback's exception does not indicate the outcome of the preceding commit, so it is not passed on.
            DelayQueueTransactionSynchronization.onTransactionFailed(transaction, null);
        }
    }

    private void completeTransaction(TransactionExecution transaction, int reportedStatus) {
        DelayQueueTransactionSynchronization synchronization = UnsynchronizedTransactions.find(transaction);
        UnsynchronizedTransactions.remove(transaction);
        if (synchronization != null && isUnsynchronized(transaction)) {
            synchronization.completeChanges(reportedStatus);
        }
    }

    /** Excludes JTA transactions, which {@link JtaTransactionProvider} follows with a JTA synchronization. */
    private boolean isUnsynchronized(TransactionExecution transaction) {
        return transaction instanceof DefaultTransactionStatus status
                && status.isNewTransaction()
                && !status.isNewSynchronization()
                && !(transactionManager instanceof JtaTransactionManager);
    }

    /** Returns null if synchronization is active, because Spring then reports savepoints itself. */
    private static @Nullable DelayQueueTransactionSynchronization findUnsynchronizedEnclosing() {
        return TransactionSynchronizationManager.isSynchronizationActive()
                ? null
                : UnsynchronizedTransactions.getCurrent();
    }

    /** Adds a listener to each transaction manager bean. A listener bean would reach only auto-configured managers. */
    public static final class RegistrationPostProcessor implements BeanPostProcessor {

        @Override
        public Object postProcessBeforeInitialization(Object bean, String beanName) {
            if (bean instanceof AbstractPlatformTransactionManager transactionManager) {
                // A copy, since the application's own collection may be immutable.
                List<TransactionExecutionListener> listeners =
                        new ArrayList<>(transactionManager.getTransactionExecutionListeners());
                listeners.add(0, new DelayQueueTransactionExecutionListener(transactionManager));
                transactionManager.setTransactionExecutionListeners(listeners);
            }
            return bean;
        }
    }
}
