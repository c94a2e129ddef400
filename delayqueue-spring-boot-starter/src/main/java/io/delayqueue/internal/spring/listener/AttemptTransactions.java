package io.delayqueue.internal.spring.listener;

import io.delayqueue.DelayQueueInterceptor.Invocation;
import io.delayqueue.Delivery;
import io.delayqueue.internal.support.AttemptStatus;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import lombok.AccessLevel;
import lombok.RequiredArgsConstructor;
import lombok.extern.slf4j.Slf4j;
import org.jspecify.annotations.Nullable;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionExecution;
import org.springframework.transaction.TransactionStatus;
import org.springframework.transaction.interceptor.TransactionAttribute;
import org.springframework.transaction.interceptor.TransactionAttributeSource;
import org.springframework.transaction.support.DefaultTransactionStatus;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.util.ClassUtils;

/**
 * Tracks the Spring transactions of one attempt, so that a failed attempt commits nothing: the handler's own
 * transaction is rolled back if the attempt fails, and so is any transaction that is still open when the attempt ends.
 * Other transactions keep Spring's rules. Confined to one thread.
 */
@Slf4j
@RequiredArgsConstructor(access = AccessLevel.PRIVATE)
final class AttemptTransactions {

    private static final ThreadLocal<@Nullable AttemptTransactions> CURRENT = new ThreadLocal<>();

    private final Delivery delivery;

    /** In the order in which they began. */
    private final List<OpenTransaction> openTransactions = new ArrayList<>();

    private final Map<AdvisedCall, HandlerTransactionAttribute> attributesByCall = new HashMap<>();

    /** The attribute of the engine's latest call, until a transaction begins. */
    private @Nullable HandlerTransactionAttribute pendingAttribute;

    private boolean transactionLeaked;

    /** A method can have several transaction interceptors, each with its own {@code source}. */
    private record AdvisedCall(TransactionAttributeSource source, Class<?> targetClass) {}

    @RequiredArgsConstructor
    private static final class OpenTransaction {
        final PlatformTransactionManager manager;
        final TransactionStatus status;

        /** The thread's resources just after the transaction began. */
        final Map<Object, Object> resources = Map.copyOf(TransactionSynchronizationManager.getResourceMap());

        /** The attribute of the innermost call by the engine that runs within this transaction, or null. */
        @Nullable
        HandlerTransactionAttribute handlerAttribute;
    }

    static @Nullable AttemptTransactions getCurrent() {
        return CURRENT.get();
    }

    Delivery getDelivery() {
        return delivery;
    }

    /** Runs an attempt. It fails with an {@link IllegalStateException} if it leaves a transaction open. */
    static void runAttempt(Delivery delivery, Invocation invocation) throws Exception {
        if (TransactionSynchronizationManager.isSynchronizationActive()) {
            // The enclosing transaction belongs to the code that runs the worker.
            invocation.proceed();
            return;
        }
        AttemptTransactions transactions = new AttemptTransactions(delivery);
        CURRENT.set(transactions);
        try {
            invocation.proceed();
        } finally {
            // Cheaper than remove(), and a null value retains no objects either.
            CURRENT.set(null);
            transactions.rollBackFrom(0);
            transactions.transactionLeaked |= UntrackedTransactions.rollBackExcept(Map.of());
        }
        if (transactions.transactionLeaked) {
            throw createLeakException();
        }
    }

    /** Returns the attribute for a call of {@code method}, which is {@code declared} unless the engine makes the call. */
    TransactionAttribute resolveAttribute(
            TransactionAttributeSource source, Method method, Class<?> targetClass, TransactionAttribute declared) {
        if (!HandlerMethods.isCalledByEngine(method, targetClass)) {
            return declared;
        }
        AdvisedCall call = new AdvisedCall(source, targetClass);
        HandlerTransactionAttribute previousAttribute = attributesByCall.get(call);
        // A call during the engine's call is application code. A call after it comes from retry advice.
        if (previousAttribute != null && !previousAttribute.hasCallEnded()) {
            return declared;
        }
        HandlerTransactionAttribute attribute =
                new HandlerTransactionAttribute(declared, ClassUtils.getQualifiedMethodName(method, targetClass));
        attributesByCall.put(call, attribute);
        pendingAttribute = attribute;
        // The handler may join the transaction of an interceptor instead of beginning one.
        openTransactions.forEach(transaction -> transaction.handlerAttribute = attribute);
        return attribute;
    }

    void afterBegin(PlatformTransactionManager manager, TransactionStatus status, boolean succeeded) {
        // With a propagation such as SUPPORTS, the first transaction to begin is not the handler's.
        HandlerTransactionAttribute attribute =
                pendingAttribute != null && pendingAttribute.getName().equals(status.getTransactionName())
                        ? pendingAttribute
                        : null;
        pendingAttribute = null;
        if (succeeded) {
            OpenTransaction transaction = new OpenTransaction(manager, status);
            transaction.handlerAttribute = attribute;
            openTransactions.add(transaction);
        } else if (attribute != null) {
            attribute.markCallEnded();
        }
    }

    /** Throws if {@code execution} is the handler's transaction and the attempt fails. Spring then rolls it back. */
    void beforeCommit(TransactionExecution execution) {
        HandlerTransactionAttribute attribute = rollBackInnerTransactions(execution);
        if (attribute == null) {
            return;
        }
        if (transactionLeaked) {
            throw createLeakException();
        }
        Throwable abortCause = delivery instanceof AttemptStatus status ? status.getAbortCause() : null;
        if (attribute.rejectsCommit(abortCause)) {
            // Not a TransactionException, which Spring would attribute to the commit and follow with no rollback.
            throw new IllegalStateException(
                    "The handler's transaction was rolled back, because its attempt was aborted: " + abortCause);
        }
    }

    void beforeRollback(TransactionExecution execution) {
        rollBackInnerTransactions(execution);
    }

    void afterCompletion(TransactionExecution execution) {
        int index = findIndex(execution);
        HandlerTransactionAttribute attribute = index < 0 ? null : openTransactions.remove(index).handlerAttribute;
        if (attribute != null) {
            attribute.markCallEnded();
        }
    }

    /** If {@code execution} is the handler's transaction, rolls back those left open in it and returns its attribute. */
    private @Nullable HandlerTransactionAttribute rollBackInnerTransactions(TransactionExecution execution) {
        int index = findIndex(execution);
        HandlerTransactionAttribute attribute = index < 0 ? null : openTransactions.get(index).handlerAttribute;
        if (attribute != null) {
            rollBackFrom(index + 1);
            restoreResources(openTransactions.get(index));
        }
        return attribute;
    }

    private int findIndex(TransactionExecution execution) {
        int index = openTransactions.size() - 1;
        while (index >= 0 && !openTransactions.get(index).status.equals(execution)) {
            index--;
        }
        return index;
    }

    /** Rolls back the open transactions from {@code firstIndex}, innermost first. */
    private void rollBackFrom(int firstIndex) {
        while (openTransactions.size() > firstIndex) {
            OpenTransaction transaction = openTransactions.remove(openTransactions.size() - 1);
            // A failure in another listener can complete a transaction without a call of afterCompletion.
            if (transaction.status.isCompleted()) {
                continue;
            }
            transactionLeaked = true;
            try {
                restoreResources(transaction);
                transaction.manager.rollback(transaction.status);
            } catch (RuntimeException e) {
                log.warn("Failed to roll back a transaction that a handler left open", e);
            }
        }
    }

    /**
     * Binds the resources of {@code transaction} again if a scope that no listener observed, such as one with
     * NOT_SUPPORTED, has suspended it and is still open. Its manager could not release the connection otherwise.
     */
    private void restoreResources(OpenTransaction transaction) {
        if (TransactionSynchronizationManager.getResourceMap()
                .entrySet()
                .containsAll(transaction.resources.entrySet())) {
            return;
        }
        transactionLeaked = true;
        UntrackedTransactions.rollBackExcept(transaction.resources);
        transaction.resources.forEach((key, resource) -> {
            TransactionSynchronizationManager.unbindResourceIfPossible(key);
            TransactionSynchronizationManager.bindResource(key, resource);
        });
        if (transaction.status instanceof DefaultTransactionStatus status && status.isNewSynchronization()) {
            TransactionSynchronizationManager.initSynchronization();
        }
    }

    static IllegalStateException createLeakException() {
        return new IllegalStateException("The handler began a transaction and did not commit or roll it back, so it was"
                + " rolled back. Use @Transactional or a TransactionTemplate.");
    }
}
