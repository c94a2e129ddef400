package io.delayqueue.internal.feed.expiry;

import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Deque;
import org.jspecify.annotations.Nullable;

/**
 * Buffers the expired keys received from one Redis master, interleaved with the checkpoints that the leader (the
 * instance that forwards them to the queue) publishes. All instances receive both in the same order, so a checkpoint
 * identifies the same position in every instance's buffer. Thread-safe.
 */
final class ExpiryEventBuffer {

    private static final int MAX_KEY_COUNT = 200_000;
    private static final long MAX_BUFFERED_BYTES = 32 << 20;

    private final Deque<Entry> entries = new ArrayDeque<>();
    private long bufferedBytes;
    private long drainedCheckpoint;

    /** An expired key or, if {@code key} is null, checkpoint number {@code sequence} of {@code instanceId}. */
    @SuppressWarnings("ArrayRecordComponent")
    private record Entry(byte @Nullable [] key, String instanceId, long sequence, long receivedAtNanos) {}

    /** Appends {@code key}, or returns false if {@code MAX_KEY_COUNT} or {@code MAX_BUFFERED_BYTES} is reached. */
    synchronized boolean offerKey(byte[] key) {
        if (entries.size() >= MAX_KEY_COUNT || bufferedBytes >= MAX_BUFFERED_BYTES) {
            return false;
        }
        entries.add(new Entry(key, "", 0, System.nanoTime()));
        bufferedBytes += key.length;
        return true;
    }

    /** Appends a checkpoint, and evicts all entries up to {@code forwardedCheckpoint} of the same instance. */
    synchronized void addCheckpoint(String instanceId, long sequence, long forwardedCheckpoint) {
        int evictCount = 0;
        int visitedCount = 0;
        for (Entry entry : entries) {
            visitedCount++;
            if (entry.instanceId().equals(instanceId)) {
                if (entry.sequence() > forwardedCheckpoint) {
                    break;
                }
                evictCount = visitedCount;
            }
        }
        for (int i = 0; i < evictCount; i++) {
            removeOldestEntry();
        }
        if (sequence != ExpiryLeaderLease.RELEASE_SEQUENCE && entries.size() < 2 * MAX_KEY_COUNT) {
            entries.add(new Entry(null, instanceId, sequence, System.nanoTime()));
        }
    }

    synchronized void evictOlderThan(Duration maxAge) {
        while (!entries.isEmpty() && System.nanoTime() - entries.element().receivedAtNanos() > maxAge.toNanos()) {
            removeOldestEntry();
        }
    }

    /** Moves up to {@code maxKeyCount} oldest keys to {@code keys}, stopping at the local {@code maxCheckpoint}. */
    synchronized void drainTo(Collection<byte[]> keys, int maxKeyCount, String localInstanceId, long maxCheckpoint) {
        int sizeLimit = keys.size() + maxKeyCount;
        while (!entries.isEmpty() && keys.size() < sizeLimit && drainedCheckpoint < maxCheckpoint) {
            Entry entry = entries.element();
            if (entry.key() != null) {
                keys.add(entry.key());
            } else if (entry.instanceId().equals(localInstanceId)) {
                drainedCheckpoint = entry.sequence();
            }
            removeOldestEntry();
        }
    }

    /** Returns the last checkpoint of the local instance that {@link #drainTo} has passed. */
    synchronized long getDrainedCheckpoint() {
        return drainedCheckpoint;
    }

    synchronized boolean isEmpty() {
        return entries.isEmpty();
    }

    private void removeOldestEntry() {
        Entry entry = entries.remove();
        bufferedBytes -= entry.key() == null ? 0 : entry.key().length;
    }
}
