package io.delayqueue.simulation.rule;

import io.delayqueue.simulation.event.Event;

/** A claimed message that waits behind a blocked handler returns to Redis. */
final class PrefetchRule implements Rule {

    @Override
    public void checkHistory(History history, Reporter reporter) {
        for (Event.RequeueAwaited event : history.getEvents(Event.RequeueAwaited.class)) {
            if (!event.claimedIds().isEmpty()) {
                reporter.reportViolation("messages stay claimed without starting", event);
            }
        }
    }
}
