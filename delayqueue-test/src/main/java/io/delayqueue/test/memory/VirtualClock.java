package io.delayqueue.test.memory;

import io.delayqueue.internal.store.DueTime;
import java.time.Instant;
import java.time.InstantSource;

/** A clock with millisecond precision that changes only through {@link #setMillis}. */
public final class VirtualClock implements InstantSource {
    private volatile long millis;

    public VirtualClock(Instant start) {
        this.millis = start.toEpochMilli();
    }

    public void setMillis(long epochMillis) {
        millis = epochMillis;
    }

    @Override
    public long millis() {
        return millis;
    }

    @Override
    public Instant instant() {
        return Instant.ofEpochMilli(millis);
    }

    /** Resolves {@code dueTime} to epoch milliseconds at the current time. */
    public long resolveDueMillis(DueTime dueTime) {
        return switch (dueTime.kind()) {
            case AFTER -> millis + dueTime.millis();
            case AT_OR_NOW -> Math.max(millis, dueTime.millis());
            case AT_EVEN_IF_PAST -> dueTime.millis();
        };
    }
}
