package io.delayqueue.test.memory;

import io.delayqueue.internal.recurrence.ProgressLayout;
import io.delayqueue.internal.recurrence.RuleChange;
import io.delayqueue.internal.recurrence.RuleChange.OccurrenceStatus;
import io.delayqueue.internal.store.SerializedRecurrence;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Stores a {@link RuleChange} in a recurring message, as {@code include/continue-series.lua} does in Redis. */
final class SeriesContinuation {

    private SeriesContinuation() {}

    /** Returns whether the pending occurrence has had an attempt. One whose fire time is unresolved has had none. */
    static boolean isOccurrenceStarted(MessageRecord message) {
        RuleChange change = RuleChange.decode(getSeries(message).recurrenceState());
        DueTimes times = message.requestedTimes();
        return change != null
                ? change.isOccurrenceStarted()
                : message.attemptHistory().attemptCount() > 0
                        || message.attemptHistory().batchOfOne()
                        || times.dueMillis() != times.scheduledForMillis();
    }

    /** Returns the status of a series' pending occurrence that has not started. */
    static OccurrenceStatus getUnstartedStatus(SerializedRecurrence series, long nowMillis) {
        return ProgressLayout.getFireTimeMillis(getResolvedSeries(series).recurrenceState()) <= nowMillis
                ? OccurrenceStatus.OVERDUE
                : OccurrenceStatus.NOT_DUE;
    }

    /** Returns the new series {@code message} as the continuation of {@code oldSeries}. */
    static MessageRecord continueSeries(
            MessageRecord message, SerializedRecurrence oldSeries, OccurrenceStatus status) {
        SerializedRecurrence previous = getResolvedSeries(oldSeries);
        long firstDueMillis =
                ProgressLayout.getDefaultDueMillis(getSeries(message).recurrenceState());
        long fireTimeMillis = status == OccurrenceStatus.OVERDUE
                ? Math.min(firstDueMillis, ProgressLayout.getFireTimeMillis(previous.recurrenceState()))
                : firstDueMillis;
        MessageRecord continuation =
                message.withRecurrenceState(encodeChange(message, fireTimeMillis, previous, status, 0));
        // Any other due time is that of a reschedule.
        return message.dueMillis() != firstDueMillis || firstDueMillis == fireTimeMillis
                ? continuation
                : continuation.withDueTimes(DueTimes.at(fireTimeMillis)).withSequenceKey(null);
    }

    /** Returns {@code message}, whose occurrence has started, with the body of {@code newMessage}. */
    static MessageRecord continueAfterOccurrence(MessageRecord message, MessageRecord newMessage, long nextDueMillis) {
        SerializedRecurrence previous = getResolvedSeries(getSeries(message));
        long fireTimeMillis = ProgressLayout.getFireTimeMillis(previous.recurrenceState());
        return message.withSequenceKey(
                        Objects.equals(message.getGroup(), newMessage.getGroup()) ? message.sequenceKey() : null)
                .withBody(newMessage.body())
                .withInDoubt(newMessage.attemptHistory().inDoubt())
                .withMarks(newMessage.marks())
                .withPaused(newMessage.paused())
                .withRecurrenceState(
                        encodeChange(newMessage, fireTimeMillis, previous, OccurrenceStatus.STARTED, nextDueMillis));
    }

    /**
     * Returns whether a pending {@code replacement} results from a rule change or a reschedule of the running series.
     * One that follows a cancel can have the same rule and state, but is due at its own fire time.
     */
    static boolean continuesRunningSeries(@Nullable MessageRecord replacement, MessageRecord runningMessage) {
        SerializedRecurrence series = replacement == null ? null : replacement.getSeries();
        if (replacement == null
                || series == null
                || runningMessage.getSeries() == null
                || !runningMessage.key().isPrimary()) {
            return false;
        }
        RuleChange change = RuleChange.decode(series.recurrenceState());
        return (change != null && change.isOccurrenceStarted())
                || (series.equals(runningMessage.getSeries()) && !series.hasFireTime(replacement.dueMillis()));
    }

    /**
     * Returns whether the due in-doubt schedule of {@code newSeries} needs a copy for its first occurrence. It does only
     * if its schedule is new, and {@code oldMessage} has neither run since that fire time nor is due or paused.
     */
    static boolean needsSeriesCopy(SerializedRecurrence newSeries, MessageRecord oldMessage, long nowMillis) {
        byte[] newProgress = newSeries.recurrenceState();
        byte[] oldProgress = getResolvedSeries(getSeries(oldMessage)).recurrenceState();
        return !oldMessage.isPaused()
                && !ProgressLayout.hasFlag(newProgress, ProgressLayout.NO_OCCURRENCE)
                && !newSeries.isContinuationOf(getSeries(oldMessage))
                && ProgressLayout.getFireTimeMillis(oldProgress) > nowMillis
                && ProgressLayout.getLastEndMillis(oldProgress) < ProgressLayout.getFireTimeMillis(newProgress);
    }

    static SerializedRecurrence getSeries(MessageRecord message) {
        return Objects.requireNonNull(message.getSeries());
    }

    private static SerializedRecurrence getResolvedSeries(SerializedRecurrence series) {
        RuleChange change = RuleChange.decode(series.recurrenceState());
        return change == null ? series : new SerializedRecurrence(change.previousRule(), change.previousProgress());
    }

    private static byte[] encodeChange(
            MessageRecord newMessage,
            long fireTimeMillis,
            SerializedRecurrence previous,
            OccurrenceStatus status,
            long nextDueMillis) {
        SerializedRecurrence series = getSeries(newMessage);
        return new RuleChange(
                        ProgressLayout.getRequestedStartMillis(series.recurrenceState()),
                        series.hasExplicitStart(),
                        fireTimeMillis,
                        previous.rule(),
                        previous.recurrenceState(),
                        status,
                        nextDueMillis)
                .encode();
    }
}
