package io.delayqueue.internal.engine;

import io.delayqueue.internal.store.TransactionLogRegistry;

/** Base class of {@code DelayQueueEngine} that exposes its {@link Engine} only through {@link Engine#unwrap}. */
public abstract class EngineHandle {

    final Engine engine;
    final TransactionLogRegistry transactionLogs;

    /** Wraps {@code engine} and its transaction logs. */
    protected EngineHandle(Engine engine, TransactionLogRegistry transactionLogs) {
        this.transactionLogs = transactionLogs;
        this.engine = engine;
    }
}
