package io.delayqueue;

import java.lang.reflect.Type;

/**
 * Serializes payloads to JSON and deserializes them. Implementations must be thread-safe. With a custom codec, the
 * library does not check whether a handler can deserialize a payload.
 */
public interface PayloadCodec {

    /**
     * Serializes a payload to UTF-8 JSON.
     *
     * @throws IllegalArgumentException if the payload cannot be serialized
     */
    byte[] write(Object payload);

    /** Returns a reader that deserializes to {@code type} and ignores unknown fields. */
    Reader readerFor(Type type);

    /** Deserializes payloads of one type. */
    @FunctionalInterface
    interface Reader {

        /**
         * Deserializes one payload.
         *
         * @throws IllegalArgumentException if {@code json} is not valid for the reader's type; the exception's message
         *     does not quote the payload
         */
        Object read(byte[] json);
    }
}
