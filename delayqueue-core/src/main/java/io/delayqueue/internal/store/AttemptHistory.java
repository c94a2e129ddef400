package io.delayqueue.internal.store;

import io.delayqueue.internal.support.SerializedError;
import lombok.With;
import org.jspecify.annotations.Nullable;

/**
 * The counters and last error of a message's previous delivery attempts. The consumer computes each new value; the
 * store itself updates it only when a lease expires.
 *
 * @param attemptCount attempts that failed, were interrupted by shutdown or lost their lease
 * @param failureCount attempts that failed; each uses one retry
 * @param lostLeaseCount consecutive attempts whose lease expired; reset when an attempt ends within its lease
 * @param inDoubt whether it is unknown if the transaction that scheduled the message committed
 * @param failedAtMillis when the error was recorded, in epoch milliseconds, or 0
 * @param error the last failure without its stack trace, or empty. Records written by 0.1.0 include the stack trace.
 * @param stackFingerprint the hash under which that failure's stack trace is stored, or 0
 * @param poisonCheck the latest attempt that tested whether the message crashes the JVM; reset with
 *     {@code lostLeaseCount}
 * @param batchOfOne whether the message was in a batch that failed, so that its next attempt shares no batch
 */
@With
public record AttemptHistory(
        int attemptCount,
        int failureCount,
        int lostLeaseCount,
        boolean inDoubt,
        long failedAtMillis,
        String error,
        long stackFingerprint,
        @Nullable PoisonCheck poisonCheck,
        boolean batchOfOne) {

    /** The history of a new message. */
    public static final AttemptHistory NONE = new AttemptHistory(0, 0, 0, false, 0, "", 0, null, false);

    /**
     * Returns the history after an attempt whose result the consumer reported, which resets {@code lostLeaseCount},
     * {@code poisonCheck} and {@code batchOfOne}.
     */
    public AttemptHistory afterAttempt(int attemptIncrement, int failureIncrement) {
        return new AttemptHistory(
                attemptCount + attemptIncrement,
                failureCount + failureIncrement,
                0,
                inDoubt,
                failedAtMillis,
                error,
                stackFingerprint,
                null,
                false);
    }

    /** Returns a copy with {@code failure} as the last error. */
    public AttemptHistory withFailure(SerializedError failure) {
        return withError(failure.summary()).withStackFingerprint(failure.fingerprint());
    }
}
