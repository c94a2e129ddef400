package io.delayqueue.simulation.rule;

import io.delayqueue.simulation.event.Event;
import io.delayqueue.simulation.event.Execution;

/** {@code Delivery.scheduledFor()} is the requested time, through retries, postponements and a move. */
final class RequestedTimeRule implements Rule {

    @Override
    public void checkHistory(History history, Reporter reporter) {
        for (Lifetime lifetime : history.getLifetimes()) {
            if (lifetime.isSeries()
                    || lifetime.replay() != null
                    || lifetime.getMessage().maxWaitMillis() > 0) {
                continue;
            }
            Event.Scheduled call = lifetime.scheduled();
            for (Execution execution : lifetime.executions()) {
                long timeMillis = execution.scheduledForMillis();
                if ((timeMillis < call.earliestMillis() || timeMillis > call.latestMillis())
                        && lifetime.reschedules().stream()
                                .noneMatch(reschedule -> mayHaveSetTime(reschedule, timeMillis))) {
                    reporter.reportViolation(
                            "scheduledFor=" + timeMillis + " is no time that a call requested", execution);
                }
            }
        }
    }

    private static boolean mayHaveSetTime(Event.Rescheduled call, long timeMillis) {
        return timeMillis >= call.timeMillis()
                && timeMillis <= (call.runNow() ? call.interval().end().millis() : call.timeMillis());
    }
}
