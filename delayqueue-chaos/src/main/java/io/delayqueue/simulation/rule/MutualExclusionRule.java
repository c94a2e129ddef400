package io.delayqueue.simulation.rule;

import io.delayqueue.simulation.event.Execution;
import java.util.ArrayList;
import java.util.List;

/** Executions of one id never overlap, and those of one group only up to {@code group-concurrency}. */
final class MutualExclusionRule implements Rule {

    @Override
    public void checkHistory(History history, Reporter reporter) {
        int groupConcurrency = history.getInstances().stream()
                .mapToInt(instance -> instance.settings().groupConcurrency())
                .max()
                .orElse(1);
        List<Execution> active = new ArrayList<>();
        for (Execution execution : history.getEvents(Execution.class)) {
            active.removeIf(other -> other.interval().isBefore(execution.interval()));
            List<Execution> sameId = active.stream()
                    .filter(other -> other.id().equals(execution.id()))
                    .toList();
            List<Execution> sameGroup = active.stream()
                    .filter(other -> other.group() != null && other.group().equals(execution.group()))
                    .toList();
            if (!sameId.isEmpty()) {
                reporter.reportViolation(
                        "two executions of id " + execution.id() + " overlap", sameId.get(0), execution);
            } else if (sameGroup.size() >= groupConcurrency) {
                reporter.reportViolation(
                        "group " + execution.group() + " exceeds group-concurrency=" + groupConcurrency,
                        sameGroup.get(0),
                        execution);
            }
            active.add(execution);
        }
    }
}
