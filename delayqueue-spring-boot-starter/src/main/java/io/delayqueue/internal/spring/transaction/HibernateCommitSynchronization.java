package io.delayqueue.internal.spring.transaction;

import jakarta.transaction.Status;
import jakarta.transaction.Synchronization;
import java.util.Collection;
import java.util.List;
import lombok.AccessLevel;
import lombok.RequiredArgsConstructor;
import org.hibernate.Transaction;
import org.jspecify.annotations.Nullable;
import org.springframework.orm.jpa.EntityManagerHolder;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.support.ResourceTransactionManager;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/**
 * Reports the progress of the commit of a Hibernate transaction. Hibernate's commit consists of a flush, the JDBC commit
 * and callbacks, and Spring does not report which of the three failed.
 */
@RequiredArgsConstructor(access = AccessLevel.PRIVATE)
final class HibernateCommitSynchronization implements Synchronization {

    private final CommitTracker tracker;

    /** Registers with the current Hibernate transaction of {@code manager}, and returns false if there is none. */
    static boolean tryRegister(@Nullable PlatformTransactionManager manager, CommitTracker tracker) {
        Transaction transaction = manager == null ? findSoleTransaction() : findTransaction(manager);
        if (transaction == null) {
            return false;
        }
        transaction.registerSynchronization(new HibernateCommitSynchronization(tracker));
        return true;
    }

    private static @Nullable Transaction findTransaction(PlatformTransactionManager manager) {
        return manager instanceof ResourceTransactionManager resourceTransactionManager
                        && TransactionSynchronizationManager.getResource(
                                        resourceTransactionManager.getResourceFactory())
                                instanceof EntityManagerHolder holder
                        && holder.getEntityManager().getTransaction() instanceof Transaction transaction
                ? transaction
                : null;
    }

    /** For an unknown manager: the bound resources must be exactly one entity manager and its JDBC connection. */
    private static @Nullable Transaction findSoleTransaction() {
        Collection<Object> resources =
                TransactionSynchronizationManager.getResourceMap().values();
        List<Object> holders =
                resources.stream().filter(EntityManagerHolder.class::isInstance).toList();
        try {
            return holders.size() == 1
                            && TransactionConnections.findHolder(null) != null
                            && ((EntityManagerHolder) holders.get(0))
                                            .getEntityManager()
                                            .getTransaction()
                                    instanceof Transaction transaction
                            && transaction.isActive()
                    ? transaction
                    : null;
        } catch (IllegalStateException e) {
            // getTransaction() is not allowed on a JTA entity manager.
            return null;
        }
    }

    /** Called after the flush and before the JDBC commit. */
    @Override
    public void beforeCompletion() {
        tracker.afterFlush();
    }

    @Override
    public void afterCompletion(int status) {
        if (status == Status.STATUS_COMMITTED) {
            tracker.onCommitSucceeded();
        }
    }
}
