package io.delayqueue.internal.consumer;

import io.delayqueue.ConsumerStatus;
import io.delayqueue.QueueSettings;
import io.delayqueue.internal.consumer.execution.BatchAssembler;
import io.delayqueue.internal.consumer.execution.ConsumerContext;
import io.delayqueue.internal.consumer.execution.DeliveryAttempt;
import io.delayqueue.internal.consumer.execution.GroupSequencer;
import io.delayqueue.internal.consumer.execution.HandlerRegistration;
import io.delayqueue.internal.consumer.execution.HandlerWatchdog;
import io.delayqueue.internal.consumer.execution.PendingSettlement;
import io.delayqueue.internal.consumer.execution.PoisonMessageDetector;
import io.delayqueue.internal.consumer.execution.WorkerPool;
import io.delayqueue.internal.consumer.execution.WorkerTask;
import io.delayqueue.internal.store.Settlement;
import io.delayqueue.internal.store.Settlement.Disposition;
import io.delayqueue.internal.store.Settlement.SettlementResult;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;

/**
 * Consumes one queue. Each {@link #runStep} reads the store's replies, hands claimed messages to the workers, collects
 * their results and sends the next requests. A {@link DeliveryAttempt} takes this path:
 *
 * <pre>
 * claim ─▶ GroupSequencer ─┬─▶ BatchAssembler ────────┬─▶ WorkerPool ─┬─▶ settlement ─▶ confirmation
 *                          ├─▶ PoisonMessageDetector ─┘               │
 *                          └─▶ expired, skipped or requeued ──────────┘
 * </pre>
 *
 * <p>It runs on an event loop thread, never blocks, and runs no handler, interceptor or listener, so leases are renewed
 * and timeouts enforced even if those hang. It does call the {@code DelayQueueMeter}, which must not block.
 */
final class QueueConsumer {

    private static final long NANOS_PER_SECOND = TimeUnit.SECONDS.toNanos(1);
    private static final Duration WORKER_KEEP_ALIVE = Duration.ofSeconds(10);

    private final ConsumerContext context;
    private final PartitionBalancer partitionBalancer;
    private final BatchAssembler batchAssembler;
    private final PoisonMessageDetector poisonDetector;
    private final WorkerPool workerPool;
    private final HandlerWatchdog watchdog;
    private final PrefetchController prefetchController;
    private final ConsumerStatusReporter statusReporter;
    private final InFlightBytesLimiter.ConsumerUsage bytesUsage;
    private final DeferredSettlements deferredSettlements = new DeferredSettlements();
    private final ArrayDeque<ConfirmedSettlement> unreportedSettlements = new ArrayDeque<>(0);
    /** Whether the claims of the next reply are requeued, because they would overtake requeued messages. */
    private boolean requeueNextClaims;

    private record ConfirmedSettlement(DeliveryAttempt attempt, SettlementResult result) {}

    /** The operating mode of a step, chosen by the {@link ConsumerContainer}. */
    enum Phase {
        CLAIMING,
        /** Claiming is paused because event listeners have fallen behind. */
        BACKPRESSURED,
        /** Shutdown: nothing is claimed, and unstarted messages are requeued. */
        STOPPING,
        /** Like STOPPING, and running handlers are interrupted. */
        INTERRUPTING;

        boolean isStopping() {
            return this == STOPPING || this == INTERRUPTING;
        }
    }

    QueueConsumer(ConsumerContext context, EngineContext engineContext) {
        HandlerRegistration registration = context.registration();
        QueueSettings settings = registration.settings();
        long nowNanos = context.ticker().nanoTime();
        this.context = context;
        partitionBalancer = new PartitionBalancer(context, engineContext.store(), nowNanos);
        batchAssembler = new BatchAssembler(context);
        poisonDetector = new PoisonMessageDetector(settings, context.dispositionPolicy(), nowNanos);
        workerPool = new WorkerPool(
                registration.getQueueCode(),
                settings.concurrency(),
                WORKER_KEEP_ALIVE,
                engineContext.workerThreadFactory(),
                context.wakeup());
        watchdog = new HandlerWatchdog(context, workerPool, nowNanos);
        prefetchController = new PrefetchController(settings, batchAssembler::getMeanBatchSize);
        statusReporter = new ConsumerStatusReporter(
                context, partitionBalancer, workerPool, watchdog, engineContext.jobStatuses(), nowNanos);
        bytesUsage = engineContext.bytesLimiter().createConsumerUsage();
    }

    /** Runs one iteration. Returns the nanoseconds until the next is needed, unless a wake-up comes first. */
    long runStep(Phase phase, long nowNanos) {
        if (workerPool.getAndClearWorkerCrashed()) {
            recoverFromInternalError();
        }
        for (PartitionConsumer partition : partitionBalancer.getConsumers()) {
            PartitionConsumer.SettleAndClaimReply reply = partition.pollReply(nowNanos);
            if (reply != null) {
                handleReply(reply, nowNanos);
            }
        }
        long waitNanos = partitionBalancer.ensureOpen(nowNanos);
        bytesUsage.setBytes(partitionBalancer.getUnacknowledgedBytes());
        boolean claiming = phase == Phase.CLAIMING && bytesUsage.allowsClaim();
        for (PendingSettlement deferredSettlement : deferredSettlements.drainDue(phase, nowNanos)) {
            partitionBalancer.enqueueSettlement(deferredSettlement);
        }
        requeueUnstarted(phase, nowNanos);
        for (PendingSettlement poisonCheckSettlement : poisonDetector.startPoisonChecks()) {
            partitionBalancer.enqueueSettlement(poisonCheckSettlement);
        }
        if (!partitionBalancer.isBatchPartExpected(nowNanos)) {
            workerPool.submit(batchAssembler.drainTasks(), nowNanos);
        }
        watchdog.checkIfDue(phase == Phase.INTERRUPTING, nowNanos);
        // Workers wake the event loop only when the list of ended attempts was empty. Draining it only when a request
        // can be sent therefore avoids a wake-up per attempt.
        if (partitionBalancer.anyMatch(partition -> !partition.hasRequestInFlight())) {
            settle(workerPool.drainEndedAttempts());
        }
        int workerLoad = workerPool.getLoad() + poisonDetector.countUnstartedChecks();
        int capacity = claiming ? prefetchController.computeClaimLimit(workerLoad, bytesUsage.getBytes()) : 0;
        waitNanos = Math.min(
                waitNanos,
                partitionBalancer.settleAndClaim(
                        capacity, prefetchController.computeGroupPrefetchCount(), phase == Phase.CLAIMING, nowNanos));
        // The next request does not depend on these two, so they overlap with its execution instead of delaying it.
        reportConfirmedSettlements();
        workerPool.ensureWorkerThreads();
        statusReporter.onStep(
                phase == Phase.BACKPRESSURED, poisonDetector.hasWaitingCandidates(), workerLoad, nowNanos);
        waitNanos = Math.min(waitNanos, workerPool.getRemainingQueueTimeoutNanos(nowNanos));
        waitNanos = Math.min(waitNanos, poisonDetector.getRemainingWaitNanos(nowNanos));
        waitNanos = Math.min(waitNanos, deferredSettlements.getRemainingNanos(nowNanos));
        return Math.max(
                0,
                Math.min(
                        waitNanos,
                        workerLoad > 0 || !claiming ? watchdog.getRemainingNanos(nowNanos) : NANOS_PER_SECOND));
    }

    private void handleReply(PartitionConsumer.SettleAndClaimReply reply, long nowNanos) {
        if (requeueNextClaims) {
            requeueNextClaims = false;
            reply.claimedAttempts().forEach(DeliveryAttempt::requeue);
            settle(reply.claimedAttempts());
        } else {
            List<DeliveryAttempt> remainingAttempts =
                    watchdog.requeueConflictingClaims(reply.claimedAttempts(), nowNanos);
            dispatchClaims(remainingAttempts, nowNanos);
            if (remainingAttempts.size() < reply.claimedAttempts().size()) {
                settle(reply.claimedAttempts());
            }
        }
        handleSettlementResults(reply, nowNanos);
        context.eventReporter().onSettleAndClaimResult(reply.result());
    }

    private void dispatchClaims(List<DeliveryAttempt> claimedAttempts, long nowNanos) {
        for (List<DeliveryAttempt> sequence : GroupSequencer.splitIntoSequences(
                claimedAttempts, context.registration().settings())) {
            List<DeliveryAttempt> admittedAttempts =
                    GroupSequencer.admitSequence(sequence, context.dispositionPolicy(), nowNanos);
            boolean poisonCandidate =
                    !admittedAttempts.isEmpty() && PoisonMessageDetector.isPoisonCandidate(admittedAttempts.get(0));
            if (poisonCandidate) {
                poisonDetector.addCandidate(admittedAttempts.get(0), nowNanos);
            } else if (!admittedAttempts.isEmpty()) {
                batchAssembler.addSequence(admittedAttempts);
            }
            if (poisonCandidate || admittedAttempts.size() < sequence.size()) {
                settle(sequence);
            }
        }
    }

    private void handleSettlementResults(PartitionConsumer.SettleAndClaimReply reply, long nowNanos) {
        for (int i = 0; i < reply.sentSettlements().size(); i++) {
            DeliveryAttempt attempt = reply.sentSettlements().get(i).attempt();
            SettlementResult result = reply.result().settlementResults().get(i);
            if (result == SettlementResult.DEFERRED) {
                deferredSettlements.add(reply.sentSettlements().get(i), nowNanos);
            } else if (reply.sentSettlements().get(i).settlement().disposition() != Disposition.START_POISON_CHECK) {
                onSettlementConfirmed(attempt, result, nowNanos);
            } else if (result == SettlementResult.APPLIED) {
                workerPool.submitWithPriority(new WorkerTask(context, List.of(List.of(attempt))), nowNanos);
            } else {
                // The START_POISON_CHECK settlement was not applied, so the store no longer holds this claim.
                attempt.requeue();
                onSettlementConfirmed(attempt, result, nowNanos);
            }
        }
    }

    private void requeueUnstarted(Phase phase, long nowNanos) {
        boolean stopping = phase.isStopping();
        settle(poisonDetector.requeueWaiting(stopping, nowNanos));
        if (stopping) {
            settle(workerPool.requeueAll());
            settle(batchAssembler.requeueAll());
        } else if (workerPool.getRemainingQueueTimeoutNanos(nowNanos) <= 0) {
            if (workerPool.hasTimedOutQueuedTask(nowNanos)) {
                settle(workerPool.requeueQueuedTasks());
                settle(batchAssembler.requeueAll());
                prefetchController.resetSamples();
                requeueNextClaims |= partitionBalancer.isClaimInFlight();
            }
            settle(workerPool.requeueTimedOutInvocations(nowNanos));
        }
    }

    /** Queues the settlements of the attempts that have ended, and ignores the others. */
    private void settle(List<DeliveryAttempt> attempts) {
        for (DeliveryAttempt attempt : attempts) {
            settle(attempt);
        }
    }

    private void settle(DeliveryAttempt attempt) {
        if (attempt.beginSettlement()) {
            if (attempt.wasExecuted()) {
                prefetchController.recordHandlerDuration(attempt.getDurationNanos());
            }
            Settlement settlement = attempt.getSettlement();
            prefetchController.recordSettlement(
                    settlement.disposition(), settlement.claim().group() != null);
            partitionBalancer.enqueueSettlement(new PendingSettlement(attempt, settlement));
        }
    }

    private void onSettlementConfirmed(DeliveryAttempt attempt, SettlementResult result, long nowNanos) {
        if (attempt.confirmSettlement()) {
            partitionBalancer.onSettled(attempt);
            poisonDetector.onSettled(attempt);
            statusReporter.onSettled(attempt, nowNanos);
            unreportedSettlements.add(new ConfirmedSettlement(attempt, result));
        }
    }

    private void reportConfirmedSettlements() {
        while (!unreportedSettlements.isEmpty()) {
            ConfirmedSettlement settlement = unreportedSettlements.remove();
            context.eventReporter().onSettled(settlement.attempt(), settlement.result());
        }
    }

    /**
     * Settles attempts that an internal error, such as an {@link OutOfMemoryError}, may have dropped from every queue.
     * The leases still list them, so each attempt that is neither running nor in flight is requeued or settled again.
     */
    void recoverFromInternalError() {
        workerPool.requeueAll();
        batchAssembler.requeueAll();
        poisonDetector.requeueWaiting(true, 0);
        deferredSettlements.clear();
        for (PartitionConsumer partition : partitionBalancer.getConsumers()) {
            Set<DeliveryAttempt> inFlightAttempts = new HashSet<>(partition.clearUnsentSettlements());
            for (DeliveryAttempt attempt : partition.leaseRenewer.getAttempts()) {
                if (!inFlightAttempts.contains(attempt)) {
                    attempt.resetForRecovery();
                    settle(attempt);
                }
            }
        }
    }

    /**
     * Returns whether shutdown can complete: each partition is drained or, with idle workers, has failed permanently.
     */
    boolean isDrained() {
        boolean idle = workerPool.getLoad() == 0;
        return !partitionBalancer.anyMatch(
                partition -> !partition.isDrained() && !(idle && partition.hasPermanentFailure()));
    }

    boolean hasBusyWorkers() {
        return workerPool.getBusyWorkerCount() > 0;
    }

    boolean hasUnsettledMessages() {
        return partitionBalancer.anyMatch(partition -> !partition.isDrained());
    }

    /** Returns the consumer's health. Thread-safe. */
    ConsumerStatus getStatus() {
        return statusReporter.getStatus();
    }

    void close() {
        workerPool.close();
        poisonDetector.close();
        bytesUsage.setBytes(0);
        partitionBalancer.close();
    }
}
