package io.delayqueue.test;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.internal.support.LogSanitizer;
import java.time.Duration;
import java.time.Instant;
import org.assertj.core.api.AbstractAssert;

/** AssertJ assertions on one waiting message or dead letter. */
public final class MessageAssert extends AbstractAssert<MessageAssert, QueuedMessage> {
    private final String messageLabel;
    private final Instant now;

    MessageAssert(QueuedMessage message, String queueCode, Instant now) {
        super(message, MessageAssert.class);
        this.messageLabel = LogSanitizer.quote(message.id()) + " in queue '" + queueCode + "'";
        this.now = now;
    }

    /** Verifies that the message is due exactly {@code delay} after the current virtual time. */
    public MessageAssert isDueIn(Duration delay) {
        assertThat(Duration.between(now, actual.dueAt()))
                .as("delay of %s", messageLabel)
                .isEqualTo(delay);
        return this;
    }

    /** Verifies that the message is due exactly at {@code dueAt}. Due times are whole milliseconds. */
    public MessageAssert isDueAt(Instant dueAt) {
        assertThat(actual.dueAt()).as("due time of %s", messageLabel).isEqualTo(dueAt);
        return this;
    }

    /** Verifies that the payload has the same JSON values as {@code payload}. Its type needs no {@code equals}. */
    public MessageAssert hasPayload(Object payload) {
        assertThat(actual.payload(Object.class))
                .as("payload of %s", messageLabel)
                .isEqualTo(actual.roundTripPayload(payload));
        return this;
    }

    /** Verifies that the message has this header. It may also have others. */
    public MessageAssert hasHeader(String header, String value) {
        assertThat(actual.headers()).as("headers of %s", messageLabel).containsEntry(header, value);
        return this;
    }

    /** Verifies that exactly {@code attempts} attempts have failed. */
    public MessageAssert hasAttempts(int attempts) {
        assertThat(actual.attempts()).as("attempts of %s", messageLabel).isEqualTo(attempts);
        return this;
    }

    /** Verifies that the last error, including its stack trace, contains {@code text}. */
    public MessageAssert hasErrorContaining(String text) {
        assertThat(actual.error()).as("error of %s", messageLabel).contains(text);
        return this;
    }
}
