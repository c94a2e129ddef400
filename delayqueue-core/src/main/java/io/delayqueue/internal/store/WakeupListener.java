package io.delayqueue.internal.store;

/** Receives the wake-ups of one partition. Its methods are called on any thread, and must not block. */
@FunctionalInterface
public interface WakeupListener {

    /** Called when anything that the consumer has read from the partition may be stale. */
    void onWakeup();

    /**
     * Called when a write has made an ungrouped message the partition's first, and nothing else needs a poll.
     *
     * @param nowMicros the store's time of the write, in epoch microseconds
     * @param waitMicros the time from then until the message is due
     */
    default void onMessageScheduled(long nowMicros, long waitMicros) {
        onWakeup();
    }
}
