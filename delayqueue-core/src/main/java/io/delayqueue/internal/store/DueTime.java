package io.delayqueue.internal.store;

import java.time.Duration;
import java.time.Instant;

/** A relative or absolute due time, rounded up to whole milliseconds. The store resolves it on its own clock. */
public record DueTime(Kind kind, long millis) {

    /** Due immediately. */
    public static final DueTime NOW = new DueTime(Kind.AFTER, 0);

    /** Returns a due time {@code delay} after the store's current time. A negative delay means now. */
    public static DueTime after(Duration delay) {
        return delay.isNegative() ? NOW : new DueTime(Kind.AFTER, ceilToMillis(delay.getSeconds(), delay.getNano()));
    }

    /** Returns a due time at {@code instant}. A past instant means now. */
    public static DueTime atOrNow(Instant instant) {
        long seconds = instant.getEpochSecond();
        return new DueTime(Kind.AT_OR_NOW, seconds < 0 ? 0 : ceilToMillis(seconds, instant.getNano()));
    }

    /** Returns a due time that is stored unchanged even if it is past, so that an overdue message keeps its order. */
    public static DueTime atEvenIfPast(long epochMillis) {
        return new DueTime(Kind.AT_EVEN_IF_PAST, epochMillis);
    }

    private static long ceilToMillis(long seconds, int nanos) {
        return seconds * 1000 + (nanos + 999_999) / 1_000_000;
    }

    /** The meaning of {@code millis}. */
    public enum Kind {
        /** A delay from the store's current time. */
        AFTER,
        /** Epoch milliseconds; a past time is replaced by the store's current time. */
        AT_OR_NOW,
        /** Epoch milliseconds, used unchanged. */
        AT_EVEN_IF_PAST
    }
}
