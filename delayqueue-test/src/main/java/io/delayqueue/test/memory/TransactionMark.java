package io.delayqueue.test.memory;

/** What a timed-out transaction did to a message, so that an outcome that arrives later can still be applied. */
record TransactionMark(Effect effect, String transactionId) {

    /** Keeps a message in doubt for a cause that no outcome resolves. */
    static final TransactionMark PERMANENT = new TransactionMark(Effect.CREATED, HeldChange.NO_TRANSACTION);

    enum Effect {
        CREATED,
        CANCELLED,
        REPLACED
    }
}
