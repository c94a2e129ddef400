package io.delayqueue;

import java.util.List;

/**
 * The messages of one call to a batch handler: 1 to {@code batch-size} messages, of about 4 MB at most in total. A
 * batch is thread-safe, and valid until the handler returns.
 *
 * @param <T> the type that each JSON payload is deserialized to
 */
public interface Batch<T> {

    /** Returns the payloads as an unmodifiable list. */
    List<T> payloads();

    /**
     * Returns the metadata of the message at {@code index} in {@link #payloads()}.
     *
     * @throws IndexOutOfBoundsException if {@code index} is out of range
     */
    Delivery delivery(int index);

    /**
     * Fails the message at {@code index}, as if a single-message handler had thrown {@code error}. The other messages
     * are not affected. The error stands even if the handler then throws or is interrupted.
     *
     * @throws IndexOutOfBoundsException if {@code index} is out of range
     * @throws IllegalStateException if the handler has already returned, which acknowledges the message
     */
    void fail(int index, Throwable error);
}
