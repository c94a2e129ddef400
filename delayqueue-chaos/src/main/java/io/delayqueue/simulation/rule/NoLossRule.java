package io.delayqueue.simulation.rule;

import io.delayqueue.Outcome;
import io.delayqueue.Repeat;
import io.delayqueue.simulation.event.Event;
import io.delayqueue.simulation.event.Execution;
import io.delayqueue.simulation.spec.SeriesSpec;
import java.util.List;

/** Each accepted or replayed message ends done, dead, cancelled, replaced or expired. */
final class NoLossRule implements Rule {

    @Override
    public void checkHistory(History history, Reporter reporter) {
        if (!history.isDrained()) {
            return;
        }
        for (Lifetime lifetime : history.getLifetimes()) {
            if (lifetime.mayBeRemoved() || (!lifetime.isOneOffRun() && history.countExpiries(lifetime) > 0)) {
                continue;
            }
            if (lifetime.listAllExecutions().isEmpty() && !lifetime.conditional()) {
                reporter.reportViolation("the message never ran, and did not reach an expiry", lifetime.getOrigin());
            }
            if (lifetime.duplication() != null || mayBeReplacedByHandler(history, lifetime)) {
                continue;
            }

            for (List<Execution> occurrence : lifetime.groupByOccurrence()) {
                Execution last = occurrence.get(occurrence.size() - 1);
                if (!isFinal(history, lifetime, last)) {
                    reporter.reportViolation(
                            "neither an attempt nor a dead letter followed an unsuccessful execution", last);
                } else if (lifetime.reschedules().stream()
                        .anyMatch(call -> requiresExecutionAfter(history, call, last))) {
                    reporter.reportViolation("the message did not run after its reschedule", last);
                }
            }
        }
    }

    /** For an {@code ifAbsent} from its own handler, a running message counts as absent. */
    private static boolean mayBeReplacedByHandler(History history, Lifetime lifetime) {
        return history.getEvents(Event.Scheduled.class).stream()
                .filter(call -> call.outcome() == Outcome.DEFERRED
                        && call.message().ifAbsent()
                        && call.id().equals(lifetime.getMessage().id()))
                .anyMatch(call -> lifetime.executions().stream()
                        .anyMatch(execution ->
                                execution.interval().contains(call.interval().start())));
    }

    /** A deferred reschedule has certainly found a message that was running throughout the call, unless it found a copy. */
    private static boolean requiresExecutionAfter(History history, Event.Rescheduled call, Execution execution) {
        boolean foundMessage = call.outcome() != Outcome.DEFERRED
                || (execution.interval().contains(call.interval().end())
                        && !history.getTransactions().hasAbandonedCall(call.id()));
        return foundMessage && !call.runNow() && execution.interval().startsBefore(call.interval());
    }

    private static boolean isFinal(History history, Lifetime lifetime, Execution execution) {
        SeriesSpec series = execution.message().series();
        // The next occurrence supersedes a retry, unless the misfire policy is ALL.
        boolean maySkipRetry = series != null && series.misfirePolicy() != Repeat.Missed.ALL && !lifetime.isOneOffRun();
        return Disposition.listPossible(execution).stream().anyMatch(disposition -> switch (disposition.kind()) {
            case DONE -> true;
            case REDELIVER -> maySkipRetry && disposition.nextAttempt() > execution.attempt();
            case DEAD ->
                history.getEvents(Event.DeadLetterRemoved.class).stream()
                        .anyMatch(event -> DeadLetterRule.mayHaveCaused(execution, event.deadLetter()));
        });
    }
}
