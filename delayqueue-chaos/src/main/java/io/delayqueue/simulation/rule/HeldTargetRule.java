package io.delayqueue.simulation.rule;

import io.delayqueue.simulation.event.Event;

/** A message with a held cancel, reschedule or replacement is not claimed until that transaction is resolved. */
final class HeldTargetRule implements Rule {

    @Override
    public void checkHistory(History history, Reporter reporter) {
        for (Event call : history.getHeldCalls()) {
            Event.TransactionEnded end = history.getTransactions().findEnd(call).orElseThrow();
            history.getLifetimes().stream()
                    .filter(lifetime -> lifetime.isTargetOf(call))
                    .flatMap(lifetime -> lifetime.listExecutionsClaimedAfter(call).stream())
                    .filter(execution -> Transactions.startsBeforeResolution(execution, end)
                            && !history.mayBeSuperseded(call, execution))
                    .forEach(execution ->
                            reporter.reportViolation("the target of a held change was claimed", call, execution));
        }
    }
}
