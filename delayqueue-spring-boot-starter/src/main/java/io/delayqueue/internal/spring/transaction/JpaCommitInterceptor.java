package io.delayqueue.internal.spring.transaction;

import static io.delayqueue.internal.spring.transaction.ReflectiveMethod.JPA_GET_HOLDER;
import static io.delayqueue.internal.spring.transaction.ReflectiveMethod.JPA_IS_NEW_HOLDER;
import static io.delayqueue.internal.spring.transaction.ReflectiveMethod.JPA_SET_HOLDER;

import jakarta.persistence.EntityManager;
import jakarta.persistence.EntityTransaction;
import java.lang.reflect.Method;
import org.jspecify.annotations.Nullable;
import org.springframework.orm.jpa.EntityManagerHolder;
import org.springframework.transaction.TransactionExecution;
import org.springframework.transaction.support.DefaultTransactionStatus;

/**
 * Reports the exception of {@link EntityTransaction#commit} in one commit of a JpaTransactionManager. It handles a proxy
 * of the entity manager, and the proxy of the transaction which that returns. Only the manager's private transaction
 * object refers to them, so the application never sees either.
 */
final class JpaCommitInterceptor extends DelegatingInvocationHandler<Object> {

    private final CommitTracker tracker;
    private final Runnable proxyRemover;

    private JpaCommitInterceptor(Object target, CommitTracker tracker, Runnable proxyRemover) {
        super(target);
        this.tracker = tracker;
        this.proxyRemover = proxyRemover;
    }

    /** Returns the idempotent action that removes the proxy, or null if the manager is not a JpaTransactionManager. */
    static @Nullable Runnable tryInstall(@Nullable TransactionExecution execution, CommitTracker tracker) {
        if (!(execution instanceof DefaultTransactionStatus status)) {
            return null;
        }
        Object transaction = status.getTransaction();
        if (!ReflectiveMethod.areInvocableOn(transaction, JPA_GET_HOLDER, JPA_IS_NEW_HOLDER, JPA_SET_HOLDER)
                || !(JPA_GET_HOLDER.invoke(transaction) instanceof EntityManagerHolder holder)) {
            return null;
        }
        Object isNewHolder = JPA_IS_NEW_HOLDER.invoke(transaction);
        Runnable proxyRemover = () -> JPA_SET_HOLDER.invoke(transaction, holder, isNewHolder);
        Object proxy = new JpaCommitInterceptor(holder.getEntityManager(), tracker, proxyRemover)
                .createProxy(EntityManager.class);
        JPA_SET_HOLDER.invoke(transaction, new EntityManagerHolder((EntityManager) proxy), isNewHolder);
        return proxyRemover;
    }

    @Override
    @Nullable
    Object intercept(Method method, Object[] arguments) throws Throwable {
        if (target instanceof EntityManager entityManager && method.getName().equals("getTransaction")) {
            return new JpaCommitInterceptor(entityManager.getTransaction(), tracker, proxyRemover)
                    .createProxy(EntityTransaction.class);
        }
        if (target instanceof EntityTransaction transaction && method.getName().equals("commit")) {
            commitTransaction(transaction);
            return null;
        }
        return invokeTarget(method, arguments);
    }

    private void commitTransaction(EntityTransaction transaction) {
        proxyRemover.run();
        try {
            transaction.commit();
        } catch (RuntimeException e) {
            tracker.onCommitFailed(e);
            throw e;
        }
    }
}
