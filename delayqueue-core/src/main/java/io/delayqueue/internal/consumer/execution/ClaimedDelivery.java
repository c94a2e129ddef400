package io.delayqueue.internal.consumer.execution;

import io.delayqueue.Delivery;
import io.delayqueue.internal.recurrence.RecurrenceState;
import io.delayqueue.internal.store.AttemptHistory;
import io.delayqueue.internal.store.ClaimedMessage;
import io.delayqueue.internal.store.DeliveryKind;
import io.delayqueue.internal.store.PoisonCheck;
import io.delayqueue.internal.support.LogSanitizer;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The message of a {@link DeliveryAttempt}, and the {@link Delivery} that its handler receives. The event loop modifies
 * it only before it hands the attempt to a worker, so it needs no lock.
 */
public abstract sealed class ClaimedDelivery implements Delivery permits DeliveryAttempt {

    private final DeliveryStrategy strategy;
    private ClaimedMessage claim;
    private @Nullable RecurrenceState recurrence;
    private long skippedOccurrenceCount;
    private @Nullable PoisonCheck poisonCheck;

    ClaimedDelivery(ClaimedMessage claim) {
        this.claim = claim;
        this.strategy = DeliveryStrategy.forKind(claim.key().getKind());
    }

    /** Sets the occurrence of a recurring message that this attempt runs, and how many earlier ones it skips. */
    void applyMisfireDecision(RecurrenceState newRecurrence, long scheduledForMillis, long skippedCount) {
        recurrence = newRecurrence;
        claim = claim.withScheduledForMillis(scheduledForMillis);
        skippedOccurrenceCount = skippedCount;
    }

    /**
     * Removes the error that an instance stored because it could not read the rule, and returns whether there was one.
     * Only then does a message have an error before its first attempt.
     */
    boolean clearUnreadableRuleError() {
        AttemptHistory history = claim.attemptHistory();
        if (history.attemptCount() > 0 || history.failedAtMillis() == 0) {
            return false;
        }
        claim = claim.withAttemptHistory(history.withFailedAtMillis(0).withError(""));
        return true;
    }

    void setPoisonCheck(PoisonCheck newPoisonCheck) {
        poisonCheck = newPoisonCheck;
    }

    /** Returns the poison check that this attempt performs, or null. The claim's history has the previous one. */
    @Nullable
    PoisonCheck getPoisonCheck() {
        return poisonCheck;
    }

    public DeliveryKind getKind() {
        return claim.key().getKind();
    }

    public int getSizeBytes() {
        return claim.estimateSizeBytes();
    }

    DeliveryStrategy getStrategy() {
        return strategy;
    }

    ClaimedMessage getClaim() {
        return claim;
    }

    /** Returns the recurrence that this attempt advances, or null if no next occurrence follows from it. */
    @Nullable
    RecurrenceState getRecurrence() {
        return recurrence;
    }

    long getSkippedOccurrenceCount() {
        return skippedOccurrenceCount;
    }

    @Override
    public String id() {
        return claim.id();
    }

    @Override
    public int attempt() {
        return claim.attemptHistory().attemptCount() + getKind().getAttemptIncrement();
    }

    @Override
    public Instant dueAt() {
        return Instant.ofEpochMilli(claim.dueMillis());
    }

    @Override
    public Instant scheduledFor() {
        return Instant.ofEpochMilli(claim.scheduledForMillis());
    }

    @Override
    public Map<String, String> headers() {
        return claim.body().headers();
    }

    @Override
    public Optional<String> group() {
        return Optional.ofNullable(claim.body().options().group());
    }

    @Override
    public boolean inDoubt() {
        return claim.attemptHistory().inDoubt();
    }

    @Override
    public String toString() {
        return "Delivery[id=" + LogSanitizer.quote(id()) + ", attempt=" + attempt() + ", dueAt=" + dueAt() + "]";
    }
}
