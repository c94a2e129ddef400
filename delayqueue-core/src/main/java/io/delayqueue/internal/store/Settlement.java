package io.delayqueue.internal.store;

import io.delayqueue.RunResult;
import io.delayqueue.internal.support.SerializedError;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import lombok.With;
import org.jspecify.annotations.Nullable;

/**
 * A consumer's instruction to the store for a claimed message: acknowledge, retry, dead-letter and so on.
 *
 * @param dueTime the next due time, if {@code disposition} makes the message wait again
 * @param attemptHistory the updated history to store with the message
 * @param failure the error of this attempt, whose summary and fingerprint are in {@code attemptHistory}
 * @param nextOccurrence for a recurring message, the occurrence to store if {@code disposition} ends the current one
 * @param forced whether the store applies it even if a transaction holds a change for the message
 * @param durationMillis the duration of this attempt, or -1 if the handler was not called
 */
@With
public record Settlement(
        ClaimedMessage claim,
        Disposition disposition,
        DueTime dueTime,
        AttemptHistory attemptHistory,
        @Nullable SerializedError failure,
        @Nullable NextOccurrence nextOccurrence,
        boolean forced,
        long durationMillis) {

    /**
     * Returns the indexes of {@code settlements} by lease id, in the order in which a store applies them. That order
     * breaks ties within a message group.
     */
    public static Map<String, List<Integer>> groupIndexesByLease(List<Settlement> settlements) {
        Map<String, List<Integer>> indexesByLease = new LinkedHashMap<>();
        for (int i = 0; i < settlements.size(); i++) {
            indexesByLease
                    .computeIfAbsent(settlements.get(i).claim().leaseId(), leaseId -> new ArrayList<>())
                    .add(i);
        }
        return indexesByLease;
    }

    /** Returns a settlement whose attempt and failure counts are updated according to {@code disposition}. */
    public static Settlement of(ClaimedMessage claim, Disposition disposition, DueTime dueTime) {
        AttemptHistory previousHistory = claim.attemptHistory();
        int attemptIncrement = claim.key().getKind().getAttemptIncrement();
        AttemptHistory updatedHistory = switch (disposition) {
            case RETRY, DEAD, DROPPED -> previousHistory.afterAttempt(attemptIncrement, 1);
            case INTERRUPTED -> previousHistory.afterAttempt(attemptIncrement, 0);
            case POSTPONE -> previousHistory.afterAttempt(0, 0);
            case BATCH_FAILED -> previousHistory.afterAttempt(0, 0).withBatchOfOne(true);
            case DONE, EXPIRED, SKIPPED, REQUEUE, START_POISON_CHECK -> previousHistory;
        };
        return new Settlement(claim, disposition, dueTime, updatedHistory, null, null, false, -1);
    }

    /** Returns a settlement that keeps the claim's due time, and thus its order in the queue. */
    public static Settlement atOriginalDueTime(ClaimedMessage claim, Disposition disposition) {
        return of(claim, disposition, DueTime.atEvenIfPast(claim.dueMillis()));
    }

    /** Returns a copy with {@code error} as the failure and as the history's last error. */
    public Settlement withError(SerializedError error) {
        return new Settlement(
                claim,
                disposition,
                dueTime,
                attemptHistory.withFailure(error),
                error,
                nextOccurrence,
                forced,
                durationMillis);
    }

    /** Returns the result for the history, or null if this settlement does not finish a message or an occurrence. */
    public @Nullable RunResult getRunResult() {
        if (!claim.key().getKind().isIncludedInStatistics()) {
            return null;
        }
        return switch (disposition) {
            case DONE -> RunResult.DONE;
            case DROPPED -> RunResult.FAILED;
            case EXPIRED -> RunResult.EXPIRED;
            case SKIPPED -> nextOccurrence != null && nextOccurrence.resolvesRule() ? null : RunResult.SKIPPED;
            default -> null;
        };
    }

    /** Returns why the consumer cannot read the message's rule, or null. No other requeue has an error. */
    public @Nullable String getUnreadableRuleError() {
        return disposition == Disposition.REQUEUE && failure != null ? failure.summary() : null;
    }

    /**
     * Returns the first line of the error if this settlement ends an occurrence of a series as dropped or dead, and
     * otherwise null. The history lists such an occurrence as FAILED.
     */
    public @Nullable String getOccurrenceError() {
        return failure != null
                        && (disposition == Disposition.DROPPED || disposition == Disposition.DEAD)
                        && claim.body().options().series() != null
                        && claim.key().getKind().isIncludedInStatistics()
                ? SerializedError.getFirstLine(failure.summary())
                : null;
    }

    /** Returns the number of attempts, including a successful one, which {@code attemptHistory} does not count. */
    public int getStartedAttemptCount() {
        return attemptHistory.attemptCount() + (disposition == Disposition.DONE ? 1 : 0);
    }

    /** Returns whether the store can apply this settlement without reading the message's record. */
    public boolean needsNoRecord() {
        if (disposition == Disposition.REQUEUE) {
            return attemptHistory.lostLeaseCount() == 0 && dueTime.equals(DueTime.atEvenIfPast(claim.dueMillis()));
        }
        return !disposition.retainsMessage()
                && disposition != Disposition.DEAD
                && nextOccurrence == null
                && failure == null
                && claim.attemptHistory().stackFingerprint() == 0
                // The store excludes a settlement from its totals only on the path that reads the record.
                && claim.key().getKind().isIncludedInStatistics();
    }

    /** Returns the approximate number of bytes that the store reads or writes for this settlement. */
    public int estimateSizeBytes() {
        return needsNoRecord() ? 0 : MessageSize.estimateBytes(claim.id(), claim.body(), attemptHistory.error());
    }

    /**
     * The due time of a recurring message's next occurrence, and the {@link SerializedRecurrence#recurrenceState()}
     * to store with it.
     *
     * @param dueMillis {@link #NONE_DUE} if the series is finished; the store then remembers the state
     * @param resolvesRule whether no occurrence has ended, because the claim only computed a changed rule's fire time
     */
    @SuppressWarnings("ArrayRecordComponent")
    public record NextOccurrence(long dueMillis, byte[] recurrenceState, boolean resolvesRule) {

        /** The {@code dueMillis} after the last occurrence. */
        public static final long NONE_DUE = Long.MAX_VALUE;

        /** Creates the occurrence that follows an ended one. */
        public NextOccurrence(long dueMillis, byte[] recurrenceState) {
            this(dueMillis, recurrenceState, false);
        }
    }

    /** The action that the consumer requests. */
    public enum Disposition {
        /** The handler succeeded; the message is acknowledged. */
        DONE,
        /** The message becomes a dead letter. */
        DEAD,
        /** The attempt failed, and causes neither a retry nor a dead letter. */
        DROPPED,
        /** The message expired before the attempt started. */
        EXPIRED,
        /** The misfire policy skips the missed occurrence, or the claim only resolves a changed rule. */
        SKIPPED,
        /** The attempt failed, and uses one attempt and one retry. */
        RETRY,
        /** The handler requested a later delivery, which uses neither an attempt nor a retry. */
        POSTPONE,
        /** Shutdown or lease loss interrupted the handler, which uses an attempt but no retry. */
        INTERRUPTED,
        /** The message's batch failed as a whole. It runs next as a batch of one, and uses no attempt or retry. */
        BATCH_FAILED,
        /** The handler was not called. The message waits again, with its attempt counts unchanged. */
        REQUEUE,
        /**
         * A {@link PoisonCheck} (an attempt that tests whether the message crashes the JVM) is about to start. The
         * message stays claimed, and is settled again afterwards.
         */
        START_POISON_CHECK;

        /** Returns whether a message that is still due returns to its position in its group, and blocks nothing. */
        public boolean keepsGroupPosition() {
            return this == REQUEUE || this == BATCH_FAILED;
        }

        /** Returns whether the message, or its current occurrence, is still to be delivered after this settlement. */
        public boolean retainsMessage() {
            return this == RETRY
                    || this == POSTPONE
                    || this == INTERRUPTED
                    || this == BATCH_FAILED
                    || this == REQUEUE
                    || this == START_POISON_CHECK;
        }
    }

    /** The store's response to a settlement. */
    public enum SettlementResult {
        APPLIED,
        /** The message had been cancelled or replaced, so the disposition had no effect. */
        SUPERSEDED,
        /** The lease had been lost, or the message had already been settled, so the settlement was rejected. */
        LEASE_LOST,
        /** The message's record had been deleted. */
        MISSING,
        /**
         * An unresolved transaction holds a change for the message. The claim stays open, and the settlement must be
         * sent again.
         */
        DEFERRED
    }
}
