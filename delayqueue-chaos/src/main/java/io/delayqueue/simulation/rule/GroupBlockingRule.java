package io.delayqueue.simulation.rule;

import io.delayqueue.simulation.event.Execution;
import io.delayqueue.simulation.spec.HandlerResult;
import java.util.List;

/** A message that fails or postpones blocks its strictly ordered group until its next attempt, unless it is a paused series. */
final class GroupBlockingRule implements Rule {

    @Override
    public void checkHistory(History history, Reporter reporter) {
        for (List<Lifetime> group : history.getOrderedGroups()) {
            List<Execution> executions = group.stream()
                    .flatMap(lifetime -> lifetime.executions().stream())
                    .toList();
            for (Lifetime lifetime : group) {
                for (Lifetime.Step step : lifetime.getSteps()) {
                    Execution previous = step.previous();
                    if (previous != null
                            && !lifetime.mayBeRestart(step)
                            && !mayBeBatchFailure(previous)
                            && !history.mayBePausedBefore(lifetime, step)) {
                        executions.stream()
                                .filter(other -> previous.interval().isBefore(other.interval())
                                        && other.interval()
                                                .startsBefore(step.current().interval()))
                                .findFirst()
                                .ifPresent(other -> reporter.reportViolation(
                                        other.id() + " ran while " + previous.id() + " blocked its group",
                                        previous,
                                        other));
                    }
                }
            }
        }
    }

    /** A message of a failed batch only keeps its position, so one with an earlier time may be inserted before it. */
    private static boolean mayBeBatchFailure(Execution execution) {
        return execution.result() == HandlerResult.BATCH_FAILURE
                || (execution.batchSize() > 1 && execution.instance().canTimeOut());
    }
}
