package io.delayqueue.test.memory;

import io.delayqueue.internal.store.AttemptHistory;
import io.delayqueue.internal.store.ClaimedMessage;
import io.delayqueue.internal.store.MessageBody;
import io.delayqueue.internal.store.MessageKey;
import io.delayqueue.internal.store.MessageOptions;
import io.delayqueue.internal.store.SerializedRecurrence;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashSet;
import java.util.Objects;
import java.util.Set;
import lombok.With;
import org.jspecify.annotations.Nullable;

/**
 * A stored message.
 *
 * @param requestedTimes the requested due time, which is valid while {@code dueMillis} equals its {@code dueMillis}
 * @param firstScheduledAtMillis the start of the {@code maxWait} period; null without one, and after an attempt
 * @param blockedDueMillis the due time that a blocked message had; {@code dueMillis} is then its recheck time
 * @param sequenceKey the message's sort key within its group
 * @param onDeadError for a dead letter, the final error of its dead-letter callback
 * @param marks the effects of the timed-out transactions that keep it in doubt
 * @param paused whether the series is paused; see {@link #isPaused()}
 */
@With
record MessageRecord(
        MessageKey key,
        long dueMillis,
        DueTimes requestedTimes,
        AttemptHistory attemptHistory,
        MessageBody body,
        @Nullable Long firstScheduledAtMillis,
        @Nullable Long blockedDueMillis,
        @Nullable SequenceKey sequenceKey,
        @Nullable String onDeadError,
        Set<TransactionMark> marks,
        boolean paused) {

    static final Comparator<MessageRecord> CLAIM_ORDER =
            Comparator.comparingLong(MessageRecord::dueMillis).thenComparing(MessageRecord::key);

    /** Creates a record with an empty attempt history. */
    static MessageRecord of(MessageKey key, DueTimes dueTimes, MessageBody body) {
        return new MessageRecord(
                key,
                dueTimes.dueMillis(),
                dueTimes,
                AttemptHistory.NONE,
                body,
                null,
                null,
                null,
                null,
                Set.of(),
                false);
    }

    MessageRecord withDueTimes(DueTimes dueTimes) {
        return withDueMillis(dueTimes.dueMillis()).withRequestedTimes(dueTimes);
    }

    /**
     * Returns this message after a reschedule. It loses its position, unless it blocks its group, or
     * {@code keepsEarlierPosition} is set and the position is not after the new due time.
     */
    MessageRecord withNewDueTimes(DueTimes dueTimes, boolean keepsEarlierPosition) {
        boolean keepsPosition = blocksGroup()
                || (keepsEarlierPosition && sequenceKey != null && sequenceKey.timeMillis() <= dueTimes.dueMillis());
        return withDueTimes(dueTimes).withSequenceKey(keepsPosition ? sequenceKey : null);
    }

    /** Returns a new message for another delivery of this one. It is in doubt, or paused, if this one is. */
    MessageRecord copyForRedelivery(MessageKey newKey, DueTimes dueTimes) {
        return of(newKey, dueTimes, body)
                .withInDoubt(attemptHistory.inDoubt())
                .withMarks(marks)
                .withPaused(paused);
    }

    /** Returns whether this message recurs. A copy under a key with a suffix has the rule, but runs once. */
    boolean isSeries() {
        return key.isPrimary() && body.options().series() != null;
    }

    boolean isPaused() {
        return paused && isSeries();
    }

    MessageRecord withInDoubt(boolean inDoubt) {
        return withAttemptHistory(attemptHistory.withInDoubt(inDoubt));
    }

    MessageRecord withMark(TransactionMark mark) {
        Set<TransactionMark> newMarks = new HashSet<>(marks);
        if (marks.isEmpty() && attemptHistory.inDoubt()) {
            newMarks.add(TransactionMark.PERMANENT);
        }
        newMarks.add(mark);
        return withMarks(newMarks).withInDoubt(true);
    }

    /** Returns this message without the marks of a transaction. Without its last mark, it is no longer in doubt. */
    MessageRecord withoutMarksOf(String transactionId) {
        Set<TransactionMark> newMarks = new HashSet<>(marks);
        return newMarks.removeIf(mark -> mark.transactionId().equals(transactionId))
                ? withMarks(newMarks).withInDoubt(!newMarks.isEmpty())
                : this;
    }

    /** Returns whether {@code other} has the same due time, headers, payload and options. */
    boolean hasSameContentAndDueTime(MessageRecord other) {
        return dueMillis == other.dueMillis
                && body.headers().equals(other.body.headers())
                && Arrays.equals(body.payload(), other.body.payload())
                && body.options().equals(other.body.options());
    }

    long getOriginalDueMillis() {
        return blockedDueMillis != null ? blockedDueMillis : dueMillis;
    }

    long getScheduledForMillis() {
        return dueMillis == requestedTimes.dueMillis() ? requestedTimes.scheduledForMillis() : dueMillis;
    }

    @Nullable
    SerializedRecurrence getSeries() {
        return body.options().series();
    }

    MessageRecord withRecurrenceState(byte[] recurrenceState) {
        MessageOptions options = body.options();
        SerializedRecurrence series = new SerializedRecurrence(
                Objects.requireNonNull(options.series()).rule(), recurrenceState);
        return withBody(body.withOptions(options.withSeries(series)));
    }

    /** Returns the group whose order and limits apply; see {@link ClaimedMessage#group()}. */
    @Nullable
    String getGroup() {
        return toClaimedMessage("", 0).group();
    }

    /** Returns the group in which this message has a position while it is waiting. A paused series has none. */
    @Nullable
    String getWaitingGroup() {
        return isPaused() ? null : getGroup();
    }

    /** Returns whether this is a failed message that the other messages of its group wait for. */
    boolean blocksGroup() {
        return sequenceKey != null && sequenceKey.timeMillis() == SequenceKey.BLOCKING_TIME_MILLIS;
    }

    ClaimedMessage toClaimedMessage(String leaseId, int position) {
        return new ClaimedMessage(leaseId, position, key, dueMillis, getScheduledForMillis(), attemptHistory, body);
    }
}
