package io.delayqueue;

import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * The dead letters that share a stack trace fingerprint: their exceptions have the same classes and were thrown at the
 * same code location. The exception messages may differ.
 *
 * @param cause the fingerprint, for use in a {@link DeadFilter}; {@link #NONE} for dead letters without one
 * @param count the number of dead letters
 * @param lastDiedAt when the newest of them was dead-lettered
 * @param error the first line of the newest dead letter's error
 */
public record DeadCause(
        String cause,
        long count,
        Instant lastDiedAt,
        @Nullable String error) {

    /** The {@code cause} of dead letters that have no stack trace, or that version 0.1.0 stored. */
    public static final String NONE = "none";
}
