package io.delayqueue;

import io.delayqueue.internal.support.Validation;
import java.time.Duration;

/** Thrown by a handler to have its message delivered again later, with the same attempt number and no retry used. */
public final class PostponeException extends RuntimeException {

    private static final long serialVersionUID = 1L;

    private final Duration delay;

    /**
     * Creates an exception that postpones the message by {@code delay}, at most 100 years. A negative delay means now.
     */
    public PostponeException(Duration delay) {
        super("Postponed by " + delay, null, false, false);
        this.delay = Validation.checkDelay(delay);
    }

    /** Returns the delay until the next delivery. */
    public Duration delay() {
        return delay;
    }
}
