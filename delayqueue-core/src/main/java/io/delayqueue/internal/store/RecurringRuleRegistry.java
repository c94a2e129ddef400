package io.delayqueue.internal.store;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/**
 * One instance's view of what all instances share about {@code @Recurring} methods: when each rule was last declared,
 * which application owns a job's name, and which jobs are suspended.
 */
public interface RecurringRuleRegistry {

    /** The age from which no running instance is assumed to have a declared rule. */
    Duration DECLARATION_TIMEOUT = Duration.ofSeconds(30);

    /** The owner of a name that no application owns. */
    String NO_OWNER = "";

    /**
     * Records {@code declaredRules} as declared now and deletes {@code removedRules}. Returns the time since the last
     * declaration of every recorded rule.
     */
    CompletableFuture<Map<RuleDeclaration, Duration>> updateRules(
            List<RuleDeclaration> declaredRules, List<RuleDeclaration> removedRules);

    /** Ends this instance's declarations of {@code rules}. Those that no other instance declares time out at once. */
    CompletableFuture<?> withdrawRules(List<RuleDeclaration> rules);

    /** Returns what is registered about a job's name. */
    CompletableFuture<JobEntry> findJob(String name);

    /** Sets the owner of a job's name if it is {@code expectedOwner}, and returns whether it was. */
    CompletableFuture<Boolean> replaceOwner(String name, String expectedOwner, String newOwner);

    /** Sets {@link JobEntry#suspended()}. */
    CompletableFuture<?> markSuspended(String name, boolean suspended);

    /** A queue and the English description of its rule, by which rules are compared. */
    record RuleDeclaration(String queueCode, String ruleDescription) {}

    /**
     * What is registered about a job's name.
     *
     * @param owner identifies an application, or is {@link #NO_OWNER}
     * @param suspended whether the job's schedule was paused because of its configuration, and not by an operator
     */
    record JobEntry(String owner, boolean suspended) {}
}
