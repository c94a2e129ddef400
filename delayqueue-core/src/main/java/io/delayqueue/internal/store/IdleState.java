package io.delayqueue.internal.store;

import java.time.Duration;

/**
 * The state of an idle partition: it has no lease, no held change, and no grouped message that is due within
 * {@link #WAKEUP_HORIZON}. While wake-ups are reliable, its consumers do not poll it.
 *
 * @param nowMicros the store's time, in epoch microseconds
 * @param waitMicros the time until the first ungrouped message is due; -1 if there is none or the queue is paused
 * @param deadLetterWaitMillis the time until the first dead letter exceeds its retention; -1 if none will
 */
public record IdleState(long nowMicros, long waitMicros, long deadLetterWaitMillis) {

    /**
     * A write causes a wake-up only for a due time or a hold's deadline within this time. It equals
     * {@code WAKEUP_HORIZON_MILLIS} in {@code limits.lua}.
     */
    public static final Duration WAKEUP_HORIZON = Duration.ofSeconds(30);

    /** Consumers read an idle partition at least this often, so they see later times before those have passed. */
    public static final Duration MAX_CHECK_INTERVAL = WAKEUP_HORIZON.minusSeconds(5);

    /** A consumer does not treat its partition as idle for this long after {@link WakeupListener#onWakeup}. */
    public static final Duration MIN_POLLING_TIME = Duration.ofMillis(1500);
}
