package io.delayqueue.test.memory;

import io.delayqueue.Outcome;
import io.delayqueue.internal.store.MessageBody;
import io.delayqueue.internal.store.MessageKey;
import io.delayqueue.internal.store.WriteCommand.Kind;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import lombok.RequiredArgsConstructor;
import org.jspecify.annotations.Nullable;

/**
 * Applies a command to an id that has earlier held changes, so that the result follows the order of holding rather than
 * of release. That relies on those changes blocking the id's message.
 */
@RequiredArgsConstructor
final class HeldConflictResolver {

    private final MessageTable messageTable;
    private final InDoubtResolver inDoubtResolver;

    /** Applies a command, and leaves in {@code earlierChanges} those that remain held. */
    Outcome apply(
            List<HeldChange> earlierChanges,
            Kind kind,
            String id,
            DueTimes dueTimes,
            @Nullable MessageBody body,
            @Nullable SequenceKey heldPosition) {
        Outcome outcome = messageTable.getWriter().apply(kind, MessageKey.of(id), dueTimes, body, heldPosition);
        if (kind == Kind.RESCHEDULE) {
            earlierChanges.removeIf(change -> change.kind() == Kind.RESCHEDULE);
            earlierChanges.replaceAll(change ->
                    change.isSchedule() ? change.withCommand(change.kind(), dueTimes, change.body()) : change);
            return outcome == Outcome.NOT_FOUND && earlierChanges.stream().anyMatch(HeldChange::isSchedule)
                    ? Outcome.RESCHEDULED
                    : outcome;
        }
        if (kind == Kind.SCHEDULE || kind == Kind.CANCEL) {
            for (HeldChange change : earlierChanges) {
                Outcome dropOutcome = change.isCopyMarker()
                        ? messageTable.cancel(inDoubtResolver.flushAndGetCopyKey(id))
                        : change.isSchedule() ? Outcome.CANCELLED : Outcome.NOT_FOUND;
                if (kind == Kind.CANCEL && (outcome == Outcome.NOT_FOUND || dropOutcome == Outcome.RUNNING)) {
                    outcome = dropOutcome;
                }
            }
            // A series or a maxWait inherits from the message that it replaces, so it depends on an earlier cancel.
            boolean inherits = body != null
                    && (body.options().series() != null || body.options().maxWait() != null);
            // Unlike an earlier cancel, a schedule removes no replays, and forgets no finished series.
            boolean leavesOneOffRuns = kind == Kind.SCHEDULE
                    && (!messageTable.findOneOffKeys(id, 1).isEmpty()
                            || messageTable.getSeriesScheduler().isFinishedSeries(id));
            earlierChanges.removeIf(change ->
                    !(inherits && change.kind() == Kind.CANCEL) && !(leavesOneOffRuns && change.cancelsOneOffRuns()));
        } else if (outcome != Outcome.KEPT) {
            // An earlier reschedule must not move the message that an ifAbsent has created.
            long firstScheduleIndex = earlierChanges.stream()
                    .takeWhile(change -> !change.isSchedule())
                    .count();
            earlierChanges.subList(0, (int) firstScheduleIndex).removeIf(change -> change.kind() == Kind.RESCHEDULE);
        }
        if (outcome != Outcome.KEPT) {
            earlierChanges.replaceAll(change -> change.withSuperseded(change.kind() == Kind.CANCEL));
        }
        // Committing an earlier cancel deletes the message, so the command is repeated as an ifAbsent after it.
        // Compares indexes, since a transaction can hold two equal cancels.
        Map<String, Integer> lastIndexByTransaction = new HashMap<>();
        for (int i = 0; i < earlierChanges.size(); i++) {
            lastIndexByTransaction.put(earlierChanges.get(i).transactionId(), i);
        }
        earlierChanges.addAll(lastIndexByTransaction.values().stream()
                .sorted()
                .map(earlierChanges::get)
                .filter(change -> change.kind() == Kind.CANCEL)
                .map(change ->
                        change.withCommand(Kind.IF_ABSENT, dueTimes, body).withSequenceKey(heldPosition))
                .toList());
        return outcome;
    }
}
