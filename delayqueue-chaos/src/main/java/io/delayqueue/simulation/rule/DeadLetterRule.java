package io.delayqueue.simulation.rule;

import io.delayqueue.simulation.event.DeadLetter;
import io.delayqueue.simulation.event.Event;
import io.delayqueue.simulation.event.Execution;
import io.delayqueue.simulation.spec.InstanceSpec;
import java.util.List;

/** Each dead letter results from a final failure, and gets one successful call of the dead listener unless it is replayed first. */
final class DeadLetterRule implements Rule {

    static boolean mayHaveCaused(Execution execution, DeadLetter deadLetter) {
        return execution.message().serial() == deadLetter.serial()
                && execution.attempt() == deadLetter.attempts()
                && execution.interval().end().millis() <= deadLetter.failedAtMillis()
                && Disposition.isPossible(execution, Disposition.Kind.DEAD);
    }

    @Override
    public void checkHistory(History history, Reporter reporter) {
        List<Execution> executions = history.getEvents(Execution.class);
        List<Event.DeadLetterRemoved> deadLetters = history.getEvents(Event.DeadLetterRemoved.class);
        for (Event.DeadLetterRemoved event : deadLetters) {
            if (executions.stream().noneMatch(execution -> mayHaveCaused(execution, event.deadLetter()))) {
                reporter.reportViolation("a dead letter has no final failure with its attempt count", event);
            }
        }
        if (!history.isDrained() || !history.getInstances().stream().allMatch(InstanceSpec::hasDeadListener)) {
            return;
        }
        boolean mayRepeatCalls = history.getInstances().stream().anyMatch(InstanceSpec::canTimeOut);
        List<Event.DeadListenerCalled> calls = history.getEvents(Event.DeadListenerCalled.class);
        for (Event.Scheduled scheduled : history.getEvents(Event.Scheduled.class)) {
            int serial = scheduled.message().serial();
            long deadLetterCount = deadLetters.stream()
                    .filter(event -> event.deadLetter().serial() == serial)
                    .count();
            // A replay cancels the pending call.
            long purgedCount = deadLetters.stream()
                    .filter(event -> event.deadLetter().serial() == serial && !event.replayed())
                    .count();
            long callCount = calls.stream()
                    .filter(call -> call.message().serial() == serial && !call.failed())
                    .count();
            if (callCount < purgedCount || (callCount > deadLetterCount && !(mayRepeatCalls && deadLetterCount > 0))) {
                reporter.reportViolation(
                        "the dead listener completed " + callCount + " calls for " + deadLetterCount + " dead letters",
                        scheduled);
            }
        }
    }
}
