package io.delayqueue.internal.recurrence;

import io.delayqueue.internal.recurrence.RecurrenceState.OccurrenceResult;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * The latest finished occurrence of a series. Its stored form is the result (1 byte) and the end time (6). Optional
 * fields follow: the duration (4, signed), then the time of the last success (6) unless that is the end time.
 *
 * @param durationMillis the duration of its last attempt, at most 24 days; {@link #UNKNOWN} if the handler was not called
 * @param lastSuccessAtMillis the end time of the latest successful occurrence, which may be this one, or {@link #UNKNOWN}
 */
@SuppressWarnings("EnumOrdinal") // The ordinals of OccurrenceResult are part of the stored format.
public record LastOccurrence(
        OccurrenceResult result, long endedAtMillis, int durationMillis, long lastSuccessAtMillis) {

    /** The value of a duration or time that does not exist, or that version 0.2.0 did not store. */
    public static final int UNKNOWN = -1;

    private static final int TIME_BYTES = 6;

    /** Creates the occurrence that follows {@code previous}, which is null for the first one of a series. */
    static LastOccurrence create(
            OccurrenceResult result, long endedAtMillis, long durationMillis, @Nullable LastOccurrence previous) {
        long previousSuccessAtMillis = previous == null ? UNKNOWN : previous.lastSuccessAtMillis;
        return new LastOccurrence(
                result,
                endedAtMillis,
                (int) Math.min(durationMillis, Integer.MAX_VALUE),
                result == OccurrenceResult.DONE ? endedAtMillis : previousSuccessAtMillis);
    }

    /** Reads the remaining bytes of {@code in}. */
    static LastOccurrence decode(ByteBuffer in) {
        OccurrenceResult result = OccurrenceResult.values()[in.get()];
        long endedAtMillis = RecurrenceState.getSixBytes(in);
        int durationMillis = in.hasRemaining() ? in.getInt() : UNKNOWN;
        long earlierSuccessAtMillis = in.hasRemaining() ? RecurrenceState.getSixBytes(in) : UNKNOWN;
        return new LastOccurrence(
                result,
                endedAtMillis,
                durationMillis,
                result == OccurrenceResult.DONE ? endedAtMillis : earlierSuccessAtMillis);
    }

    int getEncodedSize() {
        return 1 + TIME_BYTES + (storesDuration() ? Integer.BYTES : 0) + (hasEarlierSuccess() ? TIME_BYTES : 0);
    }

    void encode(ByteBuffer out) {
        RecurrenceState.putSixBytes(out.put((byte) result.ordinal()), endedAtMillis);
        if (storesDuration()) {
            out.putInt(durationMillis);
        }
        if (hasEarlierSuccess()) {
            RecurrenceState.putSixBytes(out, lastSuccessAtMillis);
        }
    }

    private boolean storesDuration() {
        return durationMillis != UNKNOWN || hasEarlierSuccess();
    }

    private boolean hasEarlierSuccess() {
        return result != OccurrenceResult.DONE && lastSuccessAtMillis != UNKNOWN;
    }
}
