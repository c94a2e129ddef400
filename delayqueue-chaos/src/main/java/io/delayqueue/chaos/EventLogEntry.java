package io.delayqueue.chaos;

import io.delayqueue.Outcome;
import java.nio.ByteBuffer;

/**
 * One fixed-size entry in a node's event log. Times are epoch microseconds, without the node's injected clock skew.
 *
 * @param revision 0 for the message's first schedule, 1 for the replace or cancel that follows it; for an attempt of
 *     a recurring message, the occurrence index
 * @param dueMicros for a write, the earliest valid start time; for an attempt, {@code Delivery.dueAt()}
 * @param attemptOrOutcome for {@link Kind#ACKNOWLEDGED}, the ordinal of the outcome; for an attempt, its number
 */
@SuppressWarnings("EnumOrdinal") // Written and read by the same build.
record EventLogEntry(Kind kind, long messageId, int revision, long timeMicros, long dueMicros, int attemptOrOutcome) {

    static final int SIZE_BYTES = 28;

    enum Kind {
        SCHEDULE_REQUESTED,
        CANCEL_REQUESTED,
        /** The write's transaction has held it in Redis, and has not committed yet. */
        HELD,
        /** The write returned normally, or its transaction committed. */
        ACKNOWLEDGED,
        /** The write failed with {@code mayHaveTakenEffect() == false}, or its transaction rolled back. */
        REJECTED,
        /** The attempt that is logged next had {@code Delivery.inDoubt()} set. */
        IN_DOUBT,
        ATTEMPT_STARTED,
        ATTEMPT_SUCCEEDED,
        ATTEMPT_FAILED,
        /** A listener received the message's {@code Expired} event. */
        EXPIRED
    }

    static EventLogEntry readFrom(ByteBuffer buffer) {
        return new EventLogEntry(
                Kind.values()[buffer.get()],
                buffer.getLong(),
                buffer.get(),
                buffer.getLong(),
                buffer.getLong(),
                buffer.getShort());
    }

    static int toOrdinal(Enum<?> constant) {
        return constant.ordinal();
    }

    Outcome getOutcome() {
        return Outcome.values()[attemptOrOutcome];
    }

    byte[] toBytes() {
        return ByteBuffer.allocate(SIZE_BYTES)
                .put((byte) toOrdinal(kind))
                .putLong(messageId)
                .put((byte) revision)
                .putLong(timeMicros)
                .putLong(dueMicros)
                .putShort((short) attemptOrOutcome)
                .array();
    }
}
