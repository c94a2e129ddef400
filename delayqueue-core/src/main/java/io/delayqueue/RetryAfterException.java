package io.delayqueue;

import io.delayqueue.internal.support.Validation;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * Thrown by a handler to fail the attempt and set the delay of the retry, like an HTTP {@code Retry-After} header.
 * Unlike {@link PostponeException} it uses an attempt and a retry, so the message is dead-lettered if no retry remains.
 */
public final class RetryAfterException extends RuntimeException {

    private static final long serialVersionUID = 1L;

    private final Duration delay;

    /**
     * Creates an exception that retries the message after {@code delay}, at most 100 years. A negative delay means now.
     */
    public RetryAfterException(Duration delay) {
        this(delay, null);
    }

    /**
     * Creates an exception like {@link #RetryAfterException(Duration)}, whose {@code cause} is stored in the message's
     * error.
     */
    public RetryAfterException(Duration delay, @Nullable Throwable cause) {
        super(
                "Retry after " + delay
                        + (cause == null
                                ? ""
                                : ", because of " + cause.getClass().getName()),
                cause);
        this.delay = Validation.checkDelay(delay);
    }

    /** Returns the delay until the retry. No jitter is added to it. */
    public Duration delay() {
        return delay;
    }
}
