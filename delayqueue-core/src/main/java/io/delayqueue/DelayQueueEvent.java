package io.delayqueue;

import java.time.Duration;
import java.time.Instant;

/**
 * A failure or expiry of a message, published after Redis has recorded it. Listeners run on one dedicated thread for
 * each queue. Events are not persisted, so a crash can lose them.
 */
public sealed interface DelayQueueEvent {

    /** Returns the code of the message's queue. */
    String queueCode();

    /** Returns the message's id. */
    String id();

    /** Returns the number of the attempt that ended. */
    int attempt();

    /** An attempt failed, and the message is retried after {@code delay}. */
    record Retry(String queueCode, String id, int attempt, Duration delay, Throwable error)
            implements DelayQueueEvent {}

    /**
     * A handler threw an exception that caused neither a retry nor a dead letter, for example because the message had
     * been replaced.
     *
     * @param consequence a description, for logs, of what happens to the message instead
     */
    record Failed(String queueCode, String id, int attempt, String consequence, Throwable error)
            implements DelayQueueEvent {}

    /** An attempt could not start within the message's {@code expireAfter}, so the handler was not called. */
    record Expired(String queueCode, String id, int attempt, Instant scheduledFor) implements DelayQueueEvent {}

    /**
     * A message became a dead letter. For an item that a feed cannot parse, the event is published on the feed's thread
     * and {@code attempt} is 0.
     */
    record Dead(String queueCode, String id, int attempt, Throwable error) implements DelayQueueEvent {}

    /**
     * A lease expired before the result of its message was recorded. The instance that requeues the message publishes
     * this event with {@code resultRefused} false. If the instance that held the lease later submits its result, Redis
     * rejects it, and that instance publishes the event with {@code resultRefused} true.
     */
    record LeaseLost(String queueCode, String id, int attempt, boolean resultRefused) implements DelayQueueEvent {}
}
