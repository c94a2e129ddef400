package io.delayqueue;

import java.time.Instant;
import java.util.Map;
import java.util.Optional;

/** The metadata of the message that a handler receives. */
public interface Delivery {

    /** Returns the id that the message was scheduled under. */
    String id();

    /**
     * Returns the attempt number. It starts at 1, and increases after each failure, each lost lease and each
     * interruption by shutdown.
     */
    int attempt();

    /** Returns when this attempt became due, on Redis's clock. */
    Instant dueAt();

    /**
     * Returns the due time that the producer requested, even if it was in the past. Retries and postponements do not
     * change it; a reschedule does.
     */
    default Instant scheduledFor() {
        return dueAt();
    }

    /** Returns the group that the message was scheduled in, if any. */
    default Optional<String> group() {
        return Optional.empty();
    }

    /** Returns the message's headers as an unmodifiable map. */
    Map<String, String> headers();

    /**
     * Returns whether a transaction that created, cancelled, rescheduled or replaced the message has reported neither
     * commit nor rollback in time, for example because its process crashed. The handler should then check the
     * transaction's data. A series stays in doubt on each occurrence, until it is scheduled again.
     */
    default boolean inDoubt() {
        return false;
    }
}
