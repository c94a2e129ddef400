package io.delayqueue.simulation.rule;

import io.delayqueue.simulation.event.Event;
import io.delayqueue.simulation.event.Execution;
import io.delayqueue.simulation.spec.TransactionResult;
import java.util.List;

/**
 * A transaction's message starts only after the commit, or after the timeout if the transaction is abandoned, and never
 * if it is rolled back. A committed reschedule applies to each attempt that is claimed after its hold.
 */
final class CommitRule implements Rule {

    @Override
    public void checkHistory(History history, Reporter reporter) {
        List<Execution> executions = history.getEvents(Execution.class);
        for (Event call : history.getHeldCalls()) {
            Event.TransactionEnded end = history.getTransactions().findEnd(call).orElseThrow();
            if (call instanceof Event.Scheduled scheduled) {
                executions.stream()
                        .filter(execution -> execution.message().equals(scheduled.message()))
                        .filter(execution -> end.result() == TransactionResult.ROLLED_BACK
                                || Transactions.startsBeforeResolution(execution, end))
                        .forEach(execution -> reporter.reportViolation(
                                "a message ran without a commit of its transaction", execution, end));
            }
        }
        history.getLifetimes().forEach(lifetime -> checkLastReschedule(history, lifetime, reporter));
    }

    private static void checkLastReschedule(History history, Lifetime lifetime, Reporter reporter) {
        Transactions transactions = history.getTransactions();
        if (lifetime.reschedules().isEmpty()
                || lifetime.conditional()
                || transactions.hasAbandonedCall(lifetime.getMessage().id())) {
            return;
        }
        Event.Rescheduled call =
                lifetime.reschedules().get(lifetime.reschedules().size() - 1);
        if (transactions.hasResult(call, TransactionResult.COMMITTED)) {
            lifetime.listExecutionsClaimedAfter(call).stream()
                    .filter(execution -> execution.scheduledForMillis() != call.timeMillis())
                    .forEach(execution ->
                            reporter.reportViolation("a committed reschedule was not applied", call, execution));
        }
    }
}
