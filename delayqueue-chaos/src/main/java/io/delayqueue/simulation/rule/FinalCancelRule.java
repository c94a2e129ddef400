package io.delayqueue.simulation.rule;

import io.delayqueue.simulation.event.Execution;
import io.delayqueue.simulation.event.Interval;
import java.util.List;

/** After a cancel or a replacement has returned, no attempt starts but the one that was already claimed. */
final class FinalCancelRule implements Rule {

    @Override
    public void checkHistory(History history, Reporter reporter) {
        for (Lifetime lifetime : history.getLifetimes()) {
            Removal removal = lifetime.removal();
            if (removal == null) {
                continue;
            }
            Interval call = removal.call().interval();
            // An execution that outlasts the call was claimed before it, so it is the one that is allowed.
            List<Execution> unfinished = lifetime.listAllExecutions().stream()
                    .filter(execution ->
                            call.end().isBefore(execution.interval().end()))
                    .toList();
            int allowedCount = removal.mayBeClaimed() ? 1 : 0;
            if (unfinished.size() > allowedCount) {
                reporter.reportViolation(
                        "a message ran after a call had removed it or found it absent",
                        removal.call(),
                        unfinished.get(allowedCount));
            } else {
                lifetime.listExecutionsClaimedAfter(removal.call())
                        .forEach(execution -> reporter.reportViolation(
                                "a message was claimed after a call had removed it", removal.call(), execution));
            }
        }
    }
}
