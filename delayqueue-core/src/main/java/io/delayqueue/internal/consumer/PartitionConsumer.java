package io.delayqueue.internal.consumer;

import io.delayqueue.internal.consumer.execution.ConsumerContext;
import io.delayqueue.internal.consumer.execution.DeliveryAttempt;
import io.delayqueue.internal.consumer.execution.Lease;
import io.delayqueue.internal.consumer.execution.PendingSettlement;
import io.delayqueue.internal.store.ClaimRequest;
import io.delayqueue.internal.store.ConsumerReport;
import io.delayqueue.internal.store.IdempotencyToken;
import io.delayqueue.internal.store.Partition;
import io.delayqueue.internal.store.SettleAndClaimResult;
import io.delayqueue.internal.store.Settlement;
import io.delayqueue.internal.store.StoreException;
import io.delayqueue.internal.support.retry.Futures;
import io.delayqueue.internal.support.retry.ThrottledFailureLogger;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Settles and claims messages on one partition, with at most one request in flight. A failed request is retried with
 * the same idempotency token until it succeeds, so no claimed message is lost. Accessed only by the event loop, except
 * where noted.
 */
final class PartitionConsumer implements AutoCloseable {

    /**
     * How long a request reserves claim capacity. After that, other partitions may use the capacity of a slow shard.
     */
    private static final long RESERVATION_TIMEOUT_NANOS = TimeUnit.MILLISECONDS.toNanos(20);

    /** When a request is sent a second time. Redisson detects a closed connection only at the request's timeout. */
    private static final long HEDGE_DELAY_NANOS = TimeUnit.MILLISECONDS.toNanos(1200);

    final LeaseRenewer leaseRenewer;

    private final ConsumerContext context;
    private final Partition partition;
    private final int partitionIndex;
    private final boolean multiPartition;
    private final ClaimRequest baseClaimRequest;
    private final PollSchedule pollSchedule;
    private final ThrottledFailureLogger failureLogger;
    private final RecoveryTask recoveryTask;
    private final CleanupTask cleanupTask;

    private final ArrayDeque<PendingSettlement> unsentSettlements = new ArrayDeque<>();
    private IdempotencyToken token = IdempotencyToken.forNewClient();
    private List<PendingSettlement> inFlightSettlements = List.of();
    private @Nullable PendingRequest<SettleAndClaimResult> inFlightRequest;
    private int requestedCount;
    /** How many messages the last reply left waiting for their batch. */
    private int deferredCount;
    /** Positive while the request in flight claims that many messages of a batch that spans partitions. */
    private int batchPartSize;
    /** Null unless the last request failed. */
    private StoreException.@Nullable Kind lastFailureKind;

    /** Not null while the request in flight is a {@link Partition#claimIfDue}. */
    private PollSchedule.@Nullable Timestamp estimatedStoreTime;

    private boolean hedged;
    private boolean moreMessagesDue;
    /** Alternates after each claim, so that neither grouped nor ungrouped messages starve. */
    private boolean claimGroupsFirst;

    /**
     * The store's reply: {@code result} has one entry per sent settlement, and {@code claimedAttempts} have new
     * leases.
     */
    record SettleAndClaimReply(
            List<PendingSettlement> sentSettlements,
            SettleAndClaimResult result,
            List<DeliveryAttempt> claimedAttempts) {}

    PartitionConsumer(
            ConsumerContext context, Partition partition, int partitionIndex, int partitionCount, long nowNanos) {
        this.context = context;
        this.partition = partition;
        this.partitionIndex = partitionIndex;
        this.multiPartition = partitionCount > 1;
        this.baseClaimRequest = context.registration().createClaimRequest(partitionIndex, partitionCount);
        String partitionName = "queue '" + context.registration().getQueueCode() + "'"
                + (multiPartition ? ", partition " + partitionIndex + "," : "");
        this.failureLogger = new ThrottledFailureLogger("The consumer of " + partitionName);
        this.leaseRenewer = new LeaseRenewer(partition, baseClaimRequest.leaseDuration(), nowNanos);
        this.cleanupTask = new CleanupTask(partition, context.registration().settings(), nowNanos);
        cleanupTask.applyHistoryLimits();
        this.pollSchedule = new PollSchedule(baseClaimRequest.batchOptions(), nowNanos);
        this.recoveryTask = new RecoveryTask(context, partition, partitionName, pollSchedule, nowNanos);
    }

    /** Queues a settlement for the next request. */
    void enqueueSettlement(PendingSettlement settlement) {
        unsentSettlements.add(settlement);
    }

    /** Discards the queued settlements, and returns the attempts whose settlements are already in flight. */
    List<DeliveryAttempt> clearUnsentSettlements() {
        unsentSettlements.clear();
        return inFlightSettlements.stream().map(PendingSettlement::attempt).toList();
    }

    /** Returns the reply to the last request, or null if it is still in flight or has failed. */
    @Nullable
    SettleAndClaimReply pollReply(long nowNanos) {
        PendingRequest<SettleAndClaimResult> completedRequest = inFlightRequest;
        if (completedRequest == null || !completedRequest.isDone()) {
            return null;
        }
        inFlightRequest = null;
        batchPartSize = 0;
        try {
            return handleResult(completedRequest.getResult(), completedRequest.sentAtNanos(), nowNanos);
        } catch (CompletionException e) {
            lastFailureKind = StoreException.of(e).getKind();
            moreMessagesDue = false;
            pollSchedule.setPollTime(
                    nowNanos + (isRepartitioned() ? PollSchedule.MAX_INTERVAL_NANOS : failureLogger.recordFailure(e)));
            return null;
        }
    }

    private SettleAndClaimReply handleResult(SettleAndClaimResult result, long sentAtNanos, long nowNanos) {
        // If an allocation below fails, the request is retried with the same token and the store repeats its reply.
        lastFailureKind = StoreException.Kind.TRANSIENT;
        List<Lease> leases = new ArrayList<>(1);
        List<DeliveryAttempt> claimedAttempts = new ArrayList<>(result.claims().size());
        for (SettleAndClaimResult leaseResult : result.splitByLease()) {
            Lease lease = new Lease(
                    partitionIndex,
                    leaseResult,
                    sentAtNanos,
                    nowNanos,
                    sentAtNanos + baseClaimRequest.leaseDuration().toNanos(),
                    context.ticker());
            leases.add(lease);
            claimedAttempts.addAll(lease.getAttempts());
        }
        SettleAndClaimReply reply = new SettleAndClaimReply(inFlightSettlements, result, claimedAttempts);
        token = token.next();
        lastFailureKind = null;
        inFlightSettlements = List.of();
        for (int i = 0; i < leases.size(); i++) {
            leaseRenewer.addLease(leases.get(i));
        }
        claimGroupsFirst ^= !leases.isEmpty();
        failureLogger.recordSuccess();
        moreMessagesDue = result.waitMicros() == 0;
        deferredCount = result.deferredCount();
        pollSchedule.onReply(result, estimatedStoreTime, nowNanos);
        return reply;
    }

    /** Returns whether no request is in flight, and the poll time has come or a wake-up or a settlement is pending. */
    boolean isReadyToClaim(long nowNanos) {
        return inFlightRequest == null
                && (pollSchedule.getRemainingNanos(recoveryTask.isIdle(), nowNanos) <= 0
                        || (lastFailureKind == null && !unsentSettlements.isEmpty()));
    }

    /** Returns the number of messages that the request in flight may claim, or 0 once its reservation has timed out. */
    int getReservedCapacity(long nowNanos) {
        return inFlightRequest != null
                        && lastFailureKind == null
                        && nowNanos - inFlightRequest.sentAtNanos() < RESERVATION_TIMEOUT_NANOS
                ? requestedCount
                : 0;
    }

    /** Sends queued settlements and claims up to {@code capacity} messages or batches, if ready. Returns the reserved capacity. */
    int settleAndClaim(int capacity, int groupPrefetchCount, long nowNanos) {
        if (!isReadyToClaim(nowNanos) || (capacity == 0 && lastFailureKind == null && unsentSettlements.isEmpty())) {
            return 0;
        }
        if (inFlightSettlements.isEmpty() && lastFailureKind == null) {
            inFlightSettlements = Partition.BATCH_SPLITTER.pollBatch(
                    unsentSettlements,
                    pendingSettlement -> pendingSettlement.settlement().estimateSizeBytes());
        }
        // Claims nothing while settlements remain queued, or the claim would overtake messages that are being requeued.
        requestedCount = unsentSettlements.isEmpty() ? Math.min(capacity, ClaimRequest.MAX_LIMIT) : 0;
        PollSchedule.Timestamp estimate = pollSchedule.onRequestSent(nowNanos);
        // The idle consumers of all instances poll when a message is due, and all but one find nothing.
        estimatedStoreTime =
                recoveryTask.isIdle() && leaseRenewer.isEmpty() && inFlightSettlements.isEmpty() ? estimate : null;
        deferredCount = 0;
        List<Settlement> settlements = new ArrayList<>(inFlightSettlements.size());
        for (PendingSettlement pendingSettlement : inFlightSettlements) {
            settlements.add(pendingSettlement.settlement());
        }
        ClaimRequest claimRequest = (batchPartSize > 0 ? baseClaimRequest.toBatchPart(batchPartSize) : baseClaimRequest)
                .withLimit(requestedCount)
                .withGroupOptions(baseClaimRequest
                        .groupOptions()
                        .withMaxClaimsPerGroup(groupPrefetchCount)
                        .withClaimGroupsFirst(claimGroupsFirst));
        IdempotencyToken currentToken = token;
        hedged = false;
        Supplier<CompletableFuture<SettleAndClaimResult>> operation =
                () -> partition.settleAndClaim(currentToken, settlements, claimRequest);
        inFlightRequest = estimate == null || estimatedStoreTime == null
                ? PendingRequest.send(operation, nowNanos, context.wakeup())
                : PendingRequest.send(
                                () -> partition.claimIfDue(currentToken, claimRequest, estimate.storeMicros()),
                                nowNanos,
                                context.wakeup())
                        .withOperation(operation);
        return getReservedCapacity(nowNanos);
    }

    /** Claims {@code partSize} of the {@link #getDeferredCount deferred} messages now, as part of one batch. */
    void claimBatchPart(int partSize, long nowNanos) {
        batchPartSize = partSize;
        pollSchedule.setPollTime(nowNanos);
        settleAndClaim(1, 1, nowNanos);
    }

    /** Returns how many messages wait for their batch to fill, or 0 while a request is in flight or has failed. */
    int getDeferredCount() {
        return deferredCount;
    }

    /** Returns whether a {@link #claimBatchPart} request is in flight, and its reservation has not timed out. */
    boolean isBatchPartExpected(long nowNanos) {
        return batchPartSize > 0 && getReservedCapacity(nowNanos) > 0;
    }

    /**
     * Runs lease renewal, recovery, cleanup and hedging if due. Returns the nanoseconds until the next call is needed.
     */
    long runMaintenance(boolean claiming, long nowNanos) {
        long waitNanos = leaseRenewer.renewIfDue(nowNanos);
        // After an outage this consumer's leases may have expired. Recovery would requeue their messages, so it
        // waits until they are settled or renewed.
        if (claiming && lastFailureKind == null && !leaseRenewer.isRenewalOverdue()) {
            waitNanos = Math.min(waitNanos, recoveryTask.runIfDue(nowNanos));
            cleanupTask.runIfDue(nowNanos);
        }
        if (inFlightRequest != null) {
            if (!hedged && nowNanos - inFlightRequest.sentAtNanos() > HEDGE_DELAY_NANOS) {
                hedged = true;
                if (estimatedStoreTime == null) {
                    inFlightRequest.sendHedgedRequest();
                } else {
                    // The first reply is ignored, since it would not repeat the claims of the second request.
                    estimatedStoreTime = null;
                    inFlightRequest = PendingRequest.send(
                            inFlightRequest.operation(), inFlightRequest.sentAtNanos(), context.wakeup());
                }
            }
            return multiPartition && getReservedCapacity(nowNanos) > 0
                    ? Math.min(waitNanos, inFlightRequest.sentAtNanos() + RESERVATION_TIMEOUT_NANOS - nowNanos)
                    : waitNanos;
        }
        // If the poll time has passed, the claim waits only for worker capacity. A finishing worker wakes the event
        // loop, so no timer is needed.
        long pollDelayNanos = pollSchedule.getRemainingNanos(recoveryTask.isIdle(), nowNanos);
        return pollDelayNanos > 0 ? Math.min(waitNanos, pollDelayNanos) : waitNanos;
    }

    /** Sends a report without retrying on failure, since the next report replaces it. */
    void sendReport(ConsumerReport report) {
        Futures.callCatchingExceptions(() -> partition.saveConsumerReport(report));
    }

    boolean hasRequestInFlight() {
        return inFlightRequest != null;
    }

    /** Returns whether the last reply indicated that another message can be claimed immediately. */
    boolean hasMoreDueMessages() {
        return moreMessagesDue;
    }

    /** Returns whether claimed messages are unsettled although the last request succeeded. */
    boolean hasUnsettledClaims() {
        return lastFailureKind == null && !leaseRenewer.isEmpty();
    }

    boolean isRepartitioned() {
        return lastFailureKind == StoreException.Kind.REPARTITIONED;
    }

    /**
     * Returns whether no lease is held or expected. A lease that a failed request may have created is left to expire.
     */
    boolean isDrained() {
        return leaseRenewer.isEmpty() && (inFlightRequest == null || lastFailureKind != null);
    }

    /** Returns whether retrying cannot succeed, for example because the Redis client has been shut down. */
    boolean hasPermanentFailure() {
        return lastFailureKind != null && lastFailureKind != StoreException.Kind.TRANSIENT;
    }

    /** Returns the error of a store request that is currently failing, or null. Thread-safe. */
    @Nullable
    String getOutageMessage() {
        String requestOutage = failureLogger.getLastError();
        return requestOutage != null ? requestOutage : recoveryTask.getOutageMessage();
    }

    @Override
    public void close() {
        recoveryTask.close();
    }
}
