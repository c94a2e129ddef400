package io.delayqueue.internal.recurrence;

/** Reports cron text that has two plausible readings. The message names both, and continues "The cron expression". */
final class AmbiguousCronException extends IllegalArgumentException {

    private static final long serialVersionUID = 1;

    AmbiguousCronException(String message) {
        super(message);
    }
}
