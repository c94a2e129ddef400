package io.delayqueue.simulation.rule;

import io.delayqueue.Outcome;
import io.delayqueue.simulation.event.Event;
import io.delayqueue.simulation.event.Execution;
import io.delayqueue.simulation.event.Timestamp;
import io.delayqueue.simulation.spec.MessageSpec;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A message from the call that schedules or replays it until it is finished. For a series that covers all occurrences,
 * and each replayed occurrence or extra run has a lifetime of its own.
 *
 * @param replay null unless a replay began this lifetime
 * @param extraRun null unless this is the lifetime of an extra run
 * @param reschedules the calls that found the message and may have changed its time. The outcome is
 *     {@code DEFERRED} if the call may not have found it.
 * @param removal the first later call after which the message must not be claimed, or null
 * @param conditional whether the call may have had no effect, as an {@code ifAbsent} without a conclusive outcome
 * @param duplication the reschedule of an abandoned transaction that may have added a copy of the message, or null
 * @param executions the executions that started before {@code duplication}
 * @param duplicateExecutions the later ones, each of which is of the message or of its copy
 */
record Lifetime(
        Event.Scheduled scheduled,
        Event.@Nullable DeadLetterRemoved replay,
        Event.@Nullable ExtraRunAdded extraRun,
        List<Event.Rescheduled> reschedules,
        @Nullable Removal removal,
        boolean conditional,
        Event.@Nullable Rescheduled duplication,
        List<Execution> executions,
        List<Execution> duplicateExecutions) {

    void addExecution(Execution execution) {
        boolean mayBeCopy = duplication != null && duplication.interval().startsBefore(execution.interval());
        (mayBeCopy ? duplicateExecutions : executions).add(execution);
    }

    List<Execution> listAllExecutions() {
        return Stream.concat(executions.stream(), duplicateExecutions.stream()).toList();
    }

    /** Returns the executions that were certainly claimed after the end of {@code call}. */
    List<Execution> listExecutionsClaimedAfter(Event call) {
        long endMillis = call.interval().end().millis();
        return Stream.concat(
                        getSteps().stream()
                                .filter(step -> getEarliestClaimMillis(step) > endMillis)
                                .map(Step::current),
                        duplicateExecutions.stream().filter(execution -> execution.dueAtMillis() > endMillis))
                .toList();
    }

    /** Returns whether {@code call} cancels, reschedules or replaces the message, provided that it still exists. */
    boolean isTargetOf(Event call) {
        boolean changesMessage = call instanceof Event.Rescheduled
                || (call instanceof Event.Scheduled other && !other.message().ifAbsent());
        return getMessage().id().equals(call.id())
                && getOrigin().interval().isBefore(call.interval())
                && (call instanceof Event.Cancelled || (changesMessage && !isOneOffRun()));
    }

    MessageSpec getMessage() {
        return scheduled.message();
    }

    /** Returns the call that began this lifetime. */
    Event getOrigin() {
        return replay != null ? replay : extraRun != null ? extraRun : scheduled;
    }

    /** Returns whether this is a replayed occurrence or an extra run. */
    boolean isOneOffRun() {
        return isSeries() && (replay != null || extraRun != null);
    }

    /** Returns whether an execution of the message with this scheduled time can belong to this lifetime. */
    boolean matchesScheduledTime(long scheduledForMillis) {
        if (extraRun != null) {
            return scheduledForMillis >= extraRun.interval().start().millis()
                    && scheduledForMillis <= extraRun.interval().end().millis();
        }
        return !isSeries() || replay == null || replay.deadLetter().scheduledForMillis() == scheduledForMillis;
    }

    boolean isSeries() {
        return getMessage().series() != null;
    }

    /** Returns whether a cancel or a replacement may have ended this lifetime. */
    boolean mayBeRemoved() {
        return removal != null && removal.mayHaveFoundMessage();
    }

    /** Returns the executions of each occurrence; for a message that does not recur, at most one list. */
    List<List<Execution>> groupByOccurrence() {
        return List.copyOf(executions.stream()
                .collect(Collectors.groupingBy(
                        execution -> isSeries() ? execution.scheduledForMillis() : 0,
                        LinkedHashMap::new,
                        Collectors.toList()))
                .values());
    }

    /** Returns each execution with the previous one of its occurrence. */
    List<Step> getSteps() {
        List<Step> steps = new ArrayList<>();
        for (List<Execution> occurrence : groupByOccurrence()) {
            for (int i = 0; i < occurrence.size(); i++) {
                steps.add(new Step(i == 0 ? null : occurrence.get(i - 1), occurrence.get(i)));
            }
        }
        return steps;
    }

    /** Returns whether a reschedule of the running message, which resets its attempts, may explain {@code step}. */
    boolean mayBeRestart(Step step) {
        Execution previous = step.previous();
        return previous != null
                && step.current().attempt() == 1
                && previous.scheduledForMillis() != step.current().scheduledForMillis()
                && reschedules.stream()
                        .anyMatch(call -> call.outcome() != Outcome.RESCHEDULED
                                && !call.runNow()
                                && call.interval().startsBefore(step.current().interval()));
    }

    /** Returns a lower bound of the time at which the step's execution was claimed. */
    long getEarliestClaimMillis(Step step) {
        Timestamp cause = step.previous() != null
                ? step.previous().interval().end()
                : getOrigin().interval().start();
        return Math.max(step.current().dueAtMillis(), cause.millis());
    }

    record Step(@Nullable Execution previous, Execution current) {}
}
