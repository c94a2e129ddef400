package io.delayqueue.test.memory;

import io.delayqueue.internal.store.BatchClaimOptions;
import io.delayqueue.internal.store.ClaimRequest;
import io.delayqueue.internal.store.GroupClaimOptions;
import java.util.function.ObjIntConsumer;
import lombok.RequiredArgsConstructor;

/** Claims due messages for a batch handler. It mirrors {@code include/claim-batches.lua}. */
@RequiredArgsConstructor
final class BatchClaimer {

    final PermitLog permitLog = new PermitLog();

    private final MessageTable messageTable;
    private final GroupScheduler groupScheduler;
    private final VirtualClock clock;
    private double batchRecheckMillis;
    private int deferredCount;
    private long batchWaitMillis;
    private long lastDeferredAtMillis;

    /**
     * Returns the number of permits used.
     *
     * @param leaseClaimer fills a selection, and stores it as the request's lease with the given index
     */
    int claimBatches(
            ClaimRequest request,
            BatchClaimOptions options,
            long accumulatedPermits,
            double firstPermitMillis,
            ObjIntConsumer<ClaimSelection> leaseClaimer) {
        double periodMillis = options.permitsPerPeriod() * request.rateLimit().intervalMillis();
        int periodPermits = options.permitsPerPeriod() == 0
                ? Integer.MAX_VALUE
                : options.permitsPerPeriod() - permitLog.countUsedPermits(periodMillis, clock.millis());
        long permits = Math.min(accumulatedPermits, periodPermits);
        int messageLimit = request.limit() * options.size();
        if (!options.maxWait().isZero() && permits >= 1) {
            BatchWaitPolicy.Decision decision = new BatchWaitPolicy(messageTable, groupScheduler, clock)
                    .checkWait(request, options, Math.min(options.size(), periodPermits), permits, firstPermitMillis);
            batchRecheckMillis = decision.recheckMillis();
            deferredCount = decision.deferredCount();
            if (decision.readyCount() == 0) {
                batchWaitMillis = options.maxWait().toMillis();
                lastDeferredAtMillis = clock.millis();
            }
            messageLimit = (int) Math.min(messageLimit, decision.readyCount());
        }
        BatchPlan plan =
                new BatchPlan(options, request.limit(), limitGroupClaims(request.groupOptions(), messageLimit));
        int usedPermits = 0;
        boolean anyClaimed = false;
        for (int leaseIndex = 0; messageLimit > 0; leaseIndex++) {
            ClaimSelection selection = new ClaimSelection(messageLimit, permits - usedPermits, plan);
            leaseClaimer.accept(selection, leaseIndex);
            anyClaimed |= !selection.messages.isEmpty();
            usedPermits += selection.usedPermits;
            messageLimit = selection.messages.size() < ClaimRequest.MAX_LIMIT ? 0 : selection.remainingCapacity;
            plan.disallowNewBatches();
        }
        if (options.permitsPerPeriod() > 0 && usedPermits > 0) {
            permitLog.addPermits(usedPermits, request.rateLimit().intervalMillis(), periodMillis, clock.millis());
        } else if (periodPermits < 1 && !anyClaimed) {
            batchRecheckMillis = permitLog.getNextExpiryMillis(periodMillis);
        }
        return usedPermits;
    }

    /** A group's later messages join later batches, so they get only the capacity that the first batches cannot use. */
    private GroupClaimOptions limitGroupClaims(GroupClaimOptions options, int messageLimit) {
        long dueCount = groupScheduler.countDuePolls()
                + messageTable.getUngroupedMessages().stream()
                        .takeWhile(message -> message.dueMillis() <= clock.millis())
                        .limit(ClaimRequest.MAX_LIMIT)
                        .count();
        long equalShare = Math.min(messageLimit, ClaimRequest.MAX_LIMIT) / Math.max(1, dueCount);
        return options.withMaxClaimsPerGroup((int) Math.max(1, Math.min(options.maxClaimsPerGroup(), equalShare)));
    }

    void clearBatchRecheck() {
        batchRecheckMillis = 0;
        deferredCount = 0;
    }

    /** Returns how many messages the last claim left waiting for their batch. */
    int getDeferredCount() {
        return deferredCount;
    }

    /** Returns the {@code batch-wait} of a recent claim that left messages waiting, or 0. It is not part of the lag. */
    long getRecentBatchWaitMillis() {
        return clock.millis() <= lastDeferredAtMillis + batchWaitMillis + 15_000 ? batchWaitMillis : 0;
    }

    /** Returns when the messages that the last claim left waiting for their batch must be checked again, or 0. */
    double getBatchRecheckMillis() {
        return batchRecheckMillis;
    }
}
