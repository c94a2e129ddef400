package io.delayqueue.simulation.rule;

import io.delayqueue.simulation.event.Execution;
import io.delayqueue.simulation.spec.HandlerResult;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Each execution has a cause and the attempt number that follows from it, so there is no duplicate and no extra retry.
 * After a failed batch, the next execution is a batch of one.
 */
final class AttemptSequenceRule implements Rule {

    @Override
    public void checkHistory(History history, Reporter reporter) {
        history.getUnattributedExecutions()
                .forEach(execution -> reporter.reportViolation("a message ran that no call had stored", execution));
        for (Lifetime lifetime : history.getLifetimes()) {
            for (Lifetime.Step step : lifetime.getSteps()) {
                if (!lifetime.mayBeRestart(step)) {
                    checkStep(history, step.previous(), step.current(), reporter);
                }
            }
        }
    }

    private static void checkStep(History history, @Nullable Execution previous, Execution current, Reporter reporter) {
        List<Integer> expectedAttempts = previous == null
                ? List.of(1)
                : Disposition.listRedeliveries(history, previous, current).stream()
                        .map(Disposition::nextAttempt)
                        .toList();
        if (expectedAttempts.isEmpty()) {
            reporter.reportViolation("a message ran again after it was done or dead", current);
        } else if (!expectedAttempts.contains(current.attempt())) {
            reporter.reportViolation("attempt is " + current.attempt() + " instead of " + expectedAttempts, current);
        } else if (previous != null && previous.result() == HandlerResult.BATCH_FAILURE && current.batchSize() > 1) {
            reporter.reportViolation("a message of a failed batch ran in a batch of " + current.batchSize(), current);
        }
    }
}
