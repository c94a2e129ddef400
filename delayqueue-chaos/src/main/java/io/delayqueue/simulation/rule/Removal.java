package io.delayqueue.simulation.rule;

import io.delayqueue.Outcome;
import io.delayqueue.simulation.event.Event;
import io.delayqueue.simulation.spec.MessageSpec;
import org.jspecify.annotations.Nullable;

/**
 * A call after which a message must not be claimed: it removed the message, or reported that the id was unused.
 *
 * @param mayBeClaimed whether an attempt may have been claimed before the call; that attempt may still start
 */
record Removal(Event call, boolean mayHaveFoundMessage, boolean mayBeClaimed) {

    /**
     * Returns the effect of {@code event} on {@code message}, or null if it has none.
     *
     * @param ownsId false for a replayed occurrence, which only a cancel of its id affects
     * @param conclusive whether the outcome of {@code event} tells the state of the message
     */
    static @Nullable Removal of(Event event, MessageSpec message, boolean ownsId, boolean conclusive) {
        if (event instanceof Event.GroupCancelled cancelled && cancelled.group().equals(message.group())) {
            return new Removal(event, true, true);
        } else if (!message.id().equals(event.id()) || !(ownsId || event instanceof Event.Cancelled)) {
            return null;
        } else if (!conclusive) {
            boolean removes = event instanceof Event.Cancelled
                    || (event instanceof Event.Scheduled scheduled
                            && !scheduled.message().ifAbsent());
            return removes ? new Removal(event, true, true) : null;
        } else if (event instanceof Event.Cancelled cancelled) {
            return new Removal(event, cancelled.outcome() != Outcome.NOT_FOUND, cancelled.outcome() == Outcome.RUNNING);
        } else if (event instanceof Event.Scheduled scheduled && scheduled.outcome() != Outcome.KEPT) {
            return new Removal(event, scheduled.outcome() == Outcome.REPLACED, scheduled.outcome() == Outcome.REPLACED);
        } else if (event instanceof Event.DeadLetterRemoved removed && removed.replayed() && message.series() == null) {
            return new Removal(event, false, false);
        }
        return null;
    }
}
