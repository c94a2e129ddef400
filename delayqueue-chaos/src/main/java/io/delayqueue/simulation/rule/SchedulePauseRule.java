package io.delayqueue.simulation.rule;

import io.delayqueue.simulation.event.Event;

/** While a series is paused, only an attempt that may have been claimed before the pause starts, apart from one-off runs. */
final class SchedulePauseRule implements Rule {

    @Override
    public void checkHistory(History history, Reporter reporter) {
        for (Event.SchedulePauseChanged pause : history.getEvents(Event.SchedulePauseChanged.class)) {
            history.getLifetimes().stream()
                    .filter(lifetime ->
                            pause.paused() && lifetime.getMessage().id().equals(pause.id()) && !lifetime.isOneOffRun())
                    .flatMap(lifetime -> lifetime.executions().stream()
                            .filter(execution -> pause.interval()
                                    .end()
                                    .isBefore(execution.interval().end()))
                            .filter(execution -> history.findResume(pause)
                                    .map(resume -> execution.interval().startsBefore(resume.interval()))
                                    .orElse(true))
                            .skip(1))
                    .forEach(execution -> reporter.reportViolation(
                            "an attempt was claimed while its series was paused", pause, execution));
        }
    }
}
