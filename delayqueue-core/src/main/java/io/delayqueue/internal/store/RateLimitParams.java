package io.delayqueue.internal.store;

import io.delayqueue.RateLimit;
import org.jspecify.annotations.Nullable;

/**
 * A rate limit in the form that the store applies: a minimum interval with a burst tolerance.
 *
 * @param intervalMillis the time between two claimed messages; 0 for no limit
 * @param burstToleranceMillis for how long unused permits accumulate, so that a late claim can use them
 */
public record RateLimitParams(double intervalMillis, double burstToleranceMillis) {

    /** No limit. */
    public static final RateLimitParams NONE = new RateLimitParams(0, 0);

    /** Returns one partition's share of {@code rateLimit}, or {@link #NONE} if it is null. */
    public static RateLimitParams of(@Nullable RateLimit rateLimit, int partitionIndex, int partitionCount) {
        if (rateLimit == null) {
            return NONE;
        }
        // Shares are whole numbers where possible, since each partition would round a fraction up.
        int wholePermits = countWholePermits(rateLimit, partitionIndex, partitionCount);
        double partitionPermits =
                rateLimit.count() < partitionCount ? (double) rateLimit.count() / partitionCount : wholePermits;
        double periodMillis = rateLimit.period().toNanos() / 1e6;
        double burstToleranceMillis = Math.min(periodMillis / 50, 50);
        // The tolerance is added to the period, so that a burst never exceeds the count in any one period.
        return new RateLimitParams((periodMillis + burstToleranceMillis) / partitionPermits, burstToleranceMillis);
    }

    /** Returns one partition's share of the permits of one period, as a whole number. */
    public static int countWholePermits(RateLimit rateLimit, int partitionIndex, int partitionCount) {
        return rateLimit.count() / partitionCount + (partitionIndex < rateLimit.count() % partitionCount ? 1 : 0);
    }

    /**
     * Returns a copy under which {@code permitCount} permits accumulate. It keeps the limit for every period only
     * together with {@link BatchClaimOptions#permitsPerPeriod()}.
     */
    public RateLimitParams allowBurst(int permitCount) {
        return new RateLimitParams(intervalMillis, burstToleranceMillis + (permitCount - 1) * intervalMillis);
    }
}
