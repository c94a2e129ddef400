package io.delayqueue.simulation;

import io.delayqueue.simulation.event.Event;
import io.delayqueue.simulation.event.Execution;
import io.delayqueue.simulation.rule.Violation;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** The events of an executed scenario, and the violations that the checker found in them. */
record ScenarioResult(Scenario scenario, List<Event> events, List<Violation> violations) {

    private static final int MAX_REPORTED_EVENTS = 25;

    long countExecutions() {
        return events.stream().filter(Execution.class::isInstance).count();
    }

    /** Returns the instances, and the first violation of each rule with the events of its messages. */
    String formatSummary() {
        List<String> lines = new ArrayList<>();
        lines.add("FAILED: seed %d, scenario %d. To run it alone: scripts/matrix simulation %s"
                .formatted(scenario.seed(), scenario.index(), scenario.getName()));
        events.stream().filter(Event.InstanceStarted.class::isInstance).forEach(event -> lines.add("  " + event));
        Set<String> reportedRules = new HashSet<>();
        for (Violation violation : violations) {
            if (reportedRules.add(violation.ruleName())) {
                lines.add("  " + violation.ruleName() + ": " + violation.description());
                events.stream()
                        .filter(violation::isRelatedTo)
                        .limit(MAX_REPORTED_EVENTS)
                        .forEach(event -> lines.add("    " + event));
            }
        }
        return String.join("\n", lines);
    }

    /** Returns all violations, operations and events, one in each line. */
    List<String> formatDetails() {
        return Stream.of(violations, scenario.operations(), events)
                .flatMap(List::stream)
                .map(Object::toString)
                .toList();
    }
}
