package io.delayqueue.simulation.event;

/** The span of a call or an execution. A call takes effect at an unknown point within it. */
public record Interval(Timestamp start, Timestamp end) {

    /** Returns whether this interval ends before {@code other} starts. */
    public boolean isBefore(Interval other) {
        return end.isBefore(other.start);
    }

    public boolean startsBefore(Interval other) {
        return start.isBefore(other.start);
    }

    public boolean contains(Timestamp timestamp) {
        return !timestamp.isBefore(start) && !end.isBefore(timestamp);
    }

    @Override
    public String toString() {
        return start + ".." + end;
    }
}
