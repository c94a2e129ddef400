package io.delayqueue.test;

import io.delayqueue.PayloadCodec;
import io.delayqueue.internal.support.LogSanitizer;
import io.delayqueue.test.memory.StoredMessage;
import java.time.Instant;
import java.util.Map;
import lombok.AccessLevel;
import lombok.RequiredArgsConstructor;

/** A snapshot of a waiting message or a dead letter, from {@link DelayQueueTester}. */
@RequiredArgsConstructor(access = AccessLevel.PACKAGE)
public final class QueuedMessage {
    private final StoredMessage storedMessage;
    private final PayloadCodec codec;

    /** Returns the id that the message was scheduled under. */
    public String id() {
        return storedMessage.id();
    }

    /** Returns the due time of the next attempt, or for a dead letter that of its last attempt. */
    public Instant dueAt() {
        return Instant.ofEpochMilli(storedMessage.dueMillis());
    }

    /** Returns the number of attempts that have failed. */
    public int attempts() {
        return storedMessage.attemptHistory().attemptCount();
    }

    /** Returns the last error with its stack trace, or an empty string. */
    public String error() {
        return storedMessage.error();
    }

    /** Returns the headers as an unmodifiable map. */
    public Map<String, String> headers() {
        return storedMessage.body().headers();
    }

    /**
     * Deserializes the payload, as for a handler of {@code type}.
     *
     * @throws IllegalArgumentException if the JSON is not valid for {@code type}
     */
    @SuppressWarnings("unchecked") // Class.cast would reject a primitive type.
    public <T> T payload(Class<T> type) {
        return (T) codec.readerFor(type).read(storedMessage.body().payload());
    }

    /** Serializes and deserializes {@code payload}, so that it can be compared with {@code payload(Object.class)}. */
    Object roundTripPayload(Object payload) {
        return codec.readerFor(Object.class).read(codec.write(payload));
    }

    @Override
    public String toString() {
        return LogSanitizer.quote(id()) + " due at " + dueAt()
                + error().lines()
                        .findFirst()
                        .map(line -> " after " + LogSanitizer.quote(line))
                        .orElse("");
    }
}
