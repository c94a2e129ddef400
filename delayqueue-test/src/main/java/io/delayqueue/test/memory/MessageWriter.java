package io.delayqueue.test.memory;

import io.delayqueue.Outcome;
import io.delayqueue.internal.store.MessageBody;
import io.delayqueue.internal.store.MessageKey;
import io.delayqueue.internal.store.MessageOptions;
import io.delayqueue.internal.store.WriteCommand;
import java.util.Objects;
import lombok.RequiredArgsConstructor;
import org.jspecify.annotations.Nullable;

/** Applies schedule, reschedule and cancel to a {@link MessageTable}, as {@code include/apply-command.lua} does. */
@RequiredArgsConstructor
final class MessageWriter {

    private final MessageTable messageTable;
    private final VirtualClock clock;

    /** {@code heldPosition} is the position that the command took in the group of {@code body} when it was held. */
    Outcome apply(
            WriteCommand.Kind kind,
            MessageKey key,
            DueTimes dueTimes,
            @Nullable MessageBody body,
            @Nullable SequenceKey heldPosition) {
        if (kind == WriteCommand.Kind.CANCEL) {
            return messageTable.cancel(messageTable.resolveKey(key.id()));
        }
        if (kind == WriteCommand.Kind.RESCHEDULE) {
            MessageRecord target = messageTable.findActive(key);
            boolean sameGroup = target != null
                    && body != null
                    && Objects.equals(target.getGroup(), body.options().group());
            return reschedule(messageTable.resolveKey(key.id()), dueTimes, false, sameGroup ? heldPosition : null);
        }
        MessageRecord message =
                MessageRecord.of(key, dueTimes, Objects.requireNonNull(body)).withSequenceKey(heldPosition);
        if (kind == WriteCommand.Kind.SCHEDULE) {
            return schedule(message);
        }
        boolean treatRunningAsAbsent =
                kind == WriteCommand.Kind.IF_ABSENT_OR_RUNNING && messageTable.isRunningAndActive(key);
        if (!treatRunningAsAbsent && messageTable.findActive(key) != null) {
            messageTable.dropMarks(key);
            return Outcome.KEPT;
        }
        return schedule(message) == Outcome.KEPT ? Outcome.KEPT : Outcome.CREATED;
    }

    private Outcome schedule(MessageRecord message) {
        MessageRecord existingMessage = messageTable.findActive(message.key());
        MessageOptions options = message.body().options();
        if (options.series() != null) {
            return messageTable
                    .getSeriesScheduler()
                    .scheduleSeries(
                            message.withPaused(existingMessage != null && existingMessage.isPaused()), existingMessage);
        }
        if (options.maxWait() == null) {
            return messageTable.put(message);
        }
        Long previousFirstScheduledAtMillis =
                existingMessage == null || messageTable.isRunningAndActive(existingMessage.key())
                        ? null
                        : existingMessage.firstScheduledAtMillis();
        long firstScheduledAtMillis =
                previousFirstScheduledAtMillis != null ? previousFirstScheduledAtMillis : clock.millis();
        long deadlineMillis = firstScheduledAtMillis + options.maxWait().toMillis();
        long dueMillis = Math.min(message.dueMillis(), deadlineMillis);
        // Expiry counts from scheduledForMillis, so a deadline that passed before this call must not become that time.
        long scheduledForMillis = message.getScheduledForMillis() == message.dueMillis()
                ? Math.min(message.dueMillis(), Math.max(deadlineMillis, clock.millis()))
                : message.getScheduledForMillis();
        SequenceKey heldPosition = message.sequenceKey();
        return messageTable.put(message.withDueTimes(new DueTimes(dueMillis, scheduledForMillis))
                .withSequenceKey(heldPosition != null && heldPosition.timeMillis() <= dueMillis ? heldPosition : null)
                .withFirstScheduledAtMillis(firstScheduledAtMillis));
    }

    /** See {@link MessageRecord#withNewDueTimes} for {@code keepsEarlierPosition}. */
    Outcome reschedule(MessageKey key, DueTimes newDueTimes, boolean keepsEarlierPosition) {
        return reschedule(key, newDueTimes, keepsEarlierPosition, null);
    }

    private Outcome reschedule(
            MessageKey key, DueTimes newDueTimes, boolean keepsEarlierPosition, @Nullable SequenceKey heldPosition) {
        MessageRecord message = messageTable.findActive(key);
        if (message == null) {
            return Outcome.NOT_FOUND;
        }
        // A replayed occurrence or a dead-letter callback keeps the time that its handler sees.
        DueTimes oldDueTimes = message.requestedTimes();
        boolean keepsScheduledFor = !key.isPrimary()
                && !key.equals(MessageKey.ofInDoubtCopy(key.id()))
                && oldDueTimes.dueMillis() != oldDueTimes.scheduledForMillis();
        DueTimes dueTimes = keepsScheduledFor
                ? new DueTimes(newDueTimes.dueMillis(), oldDueTimes.scheduledForMillis())
                : newDueTimes;
        boolean isRunning = messageTable.findWaiting(key) == null;
        if (messageTable.isRunningAndActive(key)) {
            messageTable.put(message.copyForRedelivery(key, dueTimes).withSequenceKey(heldPosition));
        } else if (!isRunning
                && message.getGroup() == null
                && !message.isPaused()
                && dueTimes.dueMillis() == dueTimes.scheduledForMillis()) {
            messageTable.put(message.withDueMillis(dueTimes.dueMillis()));
        } else {
            MessageRecord movedMessage = message.withNewDueTimes(dueTimes, keepsEarlierPosition);
            messageTable.put(
                    movedMessage.sequenceKey() == null ? movedMessage.withSequenceKey(heldPosition) : movedMessage);
        }
        return isRunning ? Outcome.RUNNING : Outcome.RESCHEDULED;
    }
}
