package io.delayqueue.test.memory;

import static io.delayqueue.test.memory.SeriesContinuation.continueAfterOccurrence;
import static io.delayqueue.test.memory.SeriesContinuation.continueSeries;
import static io.delayqueue.test.memory.SeriesContinuation.getSeries;
import static io.delayqueue.test.memory.SeriesContinuation.getUnstartedStatus;
import static io.delayqueue.test.memory.SeriesContinuation.isOccurrenceStarted;

import io.delayqueue.Outcome;
import io.delayqueue.internal.recurrence.ProgressLayout;
import io.delayqueue.internal.recurrence.RuleChange.OccurrenceStatus;
import io.delayqueue.internal.store.MessageKey;
import io.delayqueue.internal.store.SerializedRecurrence;
import io.delayqueue.internal.store.Settlement.NextOccurrence;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Schedules, advances and finishes series (recurring messages), so that none repeats or loses an occurrence. */
final class SeriesScheduler {

    private final MessageTable messageTable;
    private final GroupScheduler groupScheduler;
    private final VirtualClock clock;
    private final FinishedSeriesTable finishedTable;

    SeriesScheduler(MessageTable messageTable, GroupScheduler groupScheduler, VirtualClock clock) {
        this.groupScheduler = groupScheduler;
        this.messageTable = messageTable;
        this.clock = clock;
        this.finishedTable = new FinishedSeriesTable(clock);
    }

    /** Stores {@code message}. It continues the series {@code oldMessage}, or else a finished series of its id. */
    Outcome scheduleSeries(MessageRecord message, @Nullable MessageRecord oldMessage) {
        MessageKey key = message.key();
        SerializedRecurrence oldSeries = oldMessage == null ? null : oldMessage.getSeries();
        if (oldMessage == null && keepsFinishedSeries(message)) {
            return Outcome.KEPT;
        }
        if (oldMessage == null || oldSeries == null) {
            return messageTable.put(continueFinishedSeries(message));
        }
        boolean hasSameGroup = Objects.equals(message.getGroup(), oldMessage.getGroup());
        if (hasSameGroup && getSeries(message).isContinuationOf(oldSeries)) {
            return updateSeries(oldMessage
                    .withBody(message.body())
                    .withRecurrenceState(oldSeries.recurrenceState())
                    .withInDoubt(false)
                    .withMarks(Set.of()));
        }
        if (messageTable.isRunningAndActive(key) || messageTable.findSeriesChange(key) != null) {
            return messageTable.put(continueSeries(message, oldSeries, OccurrenceStatus.STARTED));
        }
        if (messageTable.findWaiting(key) != null
                && isOccurrenceStarted(oldMessage)
                && changeStartedSeries(oldMessage, message)) {
            return Outcome.REPLACED;
        }
        return messageTable.put(continueSeries(message, oldSeries, getUnstartedStatus(oldSeries, clock.millis())));
    }

    /** Returns false if {@code oldMessage} has not started, but only has the requested time of an earlier due time. */
    private boolean changeStartedSeries(MessageRecord oldMessage, MessageRecord newMessage) {
        // Redis flushes its buffered writes before it reads the due time, which can change the order of groups.
        groupScheduler.flush();
        long dueMillis = oldMessage.getOriginalDueMillis();
        MessageRecord message = oldMessage.withDueTimes(
                new DueTimes(dueMillis, oldMessage.withDueMillis(dueMillis).getScheduledForMillis()));
        if (isOccurrenceStarted(message)) {
            messageTable.put(continueAfterOccurrence(message, newMessage, 0));
        }
        return isOccurrenceStarted(message);
    }

    private Outcome updateSeries(MessageRecord message) {
        if (messageTable.findPendingReplacement(message.key()).isPresent()) {
            return messageTable.put(message);
        }
        messageTable.updateActive(message.key(), oldMessage -> message);
        return Outcome.REPLACED;
    }

    /** Returns whether scheduling {@code message} has no effect. It then restarts the retention of a finished series. */
    private boolean keepsFinishedSeries(MessageRecord message) {
        SerializedRecurrence series = getSeries(message);
        SerializedRecurrence finishedSeries =
                finishedTable.findSeries(message.key().id());
        boolean isKept = ProgressLayout.hasFlag(series.recurrenceState(), ProgressLayout.NO_OCCURRENCE)
                || (finishedSeries != null && series.isContinuationOf(finishedSeries));
        if (isKept && finishedSeries != null) {
            finishedTable.rememberSeries(message.key().id(), finishedSeries);
        }
        return isKept;
    }

    /** Returns {@code message}, as the continuation of its id's finished series if it is a series and there is one. */
    MessageRecord continueFinishedSeries(MessageRecord message) {
        SerializedRecurrence finishedSeries =
                finishedTable.findSeries(message.key().id());
        return finishedSeries == null
                        || message.getSeries() == null
                        || !message.key().isPrimary()
                ? message
                : continueSeries(message, finishedSeries, OccurrenceStatus.NOT_DUE);
    }

    boolean isFinishedSeries(String id) {
        return finishedTable.findSeries(id) != null;
    }

    void forgetFinishedSeries(String id) {
        finishedTable.forgetSeries(id);
    }

    /**
     * For a running occurrence that needs another attempt: if its pending replacement changes the series, moves that
     * change into the running message and returns true. Unless {@code isExecuted}, that requires an earlier attempt.
     */
    boolean mergeSeriesChange(MessageKey key, boolean isExecuted) {
        MessageRecord newMessage = messageTable.findSeriesChange(key);
        if (newMessage == null) {
            return false;
        }
        MessageRecord runningMessage = messageTable.getRunningMessage(key);
        boolean isResolved =
                !ProgressLayout.hasFlag(getSeries(runningMessage).recurrenceState(), ProgressLayout.RULE_CHANGED);
        if (!isOccurrenceStarted(runningMessage) && !(isExecuted && isResolved)) {
            return false;
        }
        messageTable.removePendingReplacement(key);
        long nextDueMillis = getSeries(newMessage).hasFireTime(newMessage.dueMillis()) ? 0 : newMessage.dueMillis();
        messageTable.updateRunning(continueAfterOccurrence(runningMessage, newMessage, nextDueMillis));
        return true;
    }

    /** Stores a rule change or a reschedule after the attempt of {@code endedMessage}. */
    void applySeriesChange(
            MessageRecord newMessage, MessageRecord endedMessage, @Nullable NextOccurrence nextOccurrence) {
        SerializedRecurrence series = getSeries(endedMessage);
        SerializedRecurrence nextSeries = nextOccurrence == null
                ? series
                : new SerializedRecurrence(series.rule(), nextOccurrence.recurrenceState());
        if (!series.equals(newMessage.getSeries())) {
            messageTable.put(continueSeries(newMessage, nextSeries, getUnstartedStatus(nextSeries, clock.millis())));
        } else if (nextOccurrence != null && nextOccurrence.dueMillis() == NextOccurrence.NONE_DUE) {
            finishedTable.rememberSeries(endedMessage.key().id(), nextSeries);
        } else {
            messageTable.put(newMessage.withRecurrenceState(nextSeries.recurrenceState()));
        }
    }

    /** Stores the occurrence after {@code endedMessage}, or remembers the series if that was its last. */
    void advanceSeries(MessageRecord endedMessage, NextOccurrence nextOccurrence) {
        MessageRecord nextMessage = endedMessage
                .copyForRedelivery(endedMessage.key(), DueTimes.at(nextOccurrence.dueMillis()))
                .withRecurrenceState(nextOccurrence.recurrenceState());
        if (nextOccurrence.dueMillis() == NextOccurrence.NONE_DUE) {
            finishedTable.rememberSeries(endedMessage.key().id(), getSeries(nextMessage));
        } else {
            messageTable.put(nextMessage);
        }
    }
}
