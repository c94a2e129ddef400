package io.delayqueue.internal.spring.recurring;

import static io.delayqueue.internal.store.RecurringRuleRegistry.DECLARATION_TIMEOUT;
import static io.delayqueue.internal.store.RecurringRuleRegistry.NO_OWNER;
import static io.delayqueue.internal.support.retry.Futures.awaitResult;

import io.delayqueue.DelayQueueSetupException;
import io.delayqueue.internal.spring.support.RecurringJob;
import io.delayqueue.internal.store.RecurringRuleRegistry;
import java.util.List;
import java.util.Optional;
import lombok.RequiredArgsConstructor;

/**
 * Reserves a job's default name for one application, since two that share it by accident would run each other's
 * occurrences. Another application can take the name once the owner's declarations have expired. One with the owner's
 * class, which is probably the owner under a new name, can take it as soon as no instance of the owner runs the job.
 */
@RequiredArgsConstructor
final class JobOwnership {

    private final RecurringJob job;
    private final ApplicationIdentity application;
    private final RecurringRuleRegistry registry;

    /** Makes this application the owner, unless another one is; returns that one. An explicit name has no owner. */
    Optional<ApplicationIdentity> acquireName() {
        String newOwner = job.hasExplicitName() ? NO_OWNER : application.encode();
        while (true) {
            String owner = readOwner();
            Optional<ApplicationIdentity> otherOwner = toOtherOwner(owner);
            if (otherOwner.isPresent()
                    || owner.equals(newOwner)
                    || awaitResult(registry.replaceOwner(job.name(), owner, newOwner))) {
                return otherOwner;
            }
        }
    }

    /** Returns the application that would make {@link #acquireName} fail. */
    Optional<ApplicationIdentity> findOtherOwner() {
        return toOtherOwner(readOwner());
    }

    DelayQueueSetupException createConflictException(ApplicationIdentity otherOwner) {
        return new DelayQueueSetupException(
                "Two applications declare the @Recurring job '%s': this one, %s, and %s. They would share one schedule."
                        .formatted(job.name(), application, otherOwner),
                ("If these are different jobs, give this one another name, as in @Recurring(name = \"...\"), or give each"
                                + " application its own delayqueue.key-prefix. If it is one job, as after renaming the"
                                + " application, set name = \"%s\", which keeps the schedule.")
                        .formatted(job.name()));
    }

    private String readOwner() {
        return awaitResult(registry.findJob(job.name())).owner();
    }

    private Optional<ApplicationIdentity> toOtherOwner(String owner) {
        if (job.hasExplicitName() || owner.equals(NO_OWNER)) {
            return Optional.empty();
        }
        return Optional.of(ApplicationIdentity.decode(owner))
                .filter(identity -> !application.isSameApplication(identity) && isStillDeclaredBy(identity));
    }

    private boolean isStillDeclaredBy(ApplicationIdentity owner) {
        return new DeclaredRules(awaitResult(registry.updateRules(List.of(), List.of())))
                .hasRuleWithin(
                        job.name(), application.hasSameClass(owner) ? DECLARATION_TIMEOUT : DeclaredRules.RETENTION);
    }
}
