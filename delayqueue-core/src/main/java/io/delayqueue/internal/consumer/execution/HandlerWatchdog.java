package io.delayqueue.internal.consumer.execution;

import io.delayqueue.QueueSettings;
import io.delayqueue.StuckHandler;
import io.delayqueue.internal.store.DeliveryKind;
import io.delayqueue.internal.store.MessageKey;
import io.delayqueue.internal.store.StuckHandlerReport;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;

/**
 * Monitors a consumer's running handlers: interrupts them, reports those that ignore the interrupt, and keeps a
 * redelivery from starting beside a handler whose lease is lost. Accessed only by the event loop, except where noted.
 */
public final class HandlerWatchdog {

    private static final long CHECK_INTERVAL_NANOS = TimeUnit.MILLISECONDS.toNanos(50);
    private static final Duration CONFLICT_REQUEUE_DELAY = Duration.ofSeconds(1);

    private final ConsumerContext context;
    private final QueueSettings settings;
    private final WorkerPool workerPool;
    private long nextCheckAtNanos;
    /** Whether the last check found a running handler whose lease had expired. */
    private boolean anyLeaseExpired;

    public HandlerWatchdog(ConsumerContext context, WorkerPool workerPool, long nowNanos) {
        this.context = context;
        this.settings = context.registration().settings();
        this.workerPool = workerPool;
        this.nextCheckAtNanos = nowNanos;
    }

    /** Interrupts the handlers that have timed out or lost their lease, or all of them if {@code shuttingDown}. */
    public void checkIfDue(boolean shuttingDown, long nowNanos) {
        if (nowNanos - nextCheckAtNanos < 0) {
            return;
        }
        nextCheckAtNanos = nowNanos + CHECK_INTERVAL_NANOS;
        anyLeaseExpired = false;
        for (InvocationMonitor invocation : workerPool.getRunningInvocations()) {
            invocation.interruptIfOverdue(settings.timeout(), nowNanos);
            anyLeaseExpired |= invocation.hasLostLease();
            if (shuttingDown) {
                invocation.interruptForShutdown(nowNanos);
            }
        }
    }

    /** Returns the time until the next check. */
    public long getRemainingNanos(long nowNanos) {
        return nextCheckAtNanos - nowNanos;
    }

    /**
     * Requeues the newly claimed attempts whose id or ordered group a handler of this consumer is still running, and
     * returns the others. The store prevents such a claim only while that handler's lease exists.
     */
    public List<DeliveryAttempt> requeueConflictingClaims(List<DeliveryAttempt> claimedAttempts, long nowNanos) {
        // A redelivery can arrive before the renewal reply that reveals the loss.
        if (claimedAttempts.isEmpty() || (!anyLeaseExpired && !containsRecoveredMessage(claimedAttempts))) {
            return claimedAttempts;
        }
        Set<MessageKey> claimedKeys = new HashSet<>();
        claimedAttempts.forEach(attempt -> claimedKeys.add(attempt.getClaim().key()));
        Set<RunningId> runningIds = new HashSet<>();
        Set<String> runningGroups = new HashSet<>();
        for (InvocationMonitor invocation : workerPool.getRunningInvocations()) {
            for (DeliveryAttempt attempt : invocation.getAttempts()) {
                if (attempt.getLease().isExpired(nowNanos)
                        || claimedKeys.contains(attempt.getClaim().key())) {
                    runningIds.add(new RunningId(attempt.getKind(), attempt.id()));
                    String group = attempt.getClaim().group();
                    if (group != null && settings.groupConcurrency() == 1) {
                        runningGroups.add(group);
                    }
                }
            }
        }
        List<DeliveryAttempt> remainingAttempts = new ArrayList<>(claimedAttempts.size());
        Set<String> blockedGroups = new HashSet<>();
        for (DeliveryAttempt attempt : claimedAttempts) {
            String group = attempt.getClaim().group();
            if (blockedGroups.contains(group)) {
                attempt.requeue();
            } else if (runningGroups.contains(group)
                    || runningIds.contains(new RunningId(attempt.getKind(), attempt.id()))) {
                attempt.requeueAfter(CONFLICT_REQUEUE_DELAY);
                // In strict order the delayed message blocks its group, so the later ones keep their due times.
                if (group != null && HandlerRegistration.hasStrictGroupOrder(settings)) {
                    blockedGroups.add(group);
                }
            } else {
                remainingAttempts.add(attempt);
            }
        }
        return remainingAttempts;
    }

    /** Returns the handlers that are still running although they were interrupted. Thread-safe. */
    public StuckHandlerReport findStuckHandlers() {
        long nowNanos = context.ticker().nanoTime();
        List<StuckHandler> stuckHandlers = workerPool.getRunningInvocations().stream()
                .filter(invocation -> invocation.isStuck(nowNanos))
                .map(invocation -> new StuckHandler(
                        invocation.getAttempts().get(0).id(),
                        context.consumerName(),
                        Duration.ofMillis(TimeUnit.NANOSECONDS.toMillis(nowNanos - invocation.getStartedAtNanos()))))
                .toList();
        return new StuckHandlerReport(stuckHandlers.size(), stuckHandlers);
    }

    private static boolean containsRecoveredMessage(List<DeliveryAttempt> attempts) {
        for (DeliveryAttempt attempt : attempts) {
            if (attempt.getClaim().attemptHistory().lostLeaseCount() > 0) {
                return true;
            }
        }
        return false;
    }

    private record RunningId(DeliveryKind kind, String id) {}
}
