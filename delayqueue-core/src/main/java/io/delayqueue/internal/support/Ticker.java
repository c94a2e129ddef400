package io.delayqueue.internal.support;

/** A monotonic time source that tests can replace. Only the difference between two readings is meaningful. */
@FunctionalInterface
public interface Ticker {

    /** {@link System#nanoTime()}. */
    Ticker SYSTEM = System::nanoTime;

    /** Returns the current reading in nanoseconds. */
    long nanoTime();
}
