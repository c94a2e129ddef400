package io.delayqueue.internal.spring.transaction;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.transaction.TransactionExecution;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/**
 * The current thread's stack of transactions whose manager has synchronization disabled, as JmsTransactionManager has
 * by default. Spring calls only the execution listener for them. A synchronized transaction that begins inside one is
 * also pushed, so that calls from its completion callbacks do not join the enclosing transaction.
 */
final class UnsynchronizedTransactions {

    private static final ThreadLocal<@Nullable Deque<Entry>> STACK = new ThreadLocal<>();

    private UnsynchronizedTransactions() {}

    /** {@code resources} are those that were bound to the thread when the transaction had begun. */
    private record Entry(
            TransactionExecution execution,
            DelayQueueTransactionSynchronization synchronization,
            Map<Object, Object> resources) {

        /** Spring reports a suspension to no listener, but the manager unbinds its resources. */
        @SuppressWarnings("ReferenceEquality")
        boolean isSuspended() {
            Map<Object, Object> boundResources = TransactionSynchronizationManager.getResourceMap();
            return resources.entrySet().stream()
                    .anyMatch(resource -> boundResources.get(resource.getKey()) != resource.getValue());
        }
    }

    static boolean isEmpty() {
        return STACK.get() == null;
    }

    static void push(TransactionExecution execution, DelayQueueTransactionSynchronization synchronization) {
        Deque<Entry> stack = STACK.get();
        if (stack == null) {
            stack = new ArrayDeque<>();
            STACK.set(stack);
        }
        stack.push(
                new Entry(execution, synchronization, Map.copyOf(TransactionSynchronizationManager.getResourceMap())));
    }

    /** Returns the synchronization of the innermost transaction that is neither completed nor suspended. */
    static @Nullable DelayQueueTransactionSynchronization getCurrent() {
        Deque<Entry> stack = STACK.get();
        if (stack != null) {
            for (Entry entry : stack) {
                if (!entry.execution().isCompleted() && !entry.isSuspended()) {
                    return entry.synchronization();
                }
            }
        }
        return null;
    }

    /** Returns the synchronization of {@code execution}, or null if it is not on the stack. */
    static @Nullable DelayQueueTransactionSynchronization find(TransactionExecution execution) {
        Deque<Entry> stack = STACK.get();
        if (stack != null) {
            for (Entry entry : stack) {
                if (entry.execution().equals(execution)) {
                    return entry.synchronization();
                }
            }
        }
        return null;
    }

    /** Also removes completed transactions: Spring calls no listener if beforeCommit throws TransactionException. */
    static void remove(TransactionExecution execution) {
        Deque<Entry> stack = STACK.get();
        if (stack != null) {
            stack.removeIf(entry ->
                    entry.execution().equals(execution) || entry.execution().isCompleted());
            if (stack.isEmpty()) {
                STACK.remove();
            }
        }
    }
}
