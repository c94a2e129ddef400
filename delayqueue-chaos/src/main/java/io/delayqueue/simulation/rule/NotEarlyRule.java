package io.delayqueue.simulation.rule;

import io.delayqueue.Outcome;
import io.delayqueue.simulation.event.Event;
import io.delayqueue.simulation.event.Execution;
import io.delayqueue.simulation.event.Interval;
import io.delayqueue.simulation.spec.MessageSpec;

/** No attempt starts before its requested time, or before the delay of a retry or a postponement has passed. */
final class NotEarlyRule implements Rule {

    @Override
    public void checkHistory(History history, Reporter reporter) {
        for (Lifetime lifetime : history.getLifetimes()) {
            for (Lifetime.Step step : lifetime.getSteps()) {
                Execution execution = step.current();
                long dueMillis = step.previous() == null
                        ? getFirstDueMillis(history, lifetime)
                        : getNextDueMillis(step.previous());
                long earliestMillis = Math.max(
                        applyReschedules(lifetime, step, dueMillis),
                        lifetime.isSeries() ? execution.scheduledForMillis() : 0);
                if (execution.getStartMillis() < earliestMillis) {
                    reporter.reportViolation(
                            "an attempt started " + (earliestMillis - execution.getStartMillis()) + " ms early",
                            execution);
                }
            }
        }
    }

    private static long getFirstDueMillis(History history, Lifetime lifetime) {
        MessageSpec message = lifetime.getMessage();
        if (lifetime.replay() != null) {
            return 0;
        }
        // A maxWait can count from any earlier call for the id.
        return history.getEvents(Event.Scheduled.class).stream()
                .filter(call -> message.maxWaitMillis() > 0 && call.id().equals(message.id()))
                .map(call -> call.interval().start().millis() + message.maxWaitMillis())
                .reduce(lifetime.scheduled().earliestMillis(), Math::min);
    }

    private static long getNextDueMillis(Execution previous) {
        return previous.interval().end().millis()
                + Disposition.listPossible(previous).stream()
                        .mapToLong(Disposition::delayMillis)
                        .min()
                        .orElse(0);
    }

    /** A reschedule that certainly preceded the claim sets the due time. One that may have can only lower the bound. */
    private static long applyReschedules(Lifetime lifetime, Lifetime.Step step, long dueMillis) {
        Interval execution = step.current().interval();
        Interval previous = step.previous() != null
                ? step.previous().interval()
                : lifetime.getOrigin().interval();
        long earliestMillis = dueMillis;
        for (Event.Rescheduled call : lifetime.reschedules()) {
            boolean wasWaiting = call.outcome() == Outcome.RESCHEDULED;
            if (wasWaiting
                    && !call.runNow()
                    && previous.isBefore(call.interval())
                    && call.interval().isBefore(execution)) {
                earliestMillis = call.timeMillis();
            } else if (call.interval().startsBefore(execution)
                    && !(wasWaiting && call.interval().isBefore(previous))) {
                earliestMillis = Math.min(earliestMillis, call.timeMillis());
            }
        }
        return earliestMillis;
    }
}
