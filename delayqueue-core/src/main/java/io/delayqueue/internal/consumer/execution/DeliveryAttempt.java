package io.delayqueue.internal.consumer.execution;

import io.delayqueue.internal.recurrence.RecurrenceState;
import io.delayqueue.internal.store.ClaimedMessage;
import io.delayqueue.internal.store.DueTime;
import io.delayqueue.internal.store.Settlement;
import io.delayqueue.internal.store.Settlement.Disposition;
import io.delayqueue.internal.support.AttemptStatus;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * One claimed message, from the claim until the store confirms its settlement. This class owns the attempt's
 * {@link State}; other classes call the transition methods below and keep no copy of it.
 *
 * <pre>
 * Transition              From               To        Thread
 * start                   CLAIMED            RUNNING   worker
 * endByBatchFailure       RUNNING            ENDED     worker
 * end                     CLAIMED, RUNNING   ENDED     worker; event loop for a poison message
 * endByInternalError      CLAIMED, RUNNING   ENDED     worker
 * endWithoutExecution     CLAIMED, RUNNING   ENDED     worker or event loop
 * requeue, requeueAfter   CLAIMED, RUNNING   ENDED     worker or event loop
 * beginSettlement         ENDED              SETTLING  event loop
 * resetForRecovery        CLAIMED, SETTLING  ENDED     event loop
 * confirmSettlement       ENDED, SETTLING    SETTLED   event loop
 * </pre>
 *
 * <p>A worker and the event loop may race to end an attempt. Transitions are synchronized and the first one wins; a
 * later one has no effect.
 */
public final class DeliveryAttempt extends ClaimedDelivery implements AttemptStatus {

    /** Redelivery delay after {@link #endByInternalError}. */
    private static final DueTime INTERNAL_ERROR_DELAY = DueTime.after(Duration.ofSeconds(1));

    private final Lease lease;

    /** Not {@code this}: a handler that synchronizes on its delivery would block the event loop. */
    private final Object lock = new Object();

    // Guarded by lock.
    private State state = State.CLAIMED;
    private boolean executed;
    private long startedAtNanos;
    private long endedAtNanos;
    private @Nullable Settlement settlement;
    private @Nullable Throwable error;

    private volatile @Nullable Throwable abortCause;

    private enum State {
        /** Waiting for a worker, or for a permit of the {@link PoisonMessageDetector}. */
        CLAIMED,
        /** A worker is deserializing the payload or invoking the handler. */
        RUNNING,
        /** The settlement is decided, but not yet queued for the store. */
        ENDED,
        /** The settlement is queued or in flight. */
        SETTLING,
        /** The store has replied to the settlement. Terminal. */
        SETTLED
    }

    DeliveryAttempt(Lease lease, ClaimedMessage claim) {
        super(claim);
        this.lease = lease;
    }

    /** Moves to RUNNING. Returns false if the attempt has already ended, in which case the handler must not run. */
    boolean start(long nowNanos) {
        synchronized (lock) {
            if (hasEnded()) {
                return false;
            }
            state = State.RUNNING;
            executed = true;
            startedAtNanos = nowNanos;
            abortCause = null;
            return true;
        }
    }

    /**
     * Moves to ENDED after the handler threw for a whole batch. The message keeps its due time and runs next as a batch
     * of one. Only that run counts as an attempt, also in metrics and events.
     */
    void endByBatchFailure() {
        endWithoutExecution(Settlement.atOriginalDueTime(getClaim(), Disposition.BATCH_FAILED));
    }

    /**
     * Moves to ENDED with the given settlement.
     *
     * @param failure what the handler threw or why it cannot run; null on success
     */
    void end(Settlement newSettlement, @Nullable Throwable failure, long nowNanos) {
        synchronized (lock) {
            transitionToEnded(newSettlement.withDurationMillis(getElapsedMillis(nowNanos)), failure, nowNanos);
        }
    }

    /**
     * Moves to ENDED after an error outside the handler. The message is redelivered and uses no retry. Allocates
     * nothing, because the error may be an {@link OutOfMemoryError}: {@link #getSettlement} creates the settlement.
     */
    void endByInternalError(Throwable internalError, long nowNanos) {
        synchronized (lock) {
            transitionToEnded(null, internalError, nowNanos);
        }
    }

    /** Moves to ENDED with {@link #wasExecuted} false, also if the attempt had started as part of a failed batch. */
    void endWithoutExecution(Settlement newSettlement) {
        synchronized (lock) {
            if (!hasEnded()) {
                executed = false;
                transitionToEnded(newSettlement, null, 0);
            }
        }
    }

    /** Moves to ENDED without execution. The message returns to the queue with its original due time. */
    public void requeue() {
        endWithoutExecution(Settlement.atOriginalDueTime(getClaim(), Disposition.REQUEUE));
    }

    /** Moves to ENDED without execution. The message returns to the queue and is due after {@code delay}. */
    void requeueAfter(Duration delay) {
        endWithoutExecution(Settlement.of(getClaim(), Disposition.REQUEUE, DueTime.after(delay)));
    }

    /** Moves from ENDED to SETTLING. If it returns true, the caller must send {@link #getSettlement} to the store. */
    public boolean beginSettlement() {
        synchronized (lock) {
            if (state != State.ENDED) {
                return false;
            }
            state = State.SETTLING;
            return true;
        }
    }

    /**
     * Moves to ENDED after an internal error that may have dropped the attempt from every queue, so that it can be
     * settled again. A CLAIMED attempt is requeued; a SETTLING one keeps its settlement, which must not be in flight.
     */
    public void resetForRecovery() {
        synchronized (lock) {
            if (state == State.CLAIMED) {
                requeue();
            } else if (state == State.SETTLING) {
                state = State.ENDED;
            }
        }
    }

    /** Moves to SETTLED after the store's reply. Returns false if the attempt was already settled. */
    public boolean confirmSettlement() {
        synchronized (lock) {
            if (state == State.SETTLED) {
                return false;
            }
            state = State.SETTLED;
            lease.onAttemptSettled(this);
            return true;
        }
    }

    private void transitionToEnded(@Nullable Settlement newSettlement, @Nullable Throwable failure, long nowNanos) {
        if (state == State.CLAIMED || state == State.RUNNING) {
            state = State.ENDED;
            settlement = newSettlement;
            error = failure;
            endedAtNanos = nowNanos;
        }
    }

    /** Returns whether the state is ENDED or a later one. */
    boolean hasEnded() {
        synchronized (lock) {
            return state != State.CLAIMED && state != State.RUNNING;
        }
    }

    /** Returns the settlement. Call it only after the attempt has ended. */
    public Settlement getSettlement() {
        synchronized (lock) {
            if (settlement == null) {
                settlement = Settlement.of(getClaim(), Disposition.INTERRUPTED, INTERNAL_ERROR_DELAY);
            }
            return settlement;
        }
    }

    /**
     * Makes the settlement {@link Settlement#forced() forced}, and returns it. A held change cannot remove a dead
     * letter when its transaction commits, so a message that would become one waits for another attempt instead.
     */
    Settlement forceSettlement() {
        synchronized (lock) {
            Settlement newSettlement = getSettlement();
            if (newSettlement.disposition() == Disposition.DEAD) {
                newSettlement = executed
                        ? newSettlement.withDisposition(Disposition.RETRY)
                        : Settlement.atOriginalDueTime(getClaim(), Disposition.REQUEUE);
            }
            settlement = newSettlement.withForced(true);
            return settlement;
        }
    }

    /** Returns the error that the attempt ended with, or null. */
    @Nullable
    Throwable getError() {
        synchronized (lock) {
            return error;
        }
    }

    /** Returns whether the attempt started, and was not requeued or expired afterwards. */
    public boolean wasExecuted() {
        synchronized (lock) {
            return executed;
        }
    }

    /** Returns the time from start to end. Valid only if {@link #wasExecuted}. */
    public long getDurationNanos() {
        synchronized (lock) {
            return endedAtNanos - startedAtNanos;
        }
    }

    /** Returns the time from the start to {@code nowNanos}, or -1 unless {@link #wasExecuted}. */
    long getElapsedMillis(long nowNanos) {
        synchronized (lock) {
            return executed ? TimeUnit.NANOSECONDS.toMillis(nowNanos - startedAtNanos) : -1;
        }
    }

    /** Returns the time from the due time to the start, on the store's clock. Valid only if {@link #wasExecuted}. */
    long getLatenessNanos() {
        synchronized (lock) {
            return TimeUnit.MICROSECONDS.toNanos(
                    lease.toStoreTimeMicros(startedAtNanos) - getClaim().dueMillis() * 1000);
        }
    }

    @Override
    public @Nullable Throwable getAbortCause() {
        return abortCause;
    }

    @Override
    public boolean isOccurrence() {
        return getClaim().body().options().series() != null;
    }

    @Override
    public boolean freesIdOnSuccess() {
        RecurrenceState recurrence = getRecurrence();
        return getClaim().key().isPrimary()
                && abortCause == null
                // After a pause of the JVM, the handler may resume before the event loop has aborted the attempt.
                && !lease.isExpiredNow()
                && (recurrence == null
                        || recurrence
                                .advance(
                                        RecurrenceState.OccurrenceResult.DONE,
                                        getClaim().scheduledForMillis())
                                .isEmpty());
    }

    void setAbortCause(Throwable cause) {
        abortCause = cause;
    }

    public Lease getLease() {
        return lease;
    }
}
