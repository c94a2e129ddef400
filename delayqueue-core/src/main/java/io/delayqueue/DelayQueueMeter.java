package io.delayqueue;

/**
 * Receives the engine's measurements. The methods are called for every message, concurrently and also on network and
 * consumer threads, so they must be thread-safe, return quickly and never throw.
 */
public interface DelayQueueMeter {

    /** Discards all measurements. */
    DelayQueueMeter NONE = new DelayQueueMeter() {};

    /** Records a write that Redis confirmed, {@code durationNanos} after it was submitted. */
    default void changed(String queueCode, Operation operation, Outcome outcome, long durationNanos) {}

    /** Records a write that Redis did not confirm, and that failed {@code durationNanos} after it was submitted. */
    default void changeFailed(String queueCode, Operation operation, long durationNanos) {}

    /**
     * Records an attempt after Redis has replied to its result. The attempt started {@code latenessNanos} after its due
     * time and ran for {@code durationNanos}.
     */
    default void handled(String queueCode, Result result, long latenessNanos, long durationNanos) {}

    /** Records an event other than a handler attempt, which affected {@code count} messages. */
    default void found(String queueCode, Finding finding, int count) {}

    /** Records a problem of one Redis master. Every instance checks each master twice a minute. */
    default void serverProblemDetected(ServerProblem problem) {}

    /** A problem that affects all queues on a Redis master. */
    enum ServerProblem {
        /** The master has restarted empty or was flushed. Recorded once for each loss. */
        DATA_LOST,
        /** The master has an {@code allkeys-*} policy, and {@code accept-eviction} is off. Recorded at each check. */
        EVICTION_POLICY
    }

    /** The type of a write. */
    enum Operation {
        /** Any variant of {@code schedule}. */
        SCHEDULE,
        /** Any variant of {@code reschedule}. */
        RESCHEDULE,
        /** Any variant of {@code cancel}. */
        CANCEL
    }

    /** The result of an attempt. */
    enum Result {
        /** The handler returned. */
        DONE,
        /** The attempt failed, and the message will be retried. */
        RETRY,
        /** The attempt failed, and the message was dead-lettered. */
        DEAD,
        /** The attempt of a recurring message failed, and is not retried because the next occurrence is due first. */
        FAILED,
        /** The handler postponed the message, or shutdown interrupted it. */
        POSTPONED,
        /** The attempt did not succeed, but the message had been cancelled or replaced in the meantime. */
        SUPERSEDED,
        /** Redis rejected the result because the lease had expired. */
        LEASE_LOST
    }

    /** An event that affects a message outside a handler attempt. */
    enum Finding {
        /** The lease of a message expired. */
        LEASE_LOST,
        /** A message was dead-lettered because it repeatedly crashed the JVM, or because a feed could not parse it. */
        DEAD,
        /** A transaction's message was released {@link Delivery#inDoubt() in doubt}. */
        IN_DOUBT,
        /** A dead letter exceeded {@code dead-retention} and was removed. */
        DEAD_REMOVED,
        /** The record of a message had been deleted from Redis. */
        MISSING,
        /** A message did not start within its expiry. */
        EXPIRED,
        /** A missed occurrence of a recurring message was skipped; see {@link Repeat.Missed}. */
        SKIPPED,
        /** A call of {@code onDead} returned. */
        ON_DEAD_DONE,
        /** A call of {@code onDead} threw an exception, or its payload could not be deserialized. */
        ON_DEAD_FAILED,
        /** A dead-letter callback failed with no retry left; see {@link MessageSummary#onDeadFailure()}. */
        ON_DEAD_EXHAUSTED
    }
}
