package io.delayqueue.internal.recurrence;

import java.time.Duration;

/**
 * Fires at the start time, and then {@code delayMillis} after each occurrence has ended. A fire time exists only once
 * the previous occurrence has ended, so a late occurrence misses no others.
 */
public record FixedDelayTrigger(long delayMillis) implements Trigger {

    /**
     * Creates a trigger for {@code delay}, rounded up to whole milliseconds.
     *
     * @throws IllegalArgumentException if {@code delay} is not 10 ms to 100 years
     */
    public static FixedDelayTrigger of(Duration delay) {
        return new FixedDelayTrigger(FixedRateTrigger.toIntervalMillis(delay, "delay"));
    }

    /** Returns the fire time that follows an occurrence that ends at {@code timeMillis}. */
    @Override
    public long getNextFireTime(long startMillis, long timeMillis) {
        return timeMillis + delayMillis;
    }

    @Override
    public long getFireTimeAfterOccurrence(long startMillis, long fireTimeMillis, long endedAtMillis) {
        // A fire time identifies its occurrence, so it must increase even if a rescheduled one ends long before it.
        return Math.max(fireTimeMillis + 1, endedAtMillis + delayMillis);
    }

    @Override
    public long countFireTimes(long startMillis, long fireTimeMillis, long timeMillis) {
        return 0;
    }

    @Override
    public long findLatestFireTime(long startMillis, long fireTimeMillis, long timeMillis) {
        return fireTimeMillis;
    }

    @Override
    public String describe() {
        return "with a fixed delay of "
                + DescriptionFormatter.formatAmounts(DescriptionFormatter.splitDuration(delayMillis));
    }
}
