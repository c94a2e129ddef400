package io.delayqueue.internal.store;

/**
 * What a stored entry is delivered as, and the storage rules that depend on it. All kinds share the same queue, leases
 * and settlements; {@link MessageKey#getKind()} derives the kind from the key.
 */
public enum DeliveryKind {

    /** A message that is passed to the handler's {@code execute} method. */
    MESSAGE(
            /* attemptIncrement= */ 1,
            /* requiredPermits= */ 1,
            /* appliesMessageOptions= */ true,
            /* includedInStatistics= */ true),

    /**
     * A copy of a dead letter that is passed to the handler's {@code onDead} method. It keeps the number of the attempt
     * in which the message was dead-lettered.
     */
    DEAD_LETTER_CALLBACK(
            /* attemptIncrement= */ 0,
            /* requiredPermits= */ 0,
            /* appliesMessageOptions= */ false,
            /* includedInStatistics= */ false);

    private final int attemptIncrement;
    private final int requiredPermits;
    private final boolean appliesMessageOptions;
    private final boolean includedInStatistics;

    DeliveryKind(
            int attemptIncrement, int requiredPermits, boolean appliesMessageOptions, boolean includedInStatistics) {
        this.attemptIncrement = attemptIncrement;
        this.requiredPermits = requiredPermits;
        this.appliesMessageOptions = appliesMessageOptions;
        this.includedInStatistics = includedInStatistics;
    }

    /** Returns what one delivery adds to {@link AttemptHistory#attemptCount()}: 0 or 1. */
    public int getAttemptIncrement() {
        return attemptIncrement;
    }

    /** Returns the number of rate limit permits that a claim consumes: 0 or 1. */
    public int getRequiredPermits() {
        return requiredPermits;
    }

    /** Returns whether the message's group and expiry, and the queue's default expiry, apply. */
    public boolean appliesMessageOptions() {
        return appliesMessageOptions;
    }

    /** Returns whether a settlement is recorded in the queue's history and in its done and failed totals. */
    public boolean isIncludedInStatistics() {
        return includedInStatistics;
    }
}
