package io.delayqueue.internal.spring.recurring;

import static io.delayqueue.internal.store.RecurringRuleRegistry.DECLARATION_TIMEOUT;
import static io.delayqueue.internal.support.retry.Futures.awaitResult;

import io.delayqueue.DelayQueueException;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayQueueSetupException;
import io.delayqueue.MessageSummary;
import io.delayqueue.Outcome;
import io.delayqueue.ScheduleSummary;
import io.delayqueue.internal.spring.support.RecurringJob;
import io.delayqueue.internal.spring.support.RecurringJob.Rule;
import io.delayqueue.internal.store.RecurringRuleRegistry.RuleDeclaration;
import io.delayqueue.internal.support.JobStatus;
import io.delayqueue.internal.support.JobStatus.State;
import io.delayqueue.spring.Recurring;
import java.time.Duration;
import java.time.Instant;
import java.util.Objects;
import java.util.Optional;
import lombok.extern.slf4j.Slf4j;
import org.jspecify.annotations.Nullable;

/**
 * Reconciles one job's stored schedule and its handler with its rule on this instance. Not thread-safe.
 *
 * <p>During a rolling deployment, instances may have different rules. An instance always stores a rule that is new to
 * it. After that it replaces a different stored rule only if no running instance declares that. The stored rule
 * therefore does not oscillate, and converges to that of the remaining instances.
 *
 * <p>A suspended job's schedule is paused once no running instance has a rule. A mark in the registry distinguishes
 * that pause from an operator's, which no instance ends.
 */
@Slf4j
final class JobReconciler {

    private final RecurringJob job;
    private final JobContext context;
    private final JobOwnership ownership;
    private final RefreshableRule rule;
    private final JobStatusFactory statusFactory = new JobStatusFactory();
    private boolean ruleStored;
    private @Nullable Instant lastSuccessAt;
    private @Nullable Instant notScheduledSince;

    JobReconciler(RecurringJob job, ApplicationIdentity application, JobContext context) {
        this.job = job;
        this.context = context;
        this.ownership = new JobOwnership(job, application, context.registry());
        this.rule = new RefreshableRule(job);
    }

    /**
     * Creates or replaces a job's schedule, and returns the outcome.
     *
     * @throws DelayQueueSetupException if the call fails before it reaches the store, as in an interceptor
     */
    static Outcome scheduleJob(DelayQueueService service, String name, Rule rule) {
        try {
            return service.schedule(name, rule.createMessage(name)).outcome();
        } catch (DelayQueueException | DelayQueueSetupException e) {
            throw e;
        } catch (RuntimeException e) {
            DelayQueueSetupException setupException = new DelayQueueSetupException(
                    "The @Recurring job '%s' cannot be scheduled: %s.".formatted(name, e),
                    "A job is scheduled outside any request. If a DelayQueueInterceptor needs a tenant or a user, let"
                            + " it accept the queue code '%s' without one.".formatted(name));
            setupException.addSuppressed(e);
            throw setupException;
        }
    }

    void refreshRule(boolean configurationChanged) {
        ruleStored &= !rule.refreshRule(configurationChanged);
    }

    /**
     * Returns what this instance declares for the job; empty if it is suspended and another application owns its name.
     *
     * @throws DelayQueueSetupException if the job has a rule and another application owns its name
     */
    Optional<RuleDeclaration> prepareDeclaration() {
        Optional<Rule> currentRule = rule.getRule();
        if (currentRule.isEmpty()) {
            job.handlerToggle().setEnabled(false);
            if (ownership.findOtherOwner().isPresent()) {
                publishStatus(createIdleStatus(State.SUSPENDED));
                return Optional.empty();
            }
            return Optional.of(new RuleDeclaration(job.name(), Recurring.OFF));
        }
        Optional<ApplicationIdentity> otherOwner = ownership.acquireName();
        job.handlerToggle().setEnabled(otherOwner.isEmpty());
        if (otherOwner.isPresent()) {
            throw ownership.createConflictException(otherOwner.get());
        }
        return Optional.of(
                new RuleDeclaration(job.name(), currentRule.get().repeat().toString()));
    }

    /** Updates the stored schedule and the job's status. {@code declaredRules} includes this instance's. */
    void reconcileSchedule(DeclaredRules declaredRules) {
        Optional<Rule> currentRule = rule.getRule();
        publishStatus(
                currentRule.isPresent() ? applyRule(currentRule.get(), declaredRules) : applySuspension(declaredRules));
    }

    void reportFailure(Throwable failure) {
        Instant now = context.getCurrentTime();
        notScheduledSince = Objects.requireNonNullElse(notScheduledSince, now);
        JobStatus previousStatus = context.statuses()
                .putStatus(
                        job.name(),
                        new JobStatus(
                                State.NOT_SCHEDULED,
                                failure.toString(),
                                lastSuccessAt,
                                Duration.between(notScheduledSince, now)));
        if (previousStatus == null || previousStatus.state() != State.NOT_SCHEDULED) {
            log.warn("Failed to schedule the @Recurring job '{}'; retrying: {}", job.name(), failure.toString());
        }
    }

    private JobStatus applyRule(Rule currentRule, DeclaredRules declaredRules) {
        Optional<MessageSummary> message = findMessage();
        Optional<String> storedRule = message.map(MessageSummary::schedule).map(ScheduleSummary::rule);
        if (!ruleStored
                || storedRule
                        .filter(description -> declaredRules.isInUse(job.name(), description))
                        .isEmpty()) {
            // An equal rule is stored too, so that an interceptor that rejects the job fails every start-up alike.
            Outcome outcome = scheduleJob(context.service(), job.name(), currentRule);
            ruleStored = true;
            if (outcome != Outcome.KEPT
                    && !storedRule.equals(Optional.of(currentRule.repeat().toString()))) {
                log.info("Scheduled '{}' to run {}", job.name(), currentRule.repeat());
            }
            message = findMessage();
        }
        if (awaitResult(context.registry().findJob(job.name())).suspended()) {
            resumeSchedule(message.isPresent());
            message = findMessage();
        }
        ScheduleSummary schedule = message.map(MessageSummary::schedule).orElse(null);
        return schedule == null
                ? createIdleStatus(State.FINISHED)
                : statusFactory.createStatus(
                        currentRule.repeat(),
                        message.orElseThrow(),
                        schedule,
                        () -> context.admin().history(job.name(), job.name()),
                        context.getCurrentTime());
    }

    private JobStatus applySuspension(DeclaredRules declaredRules) {
        ScheduleSummary schedule = findMessage().map(MessageSummary::schedule).orElse(null);
        if (schedule != null && !schedule.paused() && !declaredRules.hasRuleWithin(job.name(), DECLARATION_TIMEOUT)) {
            // Marked before the pause in case of a crash, and after it in case another instance resumes concurrently.
            markSuspended(true);
            context.admin().pauseSchedule(job.name(), job.name());
            markSuspended(true);
            log.info("Suspended the job '{}', since its rule is \"-\"", job.name());
        }
        return createIdleStatus(State.SUSPENDED);
    }

    /** Resumes on both sides of the mark's removal, so that neither a crash nor a concurrent pause loses the mark. */
    private void resumeSchedule(boolean scheduleExists) {
        if (scheduleExists) {
            context.admin().resumeSchedule(job.name(), job.name());
        }
        markSuspended(false);
        if (scheduleExists) {
            context.admin().resumeSchedule(job.name(), job.name());
            log.info("Resumed the suspended job '{}'", job.name());
        }
    }

    private void markSuspended(boolean suspended) {
        awaitResult(context.registry().markSuspended(job.name(), suspended));
    }

    private Optional<MessageSummary> findMessage() {
        Optional<MessageSummary> message = context.service()
                .find(job.name(), job.name())
                .filter(summary -> summary.note() != MessageSummary.Note.CANCELLED);
        message.map(MessageSummary::schedule)
                .map(ScheduleSummary::lastSuccessAt)
                .ifPresent(this::recordSuccess);
        return message;
    }

    /** Keeps the latest time, since the schedule does not store the success of an extra or replayed run. */
    private void recordSuccess(@Nullable Instant time) {
        if (time != null && (lastSuccessAt == null || time.isAfter(lastSuccessAt))) {
            lastSuccessAt = time;
        }
    }

    private JobStatus createIdleStatus(State state) {
        return new JobStatus(state, null, lastSuccessAt, Duration.ZERO);
    }

    private void publishStatus(JobStatus status) {
        notScheduledSince = null;
        recordSuccess(status.lastSuccessAt());
        String ruleError = rule.getError();
        if (ruleError != null && !ruleError.equals(context.statuses().findProblem(job.name()))) {
            log.error("The job '{}' keeps its previous rule: {}", job.name(), ruleError);
        }
        context.statuses()
                .putStatus(
                        job.name(),
                        ruleError == null
                                ? new JobStatus(status.state(), status.problem(), lastSuccessAt, status.overdue())
                                : new JobStatus(State.FAILING, ruleError, lastSuccessAt, status.overdue()));
    }
}
