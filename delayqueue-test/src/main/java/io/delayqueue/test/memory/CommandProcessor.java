package io.delayqueue.test.memory;

import io.delayqueue.Outcome;
import io.delayqueue.internal.store.MessageBody;
import io.delayqueue.internal.store.MessageKey;
import io.delayqueue.internal.store.WriteCommand;
import io.delayqueue.internal.store.WriteCommand.Kind;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * Applies write commands, either immediately or by a transaction's two-phase commit: hold (prepare), then release
 * (commit) or discard (rollback). A held change whose transaction reports neither before its deadline is in doubt.
 */
final class CommandProcessor {

    private final MessageTable messageTable;
    private final HeldChangeTable heldChangeTable;
    private final VirtualClock clock;
    private final InDoubtResolver inDoubtResolver;
    private final HeldConflictResolver conflictResolver;

    CommandProcessor(
            MessageTable messageTable,
            HeldChangeTable heldChangeTable,
            GroupScheduler groupScheduler,
            VirtualClock clock) {
        this.messageTable = messageTable;
        this.heldChangeTable = heldChangeTable;
        this.clock = clock;
        this.inDoubtResolver = new InDoubtResolver(messageTable, groupScheduler, clock);
        this.conflictResolver = new HeldConflictResolver(messageTable, inDoubtResolver);
    }

    Outcome apply(WriteCommand command) {
        WriteCommand.TransactionRef transactionRef = command.transactionRef();
        if (transactionRef != null && command.kind() == Kind.RENEW) {
            heldChangeTable.renewHolds(transactionRef);
            return Outcome.DEFERRED;
        }
        String id = command.id();
        List<HeldChange> heldChanges = heldChangeTable.removeHeldChanges(id);
        boolean isCompletion = command.kind() == Kind.RELEASE || command.kind() == Kind.DISCARD;
        if (transactionRef != null && isCompletion) {
            inDoubtResolver.restoreTimedOutChanges(
                    id, heldChanges, transactionRef.transactionId(), command.kind() == Kind.RELEASE);
        }
        DueTimes dueTimes = DueTimes.of(command.dueTime(), clock);
        Outcome outcome = Outcome.DEFERRED;
        Outcome oneOffOutcome = cancelsOneOffRuns(command, heldChanges) ? cancelOneOffRuns(id) : Outcome.NOT_FOUND;
        if (transactionRef == null) {
            Kind kind = command.kind() == Kind.CANCEL_PRIMARY ? Kind.CANCEL : command.kind();
            outcome = conflictResolver.apply(heldChanges, kind, id, dueTimes, command.body(), null);
        } else if (isCompletion) {
            heldChanges = complete(id, heldChanges, transactionRef.transactionId(), command.kind() == Kind.RELEASE);
        } else {
            hold(command, transactionRef, dueTimes, heldChanges);
        }
        heldChangeTable.putHeldChanges(id, heldChanges);
        return transactionRef == null && (outcome == Outcome.NOT_FOUND || oneOffOutcome == Outcome.RUNNING)
                ? oneOffOutcome
                : outcome;
    }

    private void hold(
            WriteCommand command,
            WriteCommand.TransactionRef transactionRef,
            DueTimes dueTimes,
            List<HeldChange> heldChanges) {
        MessageKey key = MessageKey.of(command.id());
        MessageRecord rescheduledMessage = command.kind() == Kind.RESCHEDULE ? messageTable.findActive(key) : null;
        long deadlineMillis = clock.millis() + transactionRef.timeout().toMillis();
        MessageBody body = rescheduledMessage != null ? rescheduledMessage.body() : command.body();
        Kind kind = command.kind() == Kind.CANCEL_PRIMARY ? Kind.CANCEL : command.kind();
        if (kind.isSchedule() && heldChanges.isEmpty() && messageTable.findActive(key) == null) {
            // An ifAbsent that finds no message is unconditional, so that it precedes a later one that is released
            // first.
            kind = Kind.SCHEDULE;
        }
        heldChanges.add(new HeldChange(transactionRef.transactionId(), kind, dueTimes, deadlineMillis, body)
                .withKeepsOneOffRuns(command.kind() == Kind.CANCEL_PRIMARY));
    }

    /** Applies a transaction's changes if it has committed, and returns the changes that remain held. */
    private List<HeldChange> complete(
            String id, List<HeldChange> heldChanges, String transactionId, boolean committed) {
        List<HeldChange> remainingChanges = new ArrayList<>();
        boolean anyApplied = false;
        for (HeldChange change : heldChanges) {
            Kind kind = change.kind();
            if (kind == null || !change.transactionId().equals(transactionId)) {
                HeldChange remainingChange =
                        anyApplied ? change.withRescheduledMessage(messageTable.findActive(MessageKey.of(id))) : change;
                if (remainingChange.body() != null || remainingChange.timedOutChange() == null) {
                    remainingChanges.add(remainingChange);
                }
            } else if (committed) {
                // A reschedule has a copy but no message if a forced settlement has ended that.
                if (kind == Kind.RESCHEDULE
                        && change.body() != null
                        && !anyApplied
                        && remainingChanges.isEmpty()
                        && !messageTable.contains(MessageKey.of(id))) {
                    kind = Kind.SCHEDULE;
                }
                anyApplied = true;
                conflictResolver.apply(
                        remainingChanges, kind, id, change.dueTimes(), change.body(), change.sequenceKey());
            }
        }
        return remainingChanges;
    }

    private static boolean cancelsOneOffRuns(WriteCommand command, List<HeldChange> heldChanges) {
        WriteCommand.TransactionRef transactionRef = command.transactionRef();
        if (transactionRef == null) {
            return command.kind() == Kind.CANCEL;
        }
        return command.kind() == Kind.RELEASE
                && heldChanges.stream()
                        .anyMatch(change -> change.cancelsOneOffRuns()
                                && change.transactionId().equals(transactionRef.transactionId()));
    }

    private Outcome cancelOneOffRuns(String id) {
        messageTable.getSeriesScheduler().forgetFinishedSeries(id);
        List<MessageKey> keys = inDoubtResolver.flushAndFindOneOffKeys(id, Integer.MAX_VALUE);
        if (keys.isEmpty()) {
            return Outcome.NOT_FOUND;
        }
        return keys.stream().map(messageTable::cancel).toList().contains(Outcome.RUNNING)
                ? Outcome.RUNNING
                : Outcome.CANCELLED;
    }

    /** Makes the changes that transactions hold for an id due now, except for series. Returns whether one of them is a schedule. */
    boolean runNow(String id) {
        List<HeldChange> heldChanges = heldChangeTable.removeHeldChanges(id);
        heldChanges.replaceAll(change -> isRunNowTarget(change)
                        && change.kind() != Kind.CANCEL
                        && change.dueTimes().dueMillis() > clock.millis()
                ? change.withCommand(change.kind(), DueTimes.at(clock.millis()), change.body())
                : change);
        heldChangeTable.putHeldChanges(id, heldChanges);
        return heldChanges.stream().anyMatch(change -> isRunNowTarget(change) && change.isSchedule());
    }

    private static boolean isRunNowTarget(HeldChange change) {
        return change.isTransactionHold()
                && (change.body() == null || change.body().options().series() == null);
    }

    /** Cancels the held messages of {@code group}. Returns the number of their unused ids. */
    int cancelGroup(String group) {
        int cancelledCount = 0;
        for (String id : List.copyOf(heldChangeTable.getHeldChangesById().keySet())) {
            List<HeldChange> groupChanges = heldChangeTable.getHeldChanges(id).stream()
                    .filter(change -> change.isInGroup(group))
                    .toList();
            if (groupChanges.stream().anyMatch(HeldChange::isSchedule)
                    && !messageTable.contains(MessageKey.fromQualifiedId(id))) {
                cancelledCount++;
            }
            if (!groupChanges.isEmpty()) {
                heldChangeTable.putHeldChanges(
                        id,
                        heldChangeTable.removeHeldChanges(id).stream()
                                .flatMap(change ->
                                        change.isInGroup(group) ? change.withoutMessage().stream() : Stream.of(change))
                                .toList());
            }
        }
        return cancelledCount;
    }
}
