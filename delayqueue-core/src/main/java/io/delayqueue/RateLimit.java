package io.delayqueue;

import java.time.Duration;

/**
 * The maximum number of messages that start within any {@code period}, over all instances. The starts are distributed
 * evenly over the period.
 *
 * @param count at least 1
 * @param period from 1 millisecond to 366 days
 */
public record RateLimit(int count, Duration period) {

    /** Throws {@link IllegalArgumentException} if {@code count} or {@code period} is out of range. */
    public RateLimit {
        if (count < 1 || period.compareTo(Duration.ofMillis(1)) < 0 || period.compareTo(Duration.ofDays(366)) > 0) {
            throw new IllegalArgumentException(
                    "rate-limit must allow at least 1 message in a period of 1ms to 366d, but is " + count + "/"
                            + period);
        }
    }
}
