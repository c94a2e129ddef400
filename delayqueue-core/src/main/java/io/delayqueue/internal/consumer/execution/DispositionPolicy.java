package io.delayqueue.internal.consumer.execution;

import io.delayqueue.GiveUpException;
import io.delayqueue.PostponeException;
import io.delayqueue.QueueSettings;
import io.delayqueue.RetryAfterException;
import io.delayqueue.internal.recurrence.FixedDelayTrigger;
import io.delayqueue.internal.recurrence.RecurrenceState;
import io.delayqueue.internal.recurrence.RuleChange;
import io.delayqueue.internal.store.AttemptHistory;
import io.delayqueue.internal.store.ClaimedMessage;
import io.delayqueue.internal.store.DueTime;
import io.delayqueue.internal.store.PoisonCheck;
import io.delayqueue.internal.store.SerializedRecurrence;
import io.delayqueue.internal.store.Settlement;
import io.delayqueue.internal.store.Settlement.Disposition;
import io.delayqueue.internal.support.LogSanitizer;
import io.delayqueue.internal.support.SerializedError;
import io.delayqueue.internal.support.Throwables;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import lombok.RequiredArgsConstructor;
import org.jspecify.annotations.Nullable;

/**
 * Decides whether a claimed message runs, and maps a handler's result to a {@link Disposition}: acknowledge, retry,
 * postpone or dead-letter. Immutable, and used by the event loop, the workers and the test kit.
 */
@RequiredArgsConstructor
public final class DispositionPolicy {

    private static final long MIN_UNREADABLE_DELAY_MILLIS = 1000;
    private static final long MAX_UNREADABLE_DELAY_MILLIS = 30_000;

    private final QueueSettings settings;

    /** Upper bound of the random extension of a retry delay, as a fraction of that delay. */
    private final double jitterFactor;

    /**
     * Applies the misfire policy and the expiry to a newly claimed message. Returns false if the attempt has ended
     * instead: its occurrence is skipped, it has expired, its rule has changed, or its recurrence rule cannot be decoded.
     */
    public boolean admitAttempt(DeliveryAttempt attempt, long nowNanos) {
        ClaimedMessage claim = attempt.getClaim();
        SerializedRecurrence serializedRecurrence = claim.body().options().series();
        // Only the primary message (key without suffix) recurs. An in-doubt copy or a replayed occurrence would
        // otherwise start a second series (recurring message).
        if (serializedRecurrence != null && claim.key().isPrimary()) {
            try {
                boolean awaitedReader = attempt.clearUnreadableRuleError();
                RuleChange change = RuleChange.decode(serializedRecurrence.recurrenceState());
                RecurrenceState recurrence = RecurrenceState.decode(
                        serializedRecurrence.rule(),
                        serializedRecurrence.recurrenceState(),
                        claim.scheduledForMillis());
                if (change != null ? !change.isOccurrenceStarted() : recurrence.isFinished()) {
                    storeResolvedRule(attempt, recurrence, serializedRecurrence);
                    return false;
                }
                boolean mayMisfire = mayMisfire(claim, awaitedReader);
                RecurrenceState.MisfireDecision misfireDecision = recurrence.applyMisfirePolicy(
                        claim.scheduledForMillis(),
                        mayMisfire ? attempt.getLease().toStoreTimeMillis(nowNanos) : claim.scheduledForMillis());
                attempt.applyMisfireDecision(
                        misfireDecision.recurrence(),
                        misfireDecision.scheduledForMillis(),
                        mayMisfire ? misfireDecision.skippedCount() : 0);
                // An occurrence with an earlier attempt, such as one that a crash interrupted, is never skipped.
                if (!misfireDecision.shouldRun() && claim.attemptHistory().attemptCount() == 0) {
                    attempt.endWithoutExecution(createFinalSettlement(attempt, Disposition.SKIPPED, nowNanos));
                    return false;
                }
            } catch (RuntimeException ruleParseError) {
                attempt.endWithoutExecution(createUnreadableRuleSettlement(attempt, ruleParseError, nowNanos));
                return false;
            }
        }
        return checkNotExpired(attempt, nowNanos);
    }

    /**
     * Leaves an occurrence to an instance that can read its rule, such as one with newer time zone data. It must not
     * fail or expire here: without a next fire time that would end the series. The delay is a tenth of its lateness.
     */
    private static Settlement createUnreadableRuleSettlement(DeliveryAttempt attempt, Exception cause, long nowNanos) {
        long latenessMillis = attempt.getLease().toStoreTimeMillis(nowNanos)
                - attempt.getClaim().scheduledForMillis();
        Duration delay = Duration.ofMillis(
                Math.min(Math.max(latenessMillis / 10, MIN_UNREADABLE_DELAY_MILLIS), MAX_UNREADABLE_DELAY_MILLIS));
        return Settlement.of(attempt.getClaim(), Disposition.REQUEUE, DueTime.after(delay))
                .withError(SerializedError.of("The rule of %s cannot be read on Java %s: %s"
                        .formatted(
                                LogSanitizer.quote(attempt.id()),
                                Runtime.version(),
                                LogSanitizer.quote(cause.toString()))));
    }

    /**
     * Returns whether a later fire time may replace the claimed one. An occurrence that has started keeps its fire time,
     * also if it keeps its due time, as after a shutdown or a failed batch. A lost lease leaves no record of which fire
     * time had started, or whether any had.
     */
    private static boolean mayMisfire(ClaimedMessage claim, boolean awaitedReader) {
        AttemptHistory history = claim.attemptHistory();
        return (claim.scheduledForMillis() == claim.dueMillis() || awaitedReader)
                && !history.batchOfOne()
                && (history.attemptCount() == 0 || history.lostLeaseCount() > 0);
    }

    /**
     * Ends the claim of a changed rule without execution, and stores its next occurrence. That happens even if the
     * occurrence is due, so that the store knows the fire time of every occurrence that runs.
     */
    private static void storeResolvedRule(
            DeliveryAttempt attempt, RecurrenceState recurrence, SerializedRecurrence series) {
        ClaimedMessage claim = attempt.getClaim();
        long dueMillis = series.hasFireTime(claim.scheduledForMillis())
                ? recurrence.fireTimeMillis()
                : claim.scheduledForMillis();
        attempt.applyMisfireDecision(recurrence, claim.scheduledForMillis(), 0);
        attempt.endWithoutExecution(Settlement.of(claim, Disposition.SKIPPED, DueTime.NOW)
                .withNextOccurrence(createNextOccurrence(recurrence, dueMillis, true)));
    }

    /** Starts an attempt and returns true, unless it has ended, its lease has expired or its message has expired. */
    boolean startAttempt(DeliveryAttempt attempt, long nowNanos) {
        if (attempt.getLease().getRemainingNanos(nowNanos) < 0) {
            // Another consumer may have claimed the message by now.
            attempt.requeue();
        }
        return checkNotExpired(attempt, nowNanos) && attempt.start(nowNanos);
    }

    /** Ends an attempt according to the handler's result; {@code error} is null on success. */
    void endAttempt(DeliveryAttempt attempt, @Nullable Throwable error, long nowNanos) {
        attempt.end(
                error == null
                        ? createFinalSettlement(attempt, Disposition.DONE, nowNanos)
                        : createFailureSettlement(attempt, error, nowNanos),
                error,
                nowNanos);
    }

    /**
     * Ends an attempt that was interrupted for shutdown or lease loss. It keeps its due time and uses no retry.
     *
     * @param leaseLost whether to record a lost lease. The store does that only for a lease that it recovers, so a
     *     handler that freezes the JVM for longer than the lease would otherwise be redelivered forever.
     */
    void endInterruptedAttempt(DeliveryAttempt attempt, Throwable error, boolean leaseLost, long nowNanos) {
        Settlement settlement = Settlement.atOriginalDueTime(attempt.getClaim(), Disposition.INTERRUPTED);
        if (leaseLost) {
            AttemptHistory previousHistory = attempt.getClaim().attemptHistory();
            PoisonCheck poisonCheck = attempt.getPoisonCheck();
            long nowMillis = attempt.getLease().toStoreTimeMillis(nowNanos);
            settlement = settlement.withAttemptHistory(previousHistory
                    .withAttemptCount(settlement.attemptHistory().attemptCount())
                    .withLostLeaseCount(Math.min(previousHistory.lostLeaseCount() + 1, Byte.MAX_VALUE))
                    .withPoisonCheck(poisonCheck == null ? null : poisonCheck.withLeaseExpiredAtMillis(nowMillis)));
        }
        attempt.end(settlement, error, nowNanos);
    }

    /** Ends an attempt as a final failure without invoking the handler or incrementing the attempt count. */
    void deadLetter(DeliveryAttempt attempt, Throwable reason, long nowNanos) {
        Settlement settlement = createFinalFailureSettlement(attempt, nowNanos)
                .withAttemptHistory(attempt.getClaim().attemptHistory().afterAttempt(0, 0));
        attempt.end(settlement.withError(SerializedError.of(String.valueOf(reason.getMessage()))), reason, nowNanos);
    }

    /** Returns whether {@code error} names the delay before the next attempt. */
    boolean requestsDelay(Throwable error) {
        Throwable controlException = findControlException(error);
        return controlException instanceof PostponeException || controlException instanceof RetryAfterException;
    }

    /** Returns whether the later messages of the group must not run after this attempt, which has ended. */
    boolean blocksGroup(DeliveryAttempt attempt) {
        Disposition disposition = attempt.getSettlement().disposition();
        return attempt.getClaim().group() != null
                && (disposition.keepsGroupPosition()
                        || (HandlerRegistration.hasStrictGroupOrder(settings) && disposition.retainsMessage()));
    }

    /**
     * Returns the due time after {@code delay}, capped at the expiry if the message blocks a strictly ordered group.
     */
    private DueTime computeDueTime(DeliveryAttempt attempt, Duration delay, long nowNanos) {
        Duration expiry = attempt.getClaim().resolveExpiry(settings.expireAfter());
        if (expiry == null
                || attempt.getClaim().group() == null
                || !HandlerRegistration.hasStrictGroupOrder(settings)) {
            return DueTime.after(delay);
        }
        Duration timeUntilExpiry = expiry.plusMillis(
                attempt.getClaim().scheduledForMillis() + 1 - attempt.getLease().toStoreTimeMillis(nowNanos));
        return DueTime.after(timeUntilExpiry.compareTo(delay) < 0 ? timeUntilExpiry : delay);
    }

    private boolean checkNotExpired(DeliveryAttempt attempt, long nowNanos) {
        boolean expired = attempt.getClaim()
                .isExpired(settings.expireAfter(), attempt.getLease().toStoreTimeMillis(nowNanos));
        if (expired) {
            attempt.endWithoutExecution(createFinalSettlement(attempt, Disposition.EXPIRED, nowNanos));
        }
        return !expired;
    }

    private Settlement createFailureSettlement(DeliveryAttempt attempt, Throwable error, long nowNanos) {
        DeliveryStrategy strategy = attempt.getStrategy();
        Throwable controlException = strategy.supportsControlExceptions() ? findControlException(error) : null;
        if (controlException instanceof PostponeException postpone) {
            return withNextOccurrence(
                    attempt,
                    Settlement.of(
                            attempt.getClaim(),
                            Disposition.POSTPONE,
                            computeDueTime(attempt, postpone.delay(), nowNanos)),
                    nowNanos);
        }
        List<Duration> retryDelays =
                strategy.getRetryDelays(settings, attempt.getClaim().body().options());
        int failureCount = attempt.getClaim().attemptHistory().failureCount();
        Settlement settlement;
        if (failureCount >= retryDelays.size()
                || (controlException != null && !(controlException instanceof RetryAfterException))) {
            settlement = createFinalFailureSettlement(attempt, nowNanos);
        } else {
            DueTime dueTime = computeDueTime(
                    attempt,
                    controlException instanceof RetryAfterException retryAfter
                            ? retryAfter.delay()
                            : applyJitter(retryDelays.get(failureCount)),
                    nowNanos);
            RecurrenceState recurrence = attempt.getRecurrence();
            long nowMillis = attempt.getLease().toStoreTimeMillis(nowNanos);
            boolean retrySkipped =
                    recurrence != null && recurrence.skipsRetryAt(nowMillis, nowMillis + dueTime.millis());
            settlement = withNextOccurrence(
                    attempt,
                    Settlement.of(attempt.getClaim(), retrySkipped ? Disposition.DROPPED : Disposition.RETRY, dueTime),
                    nowNanos);
        }
        return strategy.attachError(settlement, error);
    }

    private Settlement createFinalFailureSettlement(DeliveryAttempt attempt, long nowNanos) {
        return createFinalSettlement(attempt, attempt.getStrategy().getFinalFailureDisposition(), nowNanos);
    }

    /** Returns the outermost exception in the cause chain that overrides the retry policy, or null. */
    private @Nullable Throwable findControlException(Throwable error) {
        for (Throwable cause : Throwables.getCauseChain(error)) {
            if (cause instanceof PostponeException
                    || cause instanceof RetryAfterException
                    || cause instanceof GiveUpException
                    || settings.giveUpOn().stream().anyMatch(type -> type.isInstance(cause))) {
                return cause;
            }
        }
        return null;
    }

    private Duration applyJitter(Duration delay) {
        return delay.plusMillis((long)
                (delay.toMillis() * jitterFactor * ThreadLocalRandom.current().nextDouble()));
    }

    private static Settlement createFinalSettlement(DeliveryAttempt attempt, Disposition disposition, long nowNanos) {
        return withNextOccurrence(attempt, Settlement.of(attempt.getClaim(), disposition, DueTime.NOW), nowNanos);
    }

    /** Adds the next occurrence to a settlement that ends an occurrence of a recurring message. */
    private static Settlement withNextOccurrence(DeliveryAttempt attempt, Settlement settlement, long nowNanos) {
        RecurrenceState recurrence = attempt.getRecurrence();
        SerializedRecurrence series = attempt.getClaim().body().options().series();
        if (recurrence == null || series == null || settlement.disposition().retainsMessage()) {
            return settlement;
        }
        RecurrenceState.OccurrenceResult result = switch (settlement.disposition()) {
            case DONE -> RecurrenceState.OccurrenceResult.DONE;
            case DEAD -> RecurrenceState.OccurrenceResult.DEAD;
            case EXPIRED -> RecurrenceState.OccurrenceResult.EXPIRED;
            case SKIPPED -> RecurrenceState.OccurrenceResult.SKIPPED;
            default -> RecurrenceState.OccurrenceResult.FAILED;
        };
        // A fixed delay counts from this time, so an estimate that is too low would start the next occurrence early.
        long endedAtMillis = recurrence.rule().trigger() instanceof FixedDelayTrigger
                ? attempt.getLease().toLatestStoreTimeMillis(nowNanos)
                : attempt.getLease().toStoreTimeMillis(nowNanos);
        RecurrenceState nextState = recurrence.endOccurrence(result, endedAtMillis, attempt.getElapsedMillis(nowNanos));
        RuleChange change = RuleChange.decode(series.recurrenceState());
        long dueMillis =
                change != null && change.nextDueMillis() != 0 ? change.nextDueMillis() : nextState.fireTimeMillis();
        return settlement.withNextOccurrence(createNextOccurrence(nextState, dueMillis, false));
    }

    private static Settlement.NextOccurrence createNextOccurrence(
            RecurrenceState state, long dueMillis, boolean resolvesRule) {
        return new Settlement.NextOccurrence(
                state.isFinished() ? Settlement.NextOccurrence.NONE_DUE : dueMillis,
                state.encodeProgress(),
                resolvesRule);
    }
}
