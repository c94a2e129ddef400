package io.delayqueue.internal.support;

import org.jspecify.annotations.Nullable;

/** The state of a running attempt, for code on the handler's thread. The engine's {@code Delivery} implements it. */
public interface AttemptStatus {

    /** Returns the timeout or lease loss that fails this attempt whatever its handler returns, or null. */
    @Nullable
    Throwable getAbortCause();

    /**
     * Returns whether the message that is stored under the id is this attempt's, and is removed if the handler returns.
     * That excludes a dead-letter callback, a replayed occurrence, an in-doubt copy, an aborted attempt, and an
     * occurrence of a recurring message that has a next one.
     */
    boolean freesIdOnSuccess();

    /** Returns whether the message is a run of a series, including a replayed or extra run, or such a run's callback. */
    boolean isOccurrence();
}
