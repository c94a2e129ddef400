package io.delayqueue.simulation.event;

/**
 * A point in an event log.
 *
 * @param tick the logical clock; unique in a log
 * @param millis the wall clock, which is also Redis's, since both run on one host
 */
public record Timestamp(long tick, long millis) {

    public boolean isBefore(Timestamp other) {
        return tick < other.tick;
    }

    @Override
    public String toString() {
        return tick + "@" + millis;
    }
}
