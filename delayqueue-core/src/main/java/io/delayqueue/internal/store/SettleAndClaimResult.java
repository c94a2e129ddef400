package io.delayqueue.internal.store;

import io.delayqueue.internal.store.Settlement.SettlementResult;
import java.util.ArrayList;
import java.util.List;
import lombok.With;

/**
 * The result of {@link Partition#settleAndClaim}.
 *
 * @param settlementResults a result for each settlement, in the same order
 * @param claims the claimed messages; those of one lease are consecutive
 * @param missingIds due ids that were dropped because their record had been deleted
 * @param missingAcknowledgedCount the number of acknowledged messages whose record had been deleted
 * @param nowMicros the store's current time, in epoch microseconds
 * @param waitMicros the time until another message can be claimed; -1 if none is waiting or the queue is paused
 * @param deferredCount the number of messages that the claim could have taken, but left to wait for their batch to fill
 */
public record SettleAndClaimResult(
        List<SettlementResult> settlementResults,
        @With List<ClaimedMessage> claims,
        List<String> missingIds,
        int missingAcknowledgedCount,
        long nowMicros,
        long waitMicros,
        int deferredCount) {

    /** Returns a copy for each new lease, with only the claims of that lease. A claim for batches may have several. */
    public List<SettleAndClaimResult> splitByLease() {
        List<SettleAndClaimResult> results = new ArrayList<>(1);
        int startIndex = 0;
        for (int index = 1; index <= claims.size(); index++) {
            if (index == claims.size()
                    || !claims.get(index)
                            .leaseId()
                            .equals(claims.get(startIndex).leaseId())) {
                results.add(withClaims(claims.subList(startIndex, index)));
                startIndex = index;
            }
        }
        return results;
    }
}
