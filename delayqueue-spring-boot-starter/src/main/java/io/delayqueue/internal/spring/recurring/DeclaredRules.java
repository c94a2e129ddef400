package io.delayqueue.internal.spring.recurring;

import static io.delayqueue.internal.store.RecurringRuleRegistry.DECLARATION_TIMEOUT;

import io.delayqueue.internal.store.RecurringRuleRegistry.RuleDeclaration;
import io.delayqueue.spring.Recurring;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/**
 * The rules that the instances of all applications have declared. An instance on which a job is suspended declares
 * {@link Recurring#OFF}, which only keeps the schedule from being removed.
 *
 * @param ages the time since the last declaration of each rule
 */
record DeclaredRules(Map<RuleDeclaration, Duration> ages) {

    /** The age at which a declaration is removed. */
    static final Duration RETENTION = Duration.ofDays(14);

    /** Returns whether a running instance has that rule for the job. */
    boolean isInUse(String jobName, String ruleDescription) {
        return isYoungerThan(new RuleDeclaration(jobName, ruleDescription), DECLARATION_TIMEOUT);
    }

    /** Returns whether an instance has declared a rule for the job within {@code maxAge}. */
    boolean hasRuleWithin(String jobName, Duration maxAge) {
        return ages.keySet().stream()
                .anyMatch(declaration -> declaration.queueCode().equals(jobName)
                        && !declaration.ruleDescription().equals(Recurring.OFF)
                        && isYoungerThan(declaration, maxAge));
    }

    List<RuleDeclaration> findExpiredDeclarations() {
        return ages.keySet().stream()
                .filter(declaration -> !isYoungerThan(declaration, RETENTION))
                .toList();
    }

    /** Returns the names of the jobs whose declarations have all expired. */
    List<String> findAbandonedJobs() {
        return findExpiredDeclarations().stream()
                .map(RuleDeclaration::queueCode)
                .distinct()
                .filter(jobName -> !hasRuleWithin(jobName, RETENTION)
                        && !isYoungerThan(new RuleDeclaration(jobName, Recurring.OFF), RETENTION))
                .toList();
    }

    private boolean isYoungerThan(RuleDeclaration declaration, Duration maxAge) {
        return ages.getOrDefault(declaration, maxAge).compareTo(maxAge) < 0;
    }
}
