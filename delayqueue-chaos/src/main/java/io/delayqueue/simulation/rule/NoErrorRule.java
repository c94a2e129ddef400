package io.delayqueue.simulation.rule;

import io.delayqueue.simulation.event.Event;

/** No call fails and no lease is lost, since the simulation injects no fault. */
final class NoErrorRule implements Rule {

    @Override
    public void checkHistory(History history, Reporter reporter) {
        history.getEvents(Event.ErrorObserved.class)
                .forEach(event -> reporter.reportViolation("unexpected error", event));
    }
}
