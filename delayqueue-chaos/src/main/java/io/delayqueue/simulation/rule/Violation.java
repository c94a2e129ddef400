package io.delayqueue.simulation.rule;

import io.delayqueue.simulation.event.Event;
import java.util.List;

/**
 * A violated rule.
 *
 * @param evidence the events that contradict the rule
 */
public record Violation(String ruleName, String description, List<Event> evidence) {

    /** Returns whether {@code event} is evidence, or is about the same id as an event that is. */
    public boolean isRelatedTo(Event event) {
        return evidence.stream()
                .anyMatch(other -> other.equals(event)
                        || (event instanceof Event.TransactionEnded end
                                && end.ids().contains(String.valueOf(other.id())))
                        || (event.id() != null && event.id().equals(other.id())));
    }
}
