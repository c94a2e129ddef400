package io.delayqueue.internal.spring.listener;

import io.delayqueue.internal.spring.support.OptionalClass;
import jakarta.persistence.EntityManager;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import lombok.extern.slf4j.Slf4j;
import org.springframework.jdbc.datasource.ConnectionHolder;
import org.springframework.orm.jpa.EntityManagerHolder;
import org.springframework.transaction.support.ResourceHolderSupport;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.transaction.support.TransactionSynchronizationUtils;

/**
 * Rolls back a transaction whose {@code TransactionStatus} is unknown, as when its manager is not a bean, through the
 * resources and synchronizations that it has bound to the current thread.
 */
@Slf4j
final class UntrackedTransactions {

    private static final boolean JDBC_PRESENT = OptionalClass.SPRING_JDBC.isPresent();
    private static final boolean JPA_PRESENT = OptionalClass.SPRING_JPA.isPresent() && OptionalClass.JPA.isPresent();

    private UntrackedTransactions() {}

    /**
     * Ends the thread's transaction scope and unbinds its resources. Returns false if there is no such scope.
     *
     * @param retainedResources the resources of enclosing transactions, which stay bound
     */
    static boolean rollBackExcept(Map<Object, Object> retainedResources) {
        boolean synchronizationActive = TransactionSynchronizationManager.isSynchronizationActive();
        Map<Object, Object> boundResources = TransactionSynchronizationManager.getResourceMap();
        if (!synchronizationActive
                && (boundResources.isEmpty()
                        || boundResources.values().stream().noneMatch(UntrackedTransactions::isTransactional))) {
            return false;
        }
        List<TransactionSynchronization> synchronizations =
                synchronizationActive ? TransactionSynchronizationManager.getSynchronizations() : List.of();
        if (synchronizationActive) {
            TransactionSynchronizationUtils.triggerBeforeCompletion();
        }
        Map.copyOf(TransactionSynchronizationManager.getResourceMap()).forEach((key, resource) -> {
            if (!resource.equals(retainedResources.get(key))) {
                TransactionSynchronizationManager.unbindResourceIfPossible(key);
                rollBackResource(resource);
            }
        });
        TransactionSynchronizationManager.clear();
        TransactionSynchronizationUtils.invokeAfterCompletion(
                synchronizations, TransactionSynchronization.STATUS_ROLLED_BACK);
        return true;
    }

    /** False for the holder of a completed transaction, and for the connection that a JPA transaction exposes. */
    private static boolean isTransactional(Object resource) {
        return resource instanceof ResourceHolderSupport holder && holder.isSynchronizedWithTransaction();
    }

    private static void rollBackResource(Object resource) {
        try {
            if (JDBC_PRESENT && isTransactional(resource)) {
                JdbcSupport.rollBackAndClose(resource);
            }
            if (JPA_PRESENT && isTransactional(resource)) {
                JpaSupport.rollBackAndClose(resource);
            }
        } catch (SQLException | RuntimeException e) {
            log.warn("Failed to roll back a transaction that a handler left open", e);
        }
    }

    private static final class JdbcSupport {
        static void rollBackAndClose(Object resource) throws SQLException {
            if (resource instanceof ConnectionHolder holder && holder.getConnectionHandle() != null) {
                try (Connection connection = holder.getConnection()) {
                    if (!connection.getAutoCommit()) {
                        connection.rollback();
                        // Restores JDBC's default, since not every pool resets a returned connection.
                        connection.setAutoCommit(true);
                    }
                }
            }
        }
    }

    private static final class JpaSupport {
        static void rollBackAndClose(Object resource) {
            if (resource instanceof EntityManagerHolder holder
                    && holder.getEntityManager().isOpen()) {
                try (EntityManager entityManager = holder.getEntityManager()) {
                    if (entityManager.getTransaction().isActive()) {
                        entityManager.getTransaction().rollback();
                    }
                }
            }
        }
    }
}
