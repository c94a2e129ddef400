package io.delayqueue.internal.store;

import java.time.Duration;

/**
 * The changes that a transaction with a transaction log holds (has prepared, but not committed) for one message id.
 *
 * @param transactionId as in {@link WriteCommand.TransactionRef}: the id of the log's row, optionally {@code +}, then
 *     {@link #toIdSuffix} of the log's name
 * @param timedOut whether the transaction's timeout has elapsed without a renewal
 */
public record LoggedHold(String id, String transactionId, boolean timedOut) {

    /** How long a timed-out change waits for a resolver before it ends in doubt. */
    public static final Duration MAX_WAIT = Duration.ofMinutes(10);

    /** Recovery extends that wait in steps of this length, so a period without recovery counts as one step at most. */
    public static final Duration WAIT_STEP = Duration.ofSeconds(30);

    /** Returns the suffix of the transaction ids of a log. */
    public static String toIdSuffix(String logName) {
        return "@" + logName;
    }

    /** Returns whether {@code transactionId} names a log. */
    public static boolean hasLog(String transactionId) {
        return transactionId.indexOf('@') >= 0;
    }

    /** Returns the id of the transaction's row in its log. */
    public String getRowId() {
        return transactionId.substring(0, transactionId.indexOf('@')).replace("+", "");
    }
}
