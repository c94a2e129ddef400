package io.delayqueue.simulation.rule;

import io.delayqueue.simulation.event.Event;

/** The queue becomes empty, and leaves no key but its metadata and history. */
final class DrainRule implements Rule {

    @Override
    public void checkHistory(History history, Reporter reporter) {
        for (Event.DrainAwaited event : history.getEvents(Event.DrainAwaited.class)) {
            if (!event.remainingMessages().isEmpty()) {
                reporter.reportViolation("messages remain in the queue", event);
            } else if (!event.remainingKeys().isEmpty()) {
                reporter.reportViolation("the empty queue leaks keys", event);
            }
        }
    }
}
