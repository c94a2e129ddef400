package io.delayqueue.internal.consumer;

import io.delayqueue.GroupOrder;
import io.delayqueue.QueueSettings;
import io.delayqueue.internal.store.ClaimRequest;
import io.delayqueue.internal.store.Settlement.Disposition;
import java.util.concurrent.TimeUnit;
import java.util.function.DoubleSupplier;
import lombok.RequiredArgsConstructor;

/**
 * Computes how many messages to claim: as many as the workers can start within 20 ms, estimated from the mean handler
 * duration. Fast handlers get large claims, and slow ones get one invocation per idle worker, which leaves the
 * remaining messages to other instances. Accessed only by the event loop.
 */
@RequiredArgsConstructor
final class PrefetchController {

    private static final double PREFETCH_WINDOW_NANOS = (double) TimeUnit.MILLISECONDS.toNanos(20);
    private static final int MAX_PREFETCH_COUNT = 2 * ClaimRequest.MAX_LIMIT;
    private static final long MAX_PREFETCH_BYTES = 8 << 20;

    /** Returning a prefetched message costs Redis about as much as this many completed ones. */
    private static final int REQUEUE_CREDIT_COST = 2;

    private final QueueSettings settings;
    private final DoubleSupplier meanBatchSize;
    private double meanHandlerNanos;
    private int sampleCount;

    /** Bounds the prefetch from one group. It is 0 during an outage, in which each group's first message fails. */
    private int groupPrefetchCredit;

    /** Adds one message's handler duration to a moving average with a window of about 32 samples. */
    void recordHandlerDuration(long durationNanos) {
        sampleCount = Math.min(sampleCount + 1, MAX_PREFETCH_COUNT);
        meanHandlerNanos += (durationNanos - meanHandlerNanos) / Math.min(sampleCount, 32);
    }

    /** Earns credit for a message that would not block a group, and spends it for a grouped one that was requeued. */
    void recordSettlement(Disposition disposition, boolean grouped) {
        if (disposition == Disposition.REQUEUE) {
            groupPrefetchCredit = Math.max(0, groupPrefetchCredit - (grouped ? REQUEUE_CREDIT_COST : 0));
        } else if (!disposition.retainsMessage() || settings.groupOrder() == GroupOrder.NONE) {
            groupPrefetchCredit = Math.min(ClaimRequest.MAX_LIMIT, groupPrefetchCredit + 1);
        }
    }

    /** Restarts the estimate. Called after prefetched messages had to be requeued, because it was too low. */
    void resetSamples() {
        sampleCount = 0;
    }

    /**
     * Returns how many messages of one ordered group a worker can process within the prefetch window, limited by the
     * credit from recent settlements; at least 1.
     */
    int computeGroupPrefetchCount() {
        return hasRateLimit()
                ? 1
                : (int) Math.max(
                        1,
                        Math.min(
                                PREFETCH_WINDOW_NANOS / Math.max(meanHandlerNanos, 1),
                                Math.min(sampleCount, groupPrefetchCredit)));
    }

    /**
     * Returns how many more invocations to claim messages for: single messages, or batches.
     *
     * @param workerLoad busy workers plus queued invocations
     * @param unacknowledgedBytes the size of this consumer's unsettled messages
     */
    int computeClaimLimit(int workerLoad, long unacknowledgedBytes) {
        boolean prefetchAllowed = !hasRateLimit() && unacknowledgedBytes < MAX_PREFETCH_BYTES;
        double invocationsPerWindow =
                settings.concurrency() * Math.floor(PREFETCH_WINDOW_NANOS / Math.max(meanHandlerNanos, 1));
        // Prefetch is capped at sampleCount messages, so one fast invocation cannot cause a claim of 255 messages.
        int prefetchTaskCount = prefetchAllowed
                ? (int) Math.min(invocationsPerWindow, Math.floor(sampleCount / meanBatchSize.getAsDouble()))
                : 0;
        return Math.max(0, settings.concurrency() + prefetchTaskCount - workerLoad);
    }

    /** Permits are consumed at claim time, so prefetched messages could start in a burst above either limit. */
    private boolean hasRateLimit() {
        return settings.rateLimit() != null || settings.groupRateLimit() != null;
    }
}
