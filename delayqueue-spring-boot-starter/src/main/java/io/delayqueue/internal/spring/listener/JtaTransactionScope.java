package io.delayqueue.internal.spring.listener;

import io.delayqueue.DelayQueueInterceptor.Invocation;
import jakarta.transaction.Status;
import jakarta.transaction.SystemException;
import jakarta.transaction.UserTransaction;
import java.util.List;
import java.util.Objects;
import lombok.extern.slf4j.Slf4j;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.transaction.jta.JtaTransactionManager;
import org.springframework.util.function.SingletonSupplier;

/**
 * Rolls back a JTA transaction that a handler began without Spring and left open, and fails the attempt. Otherwise every
 * later attempt on this thread would join that transaction and never commit.
 */
@Slf4j
final class JtaTransactionScope implements ThreadLocalResetInterceptor.ThreadLocalScope {

    private final SingletonSupplier<List<UserTransaction>> userTransactions;

    JtaTransactionScope(BeanFactory beanFactory) {
        userTransactions = SingletonSupplier.of(() -> beanFactory.getBeanProvider(JtaTransactionManager.class).stream()
                .map(JtaTransactionManager::getUserTransaction)
                .filter(Objects::nonNull)
                .toList());
    }

    @Override
    public void runIsolated(Invocation invocation) throws Exception {
        List<UserTransaction> transactions = userTransactions.obtain();
        boolean transactionLeaked = false;
        try {
            invocation.proceed();
        } finally {
            for (UserTransaction transaction : transactions) {
                transactionLeaked |= rollBackIfOpen(transaction);
            }
        }
        if (transactionLeaked) {
            throw AttemptTransactions.createLeakException();
        }
    }

    private static boolean rollBackIfOpen(UserTransaction transaction) {
        boolean open = false;
        try {
            open = transaction.getStatus() != Status.STATUS_NO_TRANSACTION;
            if (open) {
                transaction.rollback();
            }
        } catch (SystemException | RuntimeException e) {
            log.warn("Failed to roll back a JTA transaction that a handler left open", e);
        }
        return open;
    }
}
