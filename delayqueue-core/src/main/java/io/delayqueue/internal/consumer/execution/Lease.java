package io.delayqueue.internal.consumer.execution;

import io.delayqueue.internal.store.ClaimedMessage;
import io.delayqueue.internal.store.SettleAndClaimResult;
import io.delayqueue.internal.support.Ticker;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;

/**
 * The local view of a lease: the messages that one request claimed from one partition, and the time until which no
 * other consumer can claim them. Times in nanoseconds are {@link Ticker} readings.
 */
public final class Lease {

    private final int partitionIndex;
    private final String token;
    private final Ticker ticker;
    private final long claimSentAtNanos;
    private final long claimedAtNanos;
    private final long claimedAtStoreMicros;

    /** Measured from when the claim or renewal was sent, so it is never later than the expiry in the store. */
    private volatile long validUntilNanos;

    private volatile boolean lost;

    /** When the request was sent whose reply set {@link #validUntilNanos}. Guarded by this. */
    private long lastRenewalSentAtNanos;

    /** Accessed only by the event loop. A settled attempt is removed, so a slow one does not retain its payload. */
    private final Deque<DeliveryAttempt> unsettledAttempts;

    /** Creates a lease with an attempt for each message of {@code claimResult}, which must have at least one. */
    public Lease(
            int partitionIndex,
            SettleAndClaimResult claimResult,
            long claimSentAtNanos,
            long claimedAtNanos,
            long validUntilNanos,
            Ticker ticker) {
        this.partitionIndex = partitionIndex;
        this.token = claimResult.claims().get(0).leaseId();
        this.ticker = ticker;
        this.claimSentAtNanos = claimSentAtNanos;
        this.claimedAtNanos = claimedAtNanos;
        this.claimedAtStoreMicros = claimResult.nowMicros();
        this.validUntilNanos = validUntilNanos;
        this.lastRenewalSentAtNanos = claimedAtNanos;
        this.unsettledAttempts = new ArrayDeque<>(claimResult.claims().size());
        for (ClaimedMessage claim : claimResult.claims()) {
            unsettledAttempts.add(new DeliveryAttempt(this, claim));
        }
    }

    public int getPartitionIndex() {
        return partitionIndex;
    }

    public String getToken() {
        return token;
    }

    /** Returns the unsettled attempts in claim order. */
    public List<DeliveryAttempt> getAttempts() {
        return List.copyOf(unsettledAttempts);
    }

    /** Returns the time until the lease expires; negative once it may have expired. */
    public long getRemainingNanos(long nowNanos) {
        return validUntilNanos - nowNanos;
    }

    /** Returns whether the last renewal found that the lease no longer exists in the store. */
    public boolean isLost() {
        return lost;
    }

    /** Returns whether another consumer may have claimed the messages: the lease is lost or was not renewed in time. */
    boolean isExpired(long nowNanos) {
        return lost || getRemainingNanos(nowNanos) < 0;
    }

    boolean isExpiredNow() {
        return isExpired(ticker.nanoTime());
    }

    /**
     * Records the store's reply to a renewal, unless the reply to a later renewal has already arrived. Called on the
     * thread that completes the request.
     */
    public synchronized void onRenewalReply(boolean leaseLost, long sentAtNanos, Duration leaseDuration) {
        if (sentAtNanos - lastRenewalSentAtNanos >= 0) {
            lastRenewalSentAtNanos = sentAtNanos;
            validUntilNanos = leaseLost ? sentAtNanos : sentAtNanos + leaseDuration.toNanos();
            lost = leaseLost;
        }
    }

    public boolean hasUnsettledAttempts() {
        return !unsettledAttempts.isEmpty();
    }

    void onAttemptSettled(DeliveryAttempt attempt) {
        unsettledAttempts.remove(attempt);
    }

    /** Converts a ticker reading to the store's epoch time, without reading this machine's wall clock. */
    long toStoreTimeMicros(long nowNanos) {
        return claimedAtStoreMicros + (nowNanos - claimedAtNanos) / 1000;
    }

    long toStoreTimeMillis(long nowNanos) {
        return toStoreTimeMicros(nowNanos) / 1000;
    }

    /** Returns an upper bound of the store's time. The other conversions are behind it by the latency of the reply. */
    long toLatestStoreTimeMillis(long nowNanos) {
        return (toStoreTimeMicros(nowNanos + claimedAtNanos - claimSentAtNanos) + 999) / 1000;
    }
}
