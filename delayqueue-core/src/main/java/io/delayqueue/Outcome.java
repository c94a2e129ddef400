package io.delayqueue;

/** The effect of a {@link DelayQueueService} call on the message with the given id. */
public enum Outcome {
    /** No message had the id, and the new message was stored. */
    CREATED,
    /** The new message replaced one with the same id. The attempt count starts again, except for a series. */
    REPLACED,
    /**
     * Nothing was stored: a message with the id exists and {@link DelayedMessage#ifAbsent()} is set, or the series has
     * finished.
     */
    KEPT,
    /** The due time of the waiting message was changed. */
    RESCHEDULED,
    /** The waiting message was removed, and will never be delivered. */
    CANCELLED,
    /** A consumer has claimed the message. The current attempt continues, and the call takes effect after it. */
    RUNNING,
    /** No waiting or running message has the id. It is unknown, done or cancelled, or exists only as a dead letter. */
    NOT_FOUND,
    /** The call takes effect if the current transaction commits. */
    DEFERRED
}
