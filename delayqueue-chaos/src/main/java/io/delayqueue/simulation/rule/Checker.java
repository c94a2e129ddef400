package io.delayqueue.simulation.rule;

import io.delayqueue.simulation.event.Event;
import java.util.ArrayList;
import java.util.List;

/** Applies all rules to the events of one scenario. */
public final class Checker {

    static final List<Rule> RULES = List.of(
            new NoErrorRule(),
            new DrainRule(),
            new MutualExclusionRule(),
            new PrefetchRule(),
            new PauseRule(),
            new SchedulePauseRule(),
            new GroupOrderRule(),
            new GroupBlockingRule(),
            new FinalCancelRule(),
            new OccurrenceRule(),
            new ContextRule(),
            new RequestedTimeRule(),
            new NoLossRule(),
            new NotEarlyRule(),
            new AttemptSequenceRule(),
            new ExpiryRule(),
            new DeadLetterRule(),
            new RateLimitRule(),
            new CommitRule(),
            new HeldTargetRule(),
            new InDoubtRule());

    private Checker() {}

    /** Returns the violations in {@code events}, which must be in order of their start. */
    public static List<Violation> findViolations(List<Event> events) {
        History history = new History(events);
        List<Violation> violations = new ArrayList<>();
        for (Rule rule : RULES) {
            rule.checkHistory(
                    history,
                    (description, evidence) -> violations.add(
                            new Violation(rule.getClass().getSimpleName(), description, List.of(evidence))));
        }
        return violations;
    }
}
