package io.delayqueue.internal.support;

import java.time.Duration;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * The status of a {@code @Recurring} job, as this instance last read it from the store.
 *
 * @param problem why the job is not scheduled or is failing; null in the other states
 * @param lastSuccessAt when a run last succeeded on any instance; null if none has, or if that is unknown
 * @param overdue for how long a run has been due without starting, or the job has not been scheduled
 */
public record JobStatus(
        State state, @Nullable String problem, @Nullable Instant lastSuccessAt, Duration overdue) {

    /** The state of a job. */
    public enum State {
        SCHEDULED,
        /** An operator has paused its schedule. */
        PAUSED,
        /** Its rule is {@code -} on this instance. */
        SUSPENDED,
        /** Its rule has no further fire time. */
        FINISHED,
        /** Its latest run did not succeed, or a changed rule is not valid. */
        FAILING,
        /** This instance cannot store its schedule. */
        NOT_SCHEDULED
    }
}
