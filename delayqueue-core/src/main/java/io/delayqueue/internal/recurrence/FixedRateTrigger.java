package io.delayqueue.internal.recurrence;

import io.delayqueue.internal.support.Validation;
import java.time.Duration;

/** Fires at the start time and then every {@code intervalMillis} of elapsed time. */
public record FixedRateTrigger(long intervalMillis) implements Trigger {

    /**
     * Creates a trigger for {@code interval}, rounded up to whole milliseconds.
     *
     * @throws IllegalArgumentException if {@code interval} is not 10 ms to 100 years
     */
    public static FixedRateTrigger of(Duration interval) {
        return new FixedRateTrigger(toIntervalMillis(interval, "interval"));
    }

    /** Checks that {@code interval} is 10 ms to 100 years, and rounds it up to whole milliseconds. */
    static long toIntervalMillis(Duration interval, String parameterName) {
        Validation.requireNonNull(interval, parameterName);
        if (interval.compareTo(Duration.ofMillis(10)) < 0 || interval.compareTo(Validation.MAX_DURATION) > 0) {
            throw new IllegalArgumentException(
                    "The " + parameterName + " must be 10 ms to 100 years, but is " + interval);
        }
        return interval.plusNanos(999_999).toMillis();
    }

    @Override
    public long getNextFireTime(long startMillis, long timeMillis) {
        return startMillis + ((timeMillis - startMillis) / intervalMillis + 1) * intervalMillis;
    }

    @Override
    public long countFireTimes(long startMillis, long fireTimeMillis, long timeMillis) {
        return (timeMillis - fireTimeMillis) / intervalMillis;
    }

    @Override
    public String describe() {
        return DescriptionFormatter.formatInterval(DescriptionFormatter.splitDuration(intervalMillis));
    }
}
