package io.delayqueue;

/** Thrown if Redis has no queue with the given code. A queue is created by its first message or consumer. */
public final class UnknownQueueException extends IllegalArgumentException {

    private static final long serialVersionUID = 1L;

    /** Creates an exception whose message names {@code queueCode}. */
    public UnknownQueueException(String queueCode) {
        super("Redis has no queue '" + queueCode + "'. Codes are case-sensitive.");
    }
}
