package io.delayqueue.simulation.rule;

import io.delayqueue.simulation.event.Event;
import java.util.List;

/** While the queue is paused, only attempts that may have been claimed before the pause start. */
final class PauseRule implements Rule {

    @Override
    public void checkHistory(History history, Reporter reporter) {
        List<Event.PauseChanged> changes = history.getEvents(Event.PauseChanged.class);
        for (Lifetime lifetime : history.getLifetimes()) {
            for (Lifetime.Step step : lifetime.getSteps()) {
                changes.stream()
                        .filter(change ->
                                change.interval().startsBefore(step.current().interval()))
                        .reduce((earlier, later) -> earlier.paused() && later.paused() ? earlier : later)
                        .filter(change -> change.paused()
                                && change.interval().end().millis() < lifetime.getEarliestClaimMillis(step))
                        .ifPresent(pause -> reporter.reportViolation(
                                "an attempt was claimed during a pause", pause, step.current()));
            }
        }
    }
}
