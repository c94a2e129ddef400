package io.delayqueue.internal.consumer;

import io.delayqueue.internal.consumer.execution.DeliveryAttempt;
import io.delayqueue.internal.consumer.execution.Lease;
import io.delayqueue.internal.store.Partition;
import io.delayqueue.internal.support.retry.Futures;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;

/**
 * Renews a consumer's leases on one partition until all their attempts are settled. Accessed only by the event loop.
 */
final class LeaseRenewer {

    private static final long MAX_CHECK_INTERVAL_NANOS = TimeUnit.SECONDS.toNanos(1);

    private final Partition partition;
    private final Duration leaseDuration;
    private final Set<Lease> activeLeases = new HashSet<>();

    private long unacknowledgedBytes;
    private long nextCheckAtNanos;
    private boolean renewalOverdue;

    LeaseRenewer(Partition partition, Duration leaseDuration, long nowNanos) {
        this.partition = partition;
        this.leaseDuration = leaseDuration;
        this.nextCheckAtNanos = nowNanos;
    }

    void addLease(Lease lease) {
        activeLeases.add(lease);
        for (DeliveryAttempt attempt : lease.getAttempts()) {
            unacknowledgedBytes += attempt.getSizeBytes();
        }
    }

    void onSettled(DeliveryAttempt attempt) {
        if (!attempt.getLease().hasUnsettledAttempts()) {
            activeLeases.remove(attempt.getLease());
        }
        unacknowledgedBytes = activeLeases.isEmpty() ? 0 : unacknowledgedBytes - attempt.getSizeBytes();
    }

    /** Returns the unsettled attempts of all active leases. */
    List<DeliveryAttempt> getAttempts() {
        return activeLeases.stream()
                .flatMap(lease -> lease.getAttempts().stream())
                .toList();
    }

    /** Returns the total size of the unsettled attempts. */
    long getUnacknowledgedBytes() {
        return unacknowledgedBytes;
    }

    boolean isEmpty() {
        return activeLeases.isEmpty();
    }

    /**
     * Returns whether a lease had less than 2/5 of its duration left at the last check, which means that renewals fail.
     */
    boolean isRenewalOverdue() {
        return renewalOverdue && !activeLeases.isEmpty();
    }

    /** Renews the leases of which more than 1/5 has elapsed. Returns the nanoseconds until the next check. */
    long renewIfDue(long nowNanos) {
        if (activeLeases.isEmpty()) {
            return Long.MAX_VALUE;
        }
        if (nowNanos - nextCheckAtNanos >= 0) {
            long renewalIntervalNanos = leaseDuration.toNanos() / 5;
            nextCheckAtNanos = nowNanos + Math.min(renewalIntervalNanos, MAX_CHECK_INTERVAL_NANOS);
            List<Lease> leasesToRenew = activeLeases.stream()
                    .filter(lease -> lease.getRemainingNanos(nowNanos) < 4 * renewalIntervalNanos)
                    .toList();
            renewalOverdue = leasesToRenew.stream()
                    .anyMatch(lease -> !lease.isLost() && lease.getRemainingNanos(nowNanos) < 2 * renewalIntervalNanos);
            Partition.BATCH_SPLITTER.split(leasesToRenew, lease -> 0).forEach(leases -> renewLeases(leases, nowNanos));
        }
        return nextCheckAtNanos - nowNanos;
    }

    // Does not wait for the reply, so a renewal that hangs on a broken connection does not delay the next one.
    private void renewLeases(List<Lease> leases, long nowNanos) {
        List<String> tokens = leases.stream().map(Lease::getToken).toList();
        Futures.callCatchingExceptions(() -> partition.renewLeases(tokens, leaseDuration))
                .thenAccept(lostTokens -> {
                    for (Lease lease : leases) {
                        lease.onRenewalReply(lostTokens.contains(lease.getToken()), nowNanos, leaseDuration);
                    }
                });
    }
}
