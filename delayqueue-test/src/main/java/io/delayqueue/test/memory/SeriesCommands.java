package io.delayqueue.test.memory;

import io.delayqueue.Outcome;
import io.delayqueue.internal.store.MessageKey;
import java.util.Optional;
import lombok.RequiredArgsConstructor;

/** Applies the admin operations that only a series has: extra runs, pausing and resuming. */
@RequiredArgsConstructor
final class SeriesCommands {

    private final MessageTable messageTable;
    private final GroupScheduler groupScheduler;
    private final VirtualClock clock;
    private long extraRunCount;

    /** Adds an extra run and returns true, if {@code key} has a series with no retry that could be made due instead. */
    boolean tryAddExtraRun(MessageKey key) {
        MessageRecord series = messageTable.findActive(key);
        if (series == null || !series.isSeries() || awaitsRetry(series)) {
            return false;
        }
        messageTable.put(series.copyForRedelivery(
                MessageKey.ofExtraRun(key.id(), clock.millis(), ++extraRunCount), DueTimes.at(clock.millis())));
        return true;
    }

    /** A postponement counts no attempt, but makes the due time later than the scheduled time. */
    private boolean awaitsRetry(MessageRecord series) {
        long dueMillis = series.getOriginalDueMillis();
        return messageTable.findWaiting(series.key()) != null
                && !series.isPaused()
                && (series.attemptHistory().attemptCount() > 0
                        || (dueMillis > clock.millis() && series.getScheduledForMillis() < dueMillis));
    }

    /** Returns empty if the message is not a series. */
    Optional<Outcome> setPaused(String id, boolean paused) {
        MessageKey key = messageTable.resolveKey(id);
        MessageRecord series = messageTable.findActive(key);
        if (series == null) {
            return Optional.of(Outcome.NOT_FOUND);
        } else if (!series.isSeries()) {
            return Optional.empty();
        } else if (series.isPaused() == paused) {
            return Optional.of(Outcome.KEPT);
        } else if (messageTable.findWaiting(key) == null) {
            messageTable.updateActive(key, message -> message.withPaused(paused));
            MessageRecord runningMessage = messageTable.getRunningMessage(key);
            messageTable.updateRunning(runningMessage.withPaused(paused && runningMessage.isSeries()));
            return Optional.of(Outcome.RUNNING);
        }
        long dueMillis = series.getOriginalDueMillis();
        messageTable.put(series.withDueMillis(dueMillis)
                .withPaused(paused)
                .withSequenceKey(
                        paused || series.getGroup() == null
                                ? null
                                : groupScheduler.orderTable.createSequenceKey(
                                        Math.max(SequenceKey.BLOCKING_TIME_MILLIS + 1, dueMillis))));
        return Optional.of(Outcome.RESCHEDULED);
    }
}
