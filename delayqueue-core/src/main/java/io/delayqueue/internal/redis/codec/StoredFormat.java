package io.delayqueue.internal.redis.codec;

import io.delayqueue.internal.store.StoreException;
import io.delayqueue.internal.store.WriteCommand;

/** Version numbers and byte constants of the data stored in Redis. Existing values must not change. */
public final class StoredFormat {

    /** The format of a new partition. {@code include/require-format.lua} upgrades it. */
    static final int OLDEST = 1;

    /** The format that added message options and dead-letter callbacks. */
    static final int MESSAGE_OPTIONS = 2;

    /** The highest format that this release reads. */
    public static final int NEWEST = 3;

    // The record types: a record's first byte, which determines its head. RecordCodec documents the layouts.
    static final byte PLAIN = 0;
    static final byte WITH_ATTEMPTS = 1;
    static final byte WITH_OPTIONS = 2;

    // The bits of the flags byte in a WITH_ATTEMPTS head.
    static final int LOST_LEASE = 1;
    static final int IN_DOUBT = 2;
    static final int BATCH_OF_ONE = 4;

    /** The size of a {@code WITH_ATTEMPTS} head up to the error text. */
    static final int ATTEMPTS_HEAD_BYTES = 23;

    /** Separates the error text from the attributes. The byte 0xFF never occurs in UTF-8. */
    static final byte[] END_OF_ERROR = {'\n', (byte) 0xFF};

    private StoredFormat() {}

    public static StoreException createUnsupportedFormatException(String queueCode, String version) {
        return StoreException.ofSetupError(
                "Queue '%s' is stored in format %s, and this release of delayqueue reads formats up to %d."
                        .formatted(queueCode, version, NEWEST),
                "Upgrade delayqueue in this application.");
    }

    /** Returns the code of {@code kind}. It is stored with the uncommitted writes of transactions. */
    static byte toCode(WriteCommand.Kind kind) {
        return switch (kind) {
            case SCHEDULE -> 1;
            case IF_ABSENT -> 2;
            case IF_ABSENT_OR_RUNNING -> 3;
            case RESCHEDULE -> 4;
            case CANCEL -> 5;
            case RELEASE -> 6;
            case DISCARD -> 7;
            case DEAD_LETTER -> 8;
            case RENEW -> 9;
            case CANCEL_PRIMARY -> 20;
        };
    }
}
