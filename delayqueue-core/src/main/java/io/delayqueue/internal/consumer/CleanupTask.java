package io.delayqueue.internal.consumer;

import io.delayqueue.QueueSettings;
import io.delayqueue.internal.store.Partition;
import io.delayqueue.internal.support.retry.Futures;
import java.time.Duration;
import java.util.concurrent.TimeUnit;

/**
 * Removes a partition's stale metadata and trims its history once a minute. Failures are ignored, because the next run
 * repeats the work. Accessed only by the event loop.
 */
final class CleanupTask {

    private static final long CLEANUP_INTERVAL_NANOS = TimeUnit.MINUTES.toNanos(1);

    private final Partition partition;
    private final QueueSettings settings;
    private long nextCleanupAtNanos;

    CleanupTask(Partition partition, QueueSettings settings, long nowNanos) {
        this.partition = partition;
        this.settings = settings;
        this.nextCleanupAtNanos = nowNanos + CLEANUP_INTERVAL_NANOS;
    }

    void runIfDue(long nowNanos) {
        if (nowNanos - nextCleanupAtNanos >= 0) {
            nextCleanupAtNanos = nowNanos + CLEANUP_INTERVAL_NANOS;
            Futures.callCatchingExceptions(partition::removeStaleMetadata);
            applyHistoryLimits();
        }
    }

    /** Sends {@code history-size} and {@code history-retention} to the store, which trims the history to them. */
    void applyHistoryLimits() {
        Duration retention = settings.historyRetention();
        Futures.callCatchingExceptions(
                () -> partition.setHistoryLimits(retention.isZero() ? 0 : settings.historySize(), retention));
    }
}
