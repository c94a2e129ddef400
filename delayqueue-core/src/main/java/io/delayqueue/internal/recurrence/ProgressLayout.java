package io.delayqueue.internal.recurrence;

import java.nio.ByteBuffer;

/**
 * The parts of {@link RecurrenceState#encodeProgress()} that a store reads. It begins with a header: the start time (8
 * bytes), flags (1) and the fire time (8). {@code include/continue-series.lua} is the counterpart in Redis.
 */
public final class ProgressLayout {

    /** The flag for a start time that the caller set. */
    public static final int EXPLICIT_START = 1;

    /** The flag for the layout of {@link RuleChange}. */
    public static final int RULE_CHANGED = 2;

    /** The flag for a trailing {@link RecurrenceState.Continuation}, whose requested start is the last 8 bytes. */
    public static final int CONTINUED = 4;

    /** The flag for a new series whose first fire time is after its end. It is due at its start time. */
    public static final int NO_OCCURRENCE = 8;

    static final int FLAGS_OFFSET = Long.BYTES;
    static final int HEADER_BYTES = FLAGS_OFFSET + 1 + Long.BYTES;

    /** The header is followed by the occurrence count (6 bytes) and the last occurrence's result (1). */
    private static final int LAST_END_OFFSET = HEADER_BYTES + 7;

    private ProgressLayout() {}

    public static boolean hasFlag(byte[] progress, int flag) {
        return progress.length > FLAGS_OFFSET && (progress[FLAGS_OFFSET] & flag) != 0;
    }

    /** Returns the start time with which the caller scheduled the series. */
    public static long getRequestedStartMillis(byte[] progress) {
        return ByteBuffer.wrap(progress).getLong(hasFlag(progress, CONTINUED) ? progress.length - Long.BYTES : 0);
    }

    public static long getFireTimeMillis(byte[] progress) {
        return ByteBuffer.wrap(progress).getLong(FLAGS_OFFSET + 1);
    }

    /** Returns the end time of the last occurrence, or {@code Long.MIN_VALUE}. The rule must not have changed. */
    public static long getLastEndMillis(byte[] progress) {
        int length = progress.length - (hasFlag(progress, CONTINUED) ? 2 * Long.BYTES : 0);
        return length <= LAST_END_OFFSET
                ? Long.MIN_VALUE
                : RecurrenceState.getSixBytes(ByteBuffer.wrap(progress).position(LAST_END_OFFSET));
    }

    /** Returns the due time of a series that has not been rescheduled. */
    public static long getDefaultDueMillis(byte[] progress) {
        return hasFlag(progress, NO_OCCURRENCE) ? getRequestedStartMillis(progress) : getFireTimeMillis(progress);
    }
}
