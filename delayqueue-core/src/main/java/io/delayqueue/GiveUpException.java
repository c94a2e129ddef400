package io.delayqueue;

/** Thrown by a handler to signal a non-retryable failure: the message is dead-lettered without further retries. */
public final class GiveUpException extends RuntimeException {

    private static final long serialVersionUID = 1L;

    /** Creates an exception whose {@code reason} is stored with the dead letter. */
    public GiveUpException(String reason) {
        super(reason);
    }

    /** Creates an exception whose {@code reason} and {@code cause} are stored with the dead letter. */
    public GiveUpException(String reason, Throwable cause) {
        super(reason, cause);
    }
}
