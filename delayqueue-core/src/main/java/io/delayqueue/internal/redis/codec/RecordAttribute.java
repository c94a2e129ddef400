package io.delayqueue.internal.redis.codec;

import java.util.stream.Stream;
import lombok.RequiredArgsConstructor;

/** The optional fields of a record's head; see {@link RecordCodec}. The tags are part of the stored format. */
@RequiredArgsConstructor
enum RecordAttribute {
    /** The due time that the producer requested, then the actual due time for which that value is valid. */
    SCHEDULED_FOR(1),
    STACK_FINGERPRINT(2),
    /** The latest attempt that tested whether the message crashes the JVM. */
    POISON_CHECK(3),
    /** When that attempt's lease expired. */
    POISON_CHECK_EXPIRED_AT(4),
    /** The time of the first schedule call for the id, from which {@code maxWait} is measured. */
    FIRST_SCHEDULED_AT(5),
    /** The message's sort position within its group. */
    GROUP_SEQUENCE(6),
    /** Only on a dead letter: the final error of its dead-letter callback. */
    ON_DEAD_ERROR(7),
    /** The time of {@link #GROUP_SEQUENCE} before the message began to block its group. */
    UNBLOCKED_TIME(8),
    /** Present, with an empty value, while a series is paused. It needs format 3. */
    PAUSED(9),
    /** What the timed-out transactions did to an in-doubt message; see {@code include/mark-in-doubt.lua}. */
    TRANSACTION_MARKS(10),
    RULE(16),
    RECURRENCE_STATE(17),
    EXPIRY(18),
    MAX_WAIT(19),
    GROUP(20),
    /** A double for each delay, so it is empty if the message has no retry. */
    RETRY_DELAYS(21),
    TIMEOUT(22);

    /** The lowest tag of a message option. Options need format 2 or 3, and are kept when the attempt history is reset. */
    static final int FIRST_OPTION = 16;

    final int tag;

    static int getMaxOptionTag() {
        return Stream.of(values()).mapToInt(attribute -> attribute.tag).max().orElseThrow();
    }
}
