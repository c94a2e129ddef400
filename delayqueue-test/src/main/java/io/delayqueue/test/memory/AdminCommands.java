package io.delayqueue.test.memory;

import io.delayqueue.DeadFilter;
import io.delayqueue.Outcome;
import io.delayqueue.internal.store.AdminPartition.BulkStepResult;
import io.delayqueue.internal.store.MessageKey;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import lombok.RequiredArgsConstructor;

/** Applies the admin operations that change messages. A bulk operation completes in one step. */
@RequiredArgsConstructor
final class AdminCommands {

    private final MessageTable messageTable;
    private final HeldChangeTable heldChangeTable;
    private final CommandProcessor commandProcessor;
    private final SeriesCommands seriesCommands;
    private final DeadLetterTable deadLetterTable;
    private final VirtualClock clock;

    Outcome runNow(String id) {
        Outcome outcome = runMessageNow(messageTable.resolveKey(id));
        return commandProcessor.runNow(id) && outcome == Outcome.NOT_FOUND ? Outcome.RESCHEDULED : outcome;
    }

    private Outcome runMessageNow(MessageKey key) {
        if (seriesCommands.tryAddExtraRun(key)) {
            return Outcome.CREATED;
        }
        MessageRecord waitingMessage = messageTable.findWaiting(key);
        if (waitingMessage != null && waitingMessage.getOriginalDueMillis() <= clock.millis()) {
            return Outcome.RESCHEDULED;
        }
        long scheduledForMillis = waitingMessage == null
                ? clock.millis()
                : Math.min(waitingMessage.getScheduledForMillis(), clock.millis());
        return messageTable.isRunningAndActive(key) || messageTable.isRunningAndCancelled(key)
                ? Outcome.RUNNING
                : messageTable.getWriter().reschedule(key, new DueTimes(clock.millis(), scheduledForMillis), true);
    }

    BulkStepResult cancelGroup(String group) {
        int heldCount = commandProcessor.cancelGroup(group);
        List<MessageKey> keys = Stream.concat(
                        messageTable.getWaitingMessages().stream().map(MessageRecord::key),
                        messageTable.getRunningKeys().stream())
                .filter(key -> {
                    MessageRecord message = messageTable.findActive(key);
                    return message != null && group.equals(message.getGroup());
                })
                .toList();
        keys.forEach(messageTable::cancel);
        return new BulkStepResult((long) heldCount + keys.size(), 0, null, 0);
    }

    BulkStepResult replayDeadLetters(DeadFilter filter, long dueMicros, long intervalMicros) {
        List<MessageRecord> deadLetters = deadLetterTable.find(filter).stream()
                .sorted(Comparator.comparing(
                        deadLetter -> Objects.requireNonNull(deadLetter.key().suffix())))
                .toList();
        long nextDueMicros = Math.max(dueMicros, clock.millis() * 1000);
        long replayedCount = 0;
        for (MessageRecord deadLetter : deadLetters) {
            if (replayDeadLetter(deadLetter, nextDueMicros / 1000)) {
                replayedCount++;
                nextDueMicros += intervalMicros;
            }
        }
        return new BulkStepResult(replayedCount, deadLetters.size() - replayedCount, null, nextDueMicros);
    }

    /** Returns false if the id has a newer message. An occurrence of a series gets its own key, so it never does. */
    private boolean replayDeadLetter(MessageRecord deadLetter, long dueMillis) {
        String id = deadLetter.key().id();
        boolean isOccurrence = deadLetter.body().options().series() != null;
        if (!isOccurrence && (messageTable.contains(MessageKey.of(id)) || heldChangeTable.contains(id))) {
            return false;
        }
        MessageRecord message = deadLetter.copyForRedelivery(
                isOccurrence ? new MessageKey(id, "replay-" + deadLetter.key().suffix()) : MessageKey.of(id),
                new DueTimes(dueMillis, isOccurrence ? deadLetter.getScheduledForMillis() : dueMillis));
        SequenceKey sequenceKey = deadLetter.sequenceKey();
        messageTable.put(message.withSequenceKey(sequenceKey == null ? null : sequenceKey.toUnblocked()));
        deadLetterTable.remove(deadLetter);
        // The dead-letter callback has the dead letter's key, and must not compensate for a message that may now
        // succeed.
        messageTable.cancelWithoutHistory(deadLetter.key());
        return true;
    }
}
