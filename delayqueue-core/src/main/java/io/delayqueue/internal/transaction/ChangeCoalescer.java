package io.delayqueue.internal.transaction;

import io.delayqueue.internal.store.MessageBody;
import io.delayqueue.internal.store.MessageOptions;
import io.delayqueue.internal.store.SerializedRecurrence;
import io.delayqueue.internal.store.WriteCommand;
import io.delayqueue.internal.store.WriteCommand.Kind;
import java.util.List;
import java.util.Objects;

/**
 * Reduces a transaction's commands for one id to a shorter list with the same effect, whatever the id's stored state.
 * After a crash every held (prepared, uncommitted) message is delivered as in doubt, so a message that the transaction
 * itself replaced or cancelled should not be held. A <i>series</i> is a recurring message.
 *
 * <p>These rules repeat those of {@code apply-command.lua}; {@code ChangeCoalescerModelTest} checks that they agree.
 */
final class ChangeCoalescer {

    private ChangeCoalescer() {}

    /** Merges {@code command} into {@code coalescedCommands}, and returns false if it certainly has no effect. */
    static boolean coalesce(List<WriteCommand> coalescedCommands, WriteCommand command) {
        if (coalescedCommands.isEmpty()) {
            return coalescedCommands.add(command);
        }
        boolean cancelled = getLast(coalescedCommands).kind() == Kind.CANCEL;
        if (command.kind() == Kind.RESCHEDULE) {
            if (!cancelled) {
                applyReschedule(coalescedCommands, command);
            }
            return !cancelled;
        }
        if (command.kind() == Kind.SCHEDULE || command.kind() == Kind.CANCEL) {
            applyReplacement(coalescedCommands, command);
            return true;
        }
        if (cancelled) {
            // After a cancel the id is absent, so an ifAbsent is unconditional.
            applyReplacement(coalescedCommands, command.withKind(Kind.SCHEDULE));
            return true;
        }
        return canIfAbsentApply(coalescedCommands, command) && coalescedCommands.add(command);
    }

    private static boolean canIfAbsentApply(List<WriteCommand> coalescedCommands, WriteCommand command) {
        // IF_ABSENT_OR_RUNNING also applies to a running message without a pending replacement.
        return coalescedCommands.stream().noneMatch(previous -> previous.kind().isSchedule())
                || (command.kind() == Kind.IF_ABSENT_OR_RUNNING
                        && coalescedCommands.stream().allMatch(ChangeCoalescer::canLeaveRunningMessage));
    }

    /** Returns whether a running message can still be neither cancelled nor replaced after {@code command}. */
    private static boolean canLeaveRunningMessage(WriteCommand command) {
        return command.kind() == Kind.IF_ABSENT || getOptions(command).series() != null;
    }

    /** Merges a SCHEDULE or CANCEL. */
    private static void applyReplacement(List<WriteCommand> coalescedCommands, WriteCommand command) {
        if (!dependsOnPreviousMessage(command)) {
            clearExceptCancel(coalescedCommands, command);
            coalescedCommands.add(command);
            return;
        }
        int previousIndex = coalescedCommands.size() - 1;
        while (previousIndex >= 0
                && !coalescedCommands.get(previousIndex).kind().isSchedule()) {
            previousIndex--;
        }
        if (previousIndex < 0 || coalescedCommands.get(previousIndex).kind() != Kind.SCHEDULE) {
            // Only the store knows which message this command replaces.
            coalescedCommands.add(command);
            return;
        }
        MessageOptions options = getOptions(command);
        MessageOptions previousOptions = getOptions(coalescedCommands.get(previousIndex));
        if (options.series() == null && previousOptions.maxWait() != null) {
            // Both inherit the start of maxWait from the same message, and a reschedule between them keeps it.
            coalescedCommands.subList(previousIndex, coalescedCommands.size()).clear();
            coalescedCommands.add(command);
        } else if (options.series() != null && previousOptions.series() != null) {
            // Even another rule continues the stored series, so the store applies both unless they can be merged.
            if (!tryMergeSeries(coalescedCommands, previousIndex, command)) {
                coalescedCommands.add(command);
            }
        } else {
            // The previous command replaces the stored message, so this one must inherit nothing from it.
            clearExceptCancel(coalescedCommands, command);
            if (coalescedCommands.isEmpty()) {
                coalescedCommands.add(WriteCommand.cancel(command.id()).withKind(Kind.CANCEL_PRIMARY));
            }
            coalescedCommands.add(command);
        }
    }

    /** Removes the commands that {@code command} supersedes. A schedule leaves a CANCEL, which also cancels replays. */
    private static void clearExceptCancel(List<WriteCommand> coalescedCommands, WriteCommand command) {
        coalescedCommands.removeIf(previous -> previous.kind() != Kind.CANCEL || command.kind() == Kind.CANCEL);
    }

    /** Merges {@code command} if it only updates the series that the SCHEDULE at {@code previousIndex} leaves. */
    private static boolean tryMergeSeries(
            List<WriteCommand> coalescedCommands, int previousIndex, WriteCommand command) {
        WriteCommand previous = coalescedCommands.get(previousIndex);
        SerializedRecurrence series = Objects.requireNonNull(getOptions(command).series());
        SerializedRecurrence previousSeries =
                Objects.requireNonNull(getOptions(previous).series());
        // Without an explicit start, the previous command may keep a stored one, which only the store can compare.
        if (!Objects.equals(command.group(), previous.group())
                || !series.isContinuationOf(previousSeries)
                || (series.hasExplicitStart() && !previousSeries.hasExplicitStart())) {
            return false;
        }
        // A continuation replaces the body, but keeps the due time and recurrence state.
        MessageBody body = Objects.requireNonNull(command.body());
        MessageBody mergedBody = body.withOptions(body.options().withSeries(previousSeries));
        coalescedCommands.set(previousIndex, WriteCommand.schedule(command.id(), previous.dueTime(), mergedBody));
        return true;
    }

    private static void applyReschedule(List<WriteCommand> coalescedCommands, WriteCommand command) {
        if (coalescedCommands.stream().noneMatch(ChangeCoalescer::dependsOnPreviousMessage)) {
            coalescedCommands.replaceAll(previous ->
                    new WriteCommand(previous.kind(), previous.id(), command.dueTime(), previous.body(), null));
            // Without an unconditional SCHEDULE the stored message may remain, and still needs the RESCHEDULE.
            if (getLast(coalescedCommands).kind() == Kind.SCHEDULE) {
                return;
            }
        }
        if (getLast(coalescedCommands).kind() == Kind.RESCHEDULE) {
            coalescedCommands.remove(coalescedCommands.size() - 1);
        }
        coalescedCommands.add(command);
    }

    /**
     * Returns whether the due time can depend on the message that {@code command} replaces: a series continues a
     * stored one, and maxWait counts from when the replaced message was first scheduled.
     */
    private static boolean dependsOnPreviousMessage(WriteCommand command) {
        return getOptions(command).series() != null || getOptions(command).maxWait() != null;
    }

    private static MessageOptions getOptions(WriteCommand command) {
        MessageBody body = command.body();
        return body == null ? MessageOptions.NONE : body.options();
    }

    private static WriteCommand getLast(List<WriteCommand> coalescedCommands) {
        return coalescedCommands.get(coalescedCommands.size() - 1);
    }
}
