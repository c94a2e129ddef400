package io.delayqueue.simulation.rule;

import io.delayqueue.simulation.event.Event;
import io.delayqueue.simulation.event.Execution;
import io.delayqueue.simulation.event.Interval;
import io.delayqueue.simulation.spec.TransactionResult;
import java.util.List;
import java.util.Optional;
import lombok.RequiredArgsConstructor;

/** The transactions of one scenario. Relates a call to the transaction that made it, and to those that held its id. */
@RequiredArgsConstructor
final class Transactions {

    private final List<Event.TransactionEnded> ends;

    /** Returns the end of the transaction that made {@code call}, or nothing if the call acted at once. */
    Optional<Event.TransactionEnded> findEnd(Event call) {
        return ends.stream().filter(end -> end.hold().equals(call.interval())).findFirst();
    }

    boolean hasResult(Event call, TransactionResult result) {
        return findEnd(call).filter(end -> end.result() == result).isPresent();
    }

    /**
     * Returns whether the outcome of {@code call} tells the state of the id's message. It does not if the call is
     * deferred, or if the id has held changes, since their result is still unknown. After an abandoned transaction an id
     * can have two messages for an unknown time.
     */
    boolean hasConclusiveOutcome(Event call) {
        return ends.stream()
                .noneMatch(end -> end.ids().contains(String.valueOf(call.id()))
                        && !call.interval().startsBefore(end.hold())
                        && (end.result() == TransactionResult.ABANDONED
                                || call.interval().startsBefore(end.interval())));
    }

    /** Returns whether a transaction may have held a change for {@code id} during {@code interval}. */
    boolean mayHoldDuring(String id, Interval interval) {
        return ends.stream()
                .anyMatch(end -> end.ids().contains(id)
                        && !interval.isBefore(end.hold())
                        && (end.result() == TransactionResult.ABANDONED
                                || !end.interval().isBefore(interval)));
    }

    boolean hasAbandonedCall(String id) {
        return ends.stream()
                .anyMatch(end ->
                        end.result() == TransactionResult.ABANDONED && end.ids().contains(id));
    }

    /** Returns whether {@code execution} started while the transaction was certainly unresolved. */
    static boolean startsBeforeResolution(Execution execution, Event.TransactionEnded end) {
        return end.result() == TransactionResult.ABANDONED
                ? execution.getStartMillis() < end.hold().start().millis() + end.timeoutMillis()
                : execution.interval().startsBefore(end.interval());
    }
}
