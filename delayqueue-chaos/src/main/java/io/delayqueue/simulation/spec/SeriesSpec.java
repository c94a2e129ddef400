package io.delayqueue.simulation.spec;

import io.delayqueue.Repeat;
import java.time.Duration;

/**
 * A recurrence rule that ends after {@code occurrenceCount} occurrences.
 *
 * @param fixedDelay whether the interval counts from the end of an occurrence instead of from its fire time
 */
public record SeriesSpec(long intervalMillis, int occurrenceCount, Repeat.Missed misfirePolicy, boolean fixedDelay) {

    /** Creates a fixed-rate rule. */
    public SeriesSpec(long intervalMillis, int occurrenceCount, Repeat.Missed misfirePolicy) {
        this(intervalMillis, occurrenceCount, misfirePolicy, false);
    }

    public Repeat toRepeat() {
        Duration interval = Duration.ofMillis(intervalMillis);
        return (fixedDelay ? Repeat.fixedDelay(interval) : Repeat.every(interval))
                .times(occurrenceCount)
                .missed(misfirePolicy);
    }
}
