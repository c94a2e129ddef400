package io.delayqueue.internal.feed.expiry;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.delayqueue.internal.feed.FeedClient;
import io.delayqueue.internal.feed.FeedThread;
import io.delayqueue.internal.producer.FeedWriter;
import io.delayqueue.internal.support.retry.Futures;
import java.time.Duration;

/**
 * Elects the leader: the one instance that forwards a queue's key expiry events. Each renewal publishes a checkpoint,
 * which consists of the instance id, a sequence number, and the sequence number of the last checkpoint before which all
 * events are forwarded. Only the feed's thread may call it, except for {@link #isHeld()}.
 */
final class ExpiryLeaderLease {

    static final Duration LEASE_DURATION = Duration.ofSeconds(4);
    /** The sequence number of the checkpoint that releases the lease. */
    static final long RELEASE_SEQUENCE = 0;

    final String instanceId = FeedWriter.generateId();
    /** Appended to Redis's expiry channel to form the name of the checkpoint channel. */
    final String channelSuffix;

    private final ExpiryScripts scripts;
    private final String leaseKey;
    private long checkpointSequence;
    /** The last checkpoint before which all events are stored in the queue. */
    private long forwardedCheckpoint;
    /** The {@code forwardedCheckpoint} that the last renewal published. */
    private long publishedCheckpoint;
    /** The first checkpoint that follows all events forwarded so far. */
    private long requiredCheckpoint;

    private long lastRequestNanos = System.nanoTime() - LEASE_DURATION.toNanos();
    private long acquiredAtNanos;
    private volatile boolean leaseHeld;

    ExpiryLeaderLease(String queueCode, FeedClient client) {
        scripts = new ExpiryScripts(client.scripts());
        leaseKey = client.scripts().getQueueKey(queueCode, "expiry-lease");
        channelSuffix = ":" + leaseKey;
    }

    /** Returns whether the last request granted the lease. Callable from any thread. */
    boolean isHeld() {
        return leaseHeld;
    }

    /**
     * Returns whether this instance may forward events: at least half of its lease remains, and the previous leader's
     * last checkpoint has had 100 ms to reach every master.
     */
    boolean canForward() {
        long nowNanos = System.nanoTime();
        return leaseHeld
                && nowNanos - lastRequestNanos < LEASE_DURATION.toNanos() / 2
                && nowNanos - acquiredAtNanos > MILLISECONDS.toNanos(100);
    }

    /** Returns the time until the next renewal. The interval is short while forwarded events are unpublished. */
    long getMillisUntilRenewal() {
        return (leaseHeld && publishedCheckpoint < requiredCheckpoint ? 100 : 1400)
                - NANOSECONDS.toMillis(System.nanoTime() - lastRequestNanos);
    }

    /** Tries to acquire or renew the lease, and returns the sequence number of the new checkpoint. */
    long acquireOrRenew(String channel) {
        long requestStartNanos = System.nanoTime();
        boolean leaseGranted = updateLease(channel, LEASE_DURATION, ++checkpointSequence);
        lastRequestNanos = requestStartNanos;
        if (leaseGranted && !leaseHeld) {
            acquiredAtNanos = System.nanoTime();
            requiredCheckpoint = checkpointSequence;
        }
        leaseHeld = leaseGranted;
        publishedCheckpoint = forwardedCheckpoint;
        return checkpointSequence;
    }

    /** Records that keys have been forwarded since the last checkpoint. */
    void onKeysForwarded() {
        requiredCheckpoint = checkpointSequence + 1;
    }

    void advanceForwardedCheckpoint(long checkpoint) {
        forwardedCheckpoint = Math.max(forwardedCheckpoint, checkpoint);
    }

    /** Releases the lease, and delays this instance's next request by 500 ms so that another can acquire it. */
    void release(String channel) {
        leaseHeld = false;
        lastRequestNanos = System.nanoTime() - MILLISECONDS.toNanos(900);
        updateLease(channel, Duration.ZERO, RELEASE_SEQUENCE);
    }

    private boolean updateLease(String channel, Duration leaseDuration, long sequence) {
        String checkpoint = instanceId + " " + sequence + " " + forwardedCheckpoint;
        return Futures.joinUninterruptibly(
                scripts.updateLeaderLease(leaseKey, instanceId, leaseDuration, channel + channelSuffix, checkpoint)
                        .orTimeout(FeedThread.REQUEST_TIMEOUT.toNanos(), NANOSECONDS));
    }
}
