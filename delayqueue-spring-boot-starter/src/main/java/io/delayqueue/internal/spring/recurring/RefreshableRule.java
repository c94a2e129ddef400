package io.delayqueue.internal.spring.recurring;

import io.delayqueue.internal.spring.support.RecurringJob;
import io.delayqueue.internal.spring.support.RecurringJob.Rule;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The latest valid rule of a job, whose placeholders and expressions may change at run time. Not thread-safe. */
final class RefreshableRule {

    private final RecurringJob job;
    private Optional<Rule> rule;
    private @Nullable String error;
    /** Whether two consecutive evaluations have differed, as with {@code ${random.int}}. */
    private boolean random;

    RefreshableRule(RecurringJob job) {
        this.job = job;
        this.rule = job.initialRule();
    }

    /** Returns the rule, or empty if the job is suspended. */
    Optional<Rule> getRule() {
        return rule;
    }

    /** Returns why the last evaluation failed, or null. */
    @Nullable
    String getError() {
        return error;
    }

    /**
     * Evaluates the rule again, and returns whether its fire times have changed. A random rule would move at every
     * evaluation, so it changes only if {@code configurationChanged}.
     */
    boolean refreshRule(boolean configurationChanged) {
        if (random && !configurationChanged) {
            return false;
        }
        try {
            Optional<Rule> newRule = job.ruleResolver().get();
            boolean changed = !hasSameFireTimes(newRule, rule);
            random = (changed || random)
                    && !hasSameFireTimes(newRule, job.ruleResolver().get());
            error = null;
            if (random && !configurationChanged) {
                return false;
            }
            rule = newRule;
            return changed;
        } catch (RuntimeException e) {
            error = String.valueOf(e.getMessage());
            return false;
        }
    }

    private static boolean hasSameFireTimes(Optional<Rule> first, Optional<Rule> second) {
        return first.map(Rule::repeat).equals(second.map(Rule::repeat));
    }
}
