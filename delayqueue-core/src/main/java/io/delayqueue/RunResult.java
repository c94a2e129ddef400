package io.delayqueue;

/** The final result of a message, or of one occurrence of a recurring message. */
public enum RunResult {
    /** The handler returned. */
    DONE,
    /**
     * The occurrence failed, and was not retried because the next occurrence was due first. A {@link FinishedMessage}
     * also has this result for an occurrence that was dead-lettered.
     */
    FAILED,
    /** The message was dead-lettered. */
    DEAD,
    /** The message could not start within its expiry. */
    EXPIRED,
    /** The occurrence was missed, and was skipped according to {@link Repeat.Missed}. */
    SKIPPED,
    /** The message was cancelled. An attempt that was already running was not interrupted. */
    CANCELLED,
    /** The message's dead letter was purged, or exceeded {@code dead-retention}. */
    PURGED
}
