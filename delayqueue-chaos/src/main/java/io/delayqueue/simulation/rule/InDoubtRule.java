package io.delayqueue.simulation.rule;

import io.delayqueue.simulation.event.Event;
import io.delayqueue.simulation.event.Execution;
import io.delayqueue.simulation.spec.TransactionResult;
import java.util.List;

/**
 * Each message that an abandoned transaction created, cancelled, rescheduled or replaced is delivered in doubt, and no
 * other message is.
 */
final class InDoubtRule implements Rule {

    @Override
    public void checkHistory(History history, Reporter reporter) {
        List<Event> abandonedCalls = history.getHeldCalls().stream()
                .filter(call -> history.getTransactions().hasResult(call, TransactionResult.ABANDONED))
                .toList();
        for (Lifetime lifetime : history.getLifetimes()) {
            List<Event> calls = abandonedCalls.stream()
                    .filter(call -> lifetime.getMessage().id().equals(call.id()))
                    .toList();
            for (Event call : calls) {
                listAffectedExecutions(history, lifetime, call).stream()
                        .filter(execution -> !execution.inDoubt() && !history.mayBeSuperseded(call, execution))
                        .forEach(execution -> reporter.reportViolation(
                                "a message of an abandoned transaction is not in doubt", call, execution));
            }
            lifetime.listAllExecutions().stream()
                    .filter(execution -> execution.inDoubt()
                            && calls.stream().noneMatch(call -> mayAffect(call, lifetime, execution)))
                    .forEach(execution -> reporter.reportViolation(
                            "a message is in doubt without an abandoned transaction", execution));
        }
    }

    /** An attempt that was claimed before the hold is not affected. A later one has waited for the timeout. */
    private static List<Execution> listAffectedExecutions(History history, Lifetime lifetime, Event call) {
        boolean isTargetHeld = lifetime.isTargetOf(call)
                && history.getTransactions()
                        .findEnd(lifetime.getOrigin())
                        .filter(end -> end.result() == TransactionResult.COMMITTED
                                && call.interval().isBefore(end.interval()))
                        .isPresent();
        if (isTargetHeld || call.equals(lifetime.getOrigin())) {
            return lifetime.listAllExecutions();
        }
        return lifetime.isTargetOf(call) ? lifetime.listExecutionsClaimedAfter(call) : List.of();
    }

    /** A later schedule confirms the id, unless it is an {@code ifAbsent}, whose effect depends on the earlier call. */
    private static boolean mayAffect(Event call, Lifetime lifetime, Execution execution) {
        return call.interval().startsBefore(execution.interval())
                && (lifetime.getMessage().ifAbsent()
                        || !call.interval().isBefore(lifetime.scheduled().interval()));
    }
}
