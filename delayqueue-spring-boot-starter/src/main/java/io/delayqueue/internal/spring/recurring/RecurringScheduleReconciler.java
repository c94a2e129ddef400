package io.delayqueue.internal.spring.recurring;

import static io.delayqueue.internal.support.retry.Futures.awaitResult;

import io.delayqueue.DelayQueueException;
import io.delayqueue.DelayQueueSetupException;
import io.delayqueue.internal.store.RecurringRuleRegistry;
import io.delayqueue.internal.store.RecurringRuleRegistry.RuleDeclaration;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import lombok.RequiredArgsConstructor;
import lombok.extern.slf4j.Slf4j;

/**
 * Declares this instance's {@code @Recurring} rules, which records a timestamp for each in Redis, and then runs each
 * job's {@link JobReconciler}. It cancels a schedule that no instance has declared for {@link DeclaredRules#RETENTION}.
 * A failure does not propagate, but shows in the statuses of the jobs.
 */
@Slf4j
@RequiredArgsConstructor
final class RecurringScheduleReconciler {

    /** Interval at which each instance declares its rules. */
    static final Duration RECONCILE_INTERVAL = RecurringRuleRegistry.DECLARATION_TIMEOUT.dividedBy(3);

    private final List<JobReconciler> jobs;
    private final JobContext context;

    private volatile List<RuleDeclaration> localDeclarations = List.of();
    /** Whether the last reconciliation reached the registry. Guarded by {@code this}. */
    private boolean registryAvailable;

    boolean hasJobs() {
        return !jobs.isEmpty();
    }

    /**
     * Runs the first reconciliation.
     *
     * @throws DelayQueueSetupException if a job cannot be scheduled for a reason that a retry cannot resolve
     */
    synchronized void reconcileAtStartup() {
        reconcileSchedules((job, failure) -> {
            if (failure instanceof DelayQueueSetupException) {
                throw failure;
            }
            job.reportFailure(failure);
        });
    }

    /** Evaluates the rules again and reconciles them; see {@link RefreshableRule#refreshRule} for the parameter. */
    synchronized void refreshAndReconcile(boolean configurationChanged) {
        try {
            jobs.forEach(job -> job.refreshRule(configurationChanged));
            reconcileSchedules(RecurringScheduleReconciler::reportFailure);
        } catch (RuntimeException | Error e) {
            // An exception would silently cancel the periodic task.
            log.error("Failed to reconcile the @Recurring jobs; retrying", e);
            jobs.forEach(job -> reportFailure(job, e));
        }
    }

    private static void reportFailure(JobReconciler job, Throwable failure) {
        // Shutdown interrupts the thread.
        if (!Thread.currentThread().isInterrupted()) {
            job.reportFailure(failure);
        }
    }

    /** Ends this instance's declarations, so that other instances need not wait for their timeout. */
    CompletableFuture<?> withdrawDeclarations() {
        List<RuleDeclaration> declarations = localDeclarations;
        return declarations.isEmpty()
                ? CompletableFuture.completedFuture(null)
                : context.registry().withdrawRules(declarations);
    }

    private void reconcileSchedules(BiConsumer<JobReconciler, RuntimeException> failureHandler) {
        Map<JobReconciler, RuleDeclaration> declarationsByJob;
        DeclaredRules declaredRules;
        try {
            declarationsByJob = prepareDeclarations(failureHandler);
            declaredRules = declareRules(List.copyOf(declarationsByJob.values()));
            registryAvailable = true;
        } catch (DelayQueueException e) {
            // Requests to the registry are not retried, so a single failure after a success may be only a reconnect.
            if (!registryAvailable) {
                jobs.forEach(job -> failureHandler.accept(job, e));
            }
            registryAvailable = false;
            return;
        }
        for (JobReconciler job : declarationsByJob.keySet()) {
            try {
                job.reconcileSchedule(declaredRules);
            } catch (RuntimeException e) {
                failureHandler.accept(job, e);
            }
        }
        try {
            removeAbandonedSchedules(declaredRules);
        } catch (RuntimeException e) {
            log.warn("Failed to remove the schedules of former @Recurring methods; retrying: {}", e.toString());
        }
    }

    private Map<JobReconciler, RuleDeclaration> prepareDeclarations(
            BiConsumer<JobReconciler, RuntimeException> failureHandler) {
        Map<JobReconciler, RuleDeclaration> declarationsByJob = new LinkedHashMap<>();
        for (JobReconciler job : jobs) {
            try {
                job.prepareDeclaration().ifPresent(declaration -> declarationsByJob.put(job, declaration));
            } catch (DelayQueueException e) {
                // The registry is unavailable, so each further job would wait for the same timeout.
                throw e;
            } catch (RuntimeException e) {
                failureHandler.accept(job, e);
            }
        }
        return declarationsByJob;
    }

    private DeclaredRules declareRules(List<RuleDeclaration> declarations) {
        List<RuleDeclaration> formerDeclarations = localDeclarations.stream()
                .filter(declaration -> !declarations.contains(declaration))
                .toList();
        if (!formerDeclarations.isEmpty()) {
            awaitResult(context.registry().withdrawRules(formerDeclarations));
        }
        localDeclarations = declarations;
        return new DeclaredRules(awaitResult(context.registry().updateRules(declarations, List.of())));
    }

    private void removeAbandonedSchedules(DeclaredRules declaredRules) {
        RecurringRuleRegistry registry = context.registry();
        for (String jobName : declaredRules.findAbandonedJobs()) {
            context.service().cancel(jobName, jobName);
            awaitResult(registry.markSuspended(jobName, false));
            awaitResult(registry.replaceOwner(
                    jobName, awaitResult(registry.findJob(jobName)).owner(), RecurringRuleRegistry.NO_OWNER));
            log.info("Removed the schedule '{}', which no instance has declared for 14 days", jobName);
        }
        List<RuleDeclaration> expiredDeclarations = declaredRules.findExpiredDeclarations();
        if (!expiredDeclarations.isEmpty()) {
            awaitResult(registry.updateRules(List.of(), expiredDeclarations));
        }
    }
}
