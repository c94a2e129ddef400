package io.delayqueue.internal.spring.transaction;

import org.jspecify.annotations.Nullable;

/** Provides access to transactions that were begun outside Spring's transaction management. */
@FunctionalInterface
public interface ExternalTransactionProvider {

    /** Returns the resource holder of the current thread's transaction, or null if there is no transaction. */
    @Nullable
    DelayQueueResourceHolder getCurrentResourceHolder();
}
