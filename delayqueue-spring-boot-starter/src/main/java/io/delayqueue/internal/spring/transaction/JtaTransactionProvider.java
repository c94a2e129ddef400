package io.delayqueue.internal.spring.transaction;

import jakarta.transaction.RollbackException;
import jakarta.transaction.Status;
import jakarta.transaction.Synchronization;
import jakarta.transaction.SystemException;
import jakarta.transaction.TransactionManager;
import jakarta.transaction.TransactionSynchronizationRegistry;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import lombok.Locked;
import lombok.RequiredArgsConstructor;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.transaction.TransactionSystemException;
import org.springframework.transaction.jta.JtaTransactionManager;

/**
 * Binds queue changes to JTA transactions that Spring did not begin. Uses a JTA {@link Synchronization}, because Spring
 * calls beforeCommit and afterCommit when its own transaction scope ends, before the JTA transaction completes.
 */
public final class JtaTransactionProvider implements ExternalTransactionProvider, BeanPostProcessor {

    private static final StackWalker STACK_WALKER = StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE);

    private final Map<Object, DelayQueueResourceHolder> resourceHoldersByTransaction = new ConcurrentHashMap<>();
    private volatile @Nullable JtaTransactionManager springTransactionManager;

    @Override
    public Object postProcessBeforeInitialization(Object bean, String beanName) {
        if (bean instanceof JtaTransactionManager manager) {
            springTransactionManager = manager;
        }
        return bean;
    }

    @Override
    public @Nullable DelayQueueResourceHolder getCurrentResourceHolder() {
        JtaTransactionManager manager = springTransactionManager;
        try {
            return manager == null
                    ? null
                    : findResourceHolder(
                            manager.getTransactionSynchronizationRegistry(), manager.getTransactionManager());
        } catch (RollbackException e) {
            return createDetachedResourceHolder();
        } catch (SystemException e) {
            throw new TransactionSystemException("Failed to join the JTA transaction", e);
        }
    }

    /** Prefers the registry, which application servers provide; embedded JTA providers often have only the manager. */
    private @Nullable DelayQueueResourceHolder findResourceHolder(
            @Nullable TransactionSynchronizationRegistry registry, @Nullable TransactionManager manager)
            throws RollbackException, SystemException {
        if (registry != null) {
            int status = registry.getTransactionStatus();
            return status == Status.STATUS_ACTIVE
                    ? getOrRegisterResourceHolder(
                            registry.getTransactionKey(), registry::registerInterposedSynchronization)
                    : getResourceHolderForInactiveStatus(status);
        }
        if (manager != null) {
            int status = manager.getStatus();
            return status == Status.STATUS_ACTIVE
                    ? getOrRegisterResourceHolder(
                            manager.getTransaction(), manager.getTransaction()::registerSynchronization)
                    : getResourceHolderForInactiveStatus(status);
        }
        return null;
    }

    private DelayQueueResourceHolder getOrRegisterResourceHolder(
            Object transactionKey, SynchronizationRegistrar registrar) throws RollbackException, SystemException {
        DelayQueueResourceHolder existingHolder = resourceHoldersByTransaction.get(transactionKey);
        if (existingHolder != null) {
            return existingHolder;
        }
        DelayQueueResourceHolder resourceHolder = new DelayQueueResourceHolder();
        resourceHoldersByTransaction.put(transactionKey, resourceHolder);
        try {
            registrar.register(new JtaSynchronization(transactionKey, resourceHolder));
        } catch (RollbackException | SystemException | RuntimeException e) {
            resourceHoldersByTransaction.remove(transactionKey);
            throw e;
        }
        return resourceHolder;
    }

    /**
     * After a timeout, application code continues in a rolled-back transaction, and its changes must be dropped. An
     * afterCompletion callback sees the same {@code status}, but its changes must apply immediately, so it gets null.
     */
    private static @Nullable DelayQueueResourceHolder getResourceHolderForInactiveStatus(int status) {
        return switch (status) {
            case Status.STATUS_MARKED_ROLLBACK, Status.STATUS_ROLLING_BACK, Status.STATUS_ROLLEDBACK ->
                isAfterCompletion() ? null : createDetachedResourceHolder();
            default -> null;
        };
    }

    private static boolean isAfterCompletion() {
        return STACK_WALKER.walk(
                frames -> frames.anyMatch(frame -> frame.getMethodName().equals("afterCompletion")));
    }

    /** Creates a holder that is never prepared or committed, so that its changes are dropped. */
    private static DelayQueueResourceHolder createDetachedResourceHolder() {
        return new DelayQueueResourceHolder();
    }

    private interface SynchronizationRegistrar {
        void register(Synchronization synchronization) throws RollbackException, SystemException;
    }

    /**
     * Runs the two-phase commit in Redis: hold is its prepare, release its commit, and discard its rollback. A JTA
     * timeout completes the transaction on another thread, so a rollback does not touch changes that are not yet held.
     */
    @RequiredArgsConstructor
    private final class JtaSynchronization implements Synchronization {

        private final Object transactionKey;
        private final DelayQueueResourceHolder resourceHolder;

        @Override
        @Locked
        public void beforeCompletion() {
            if (resourceHoldersByTransaction.containsKey(transactionKey)) {
                resourceHolder.holdChanges();
            }
        }

        @Override
        @Locked
        public void afterCompletion(int status) {
            resourceHoldersByTransaction.remove(transactionKey);
            if (status == Status.STATUS_COMMITTED) {
                resourceHolder.releaseChanges();
            } else if (resourceHolder.isHolding() && status == Status.STATUS_ROLLEDBACK) {
                resourceHolder.discardChanges();
            } else if (resourceHolder.isHolding()) {
                resourceHolder.leaveInDoubt();
                resourceHolder.logInDoubtWarning();
            }
        }
    }
}
