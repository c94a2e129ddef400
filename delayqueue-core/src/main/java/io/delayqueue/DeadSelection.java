package io.delayqueue;

/**
 * The dead letters that {@link DelayQueueAdmin#selectDead} has counted, as the input of a replay or purge.
 *
 * @param filter the criteria, whose {@code until} is no later than the time of counting
 * @param count the number of matching dead letters at that time
 */
public record DeadSelection(String queueCode, DeadFilter filter, long count) {

    /** Rejects a filter without {@code until}: a replay would never end if its messages failed and matched again. */
    public DeadSelection {
        if (filter.until() == null) {
            throw new IllegalArgumentException("filter.until() must not be null in a DeadSelection; use selectDead");
        }
    }
}
