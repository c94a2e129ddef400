package io.delayqueue.internal.producer;

import java.util.concurrent.TimeUnit;

/**
 * Computes how many requests to keep in flight, from measured round-trip times (RTTs) alone. Concurrent requests hide
 * network latency, but once they queue for Redis or the CPU, fewer and larger requests give more throughput. The
 * minimum recent RTT has no queueing in it, so the limit converges to where the median RTT is twice that: below it, a
 * write would lose more by waiting for a reply than by queueing. Not thread-safe.
 */
final class InFlightLimiter {

    private static final int MAX_IN_FLIGHT = 16;

    /** The factor by which each RTT raises or lowers the limit. It is small, so that an outlier has little effect. */
    private static final double ADJUSTMENT_FACTOR = 1.05;

    /** An RTT sample counts for one to two windows, so that an increase in latency is detected. */
    private static final long RTT_WINDOW_NANOS = TimeUnit.SECONDS.toNanos(2);

    private long windowStartNanos;
    private long windowMinRttNanos;
    private long minRttNanos;
    private double limit = MAX_IN_FLIGHT;

    /** Records the RTT of a request whose reply arrived at {@code nowNanos}. */
    void recordRoundTrip(long sentAtNanos, long nowNanos) {
        long rttNanos = nowNanos - sentAtNanos;
        if (minRttNanos == 0 || nowNanos - windowStartNanos > RTT_WINDOW_NANOS) {
            minRttNanos = minRttNanos == 0 ? rttNanos : windowMinRttNanos;
            windowMinRttNanos = rttNanos;
            windowStartNanos = nowNanos;
        }
        windowMinRttNanos = Math.min(windowMinRttNanos, rttNanos);
        minRttNanos = Math.min(minRttNanos, rttNanos);
        limit = rttNanos > 2 * minRttNanos
                ? Math.max(1, limit / ADJUSTMENT_FACTOR)
                : Math.min(MAX_IN_FLIGHT, limit * ADJUSTMENT_FACTOR);
    }

    /** Returns the limit, from 1 to 16. */
    int getMaxInFlight() {
        return (int) limit;
    }
}
