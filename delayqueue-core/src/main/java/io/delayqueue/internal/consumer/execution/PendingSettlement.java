package io.delayqueue.internal.consumer.execution;

import io.delayqueue.internal.store.Settlement;

/**
 * A settlement that the store has not confirmed yet.
 *
 * @param settlement the attempt's final settlement, or a {@code START_POISON_CHECK} settlement that precedes its start
 * @param deferralCount how often the store has deferred it
 */
public record PendingSettlement(DeliveryAttempt attempt, Settlement settlement, int deferralCount) {

    public PendingSettlement(DeliveryAttempt attempt, Settlement settlement) {
        this(attempt, settlement, 0);
    }

    /** Returns a copy that has been deferred once more. */
    public PendingSettlement withNextDeferral() {
        return new PendingSettlement(attempt, settlement, deferralCount + 1);
    }

    /** Returns a copy that the store does not defer; see {@link DeliveryAttempt#forceSettlement}. */
    public PendingSettlement force() {
        return new PendingSettlement(attempt, attempt.forceSettlement(), deferralCount);
    }
}
