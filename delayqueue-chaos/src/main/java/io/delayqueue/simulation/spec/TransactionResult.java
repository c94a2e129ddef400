package io.delayqueue.simulation.spec;

/** How the caller ends a transaction. */
public enum TransactionResult {
    COMMITTED,
    ROLLED_BACK,
    /** The caller reports no outcome, so the held calls time out and are in doubt. */
    ABANDONED
}
