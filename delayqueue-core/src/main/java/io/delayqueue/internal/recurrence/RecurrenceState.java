package io.delayqueue.internal.recurrence;

import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import lombok.With;
import org.jspecify.annotations.Nullable;

/**
 * The immutable state of a recurring message: its rule and its progress. It is stored with the message as the bytes of
 * {@link #encodeRule()} and {@link #encodeProgress()}. All times are in epoch milliseconds.
 *
 * @param startMillis the due time with which the message was scheduled, from which the trigger computes fire times
 * @param explicitStart whether the caller set {@code startMillis} with {@code DelayedMessage.at}
 * @param fireTimeMillis the fire time of the pending occurrence; rescheduling that occurrence does not change it
 * @param occurrenceCount the number of finished occurrences, not counting skipped ones
 * @param lastOccurrence the result of the previous occurrence, or null if there is none
 * @param continuation what the other components do not determine after a rule change; otherwise null
 */
@With
public record RecurrenceState(
        RecurrenceRule rule,
        long startMillis,
        boolean explicitStart,
        long fireTimeMillis,
        long occurrenceCount,
        @Nullable LastOccurrence lastOccurrence,
        @Nullable Continuation continuation) {

    /** The last fire time of a series that has finished no occurrence. */
    static final long NO_FIRE_TIME = Long.MIN_VALUE;

    /** The maximum delay with which an occurrence still runs under the {@code SKIP} policy. */
    private static final long MISFIRE_THRESHOLD_MILLIS = 60_000;

    private static final int PROGRESS_BYTES = 23;
    private static final int CONTINUATION_BYTES = 2 * Long.BYTES;

    /** Creates the initial state, whose {@link #fireTimeMillis()} is the first fire time. It may be finished. */
    public static RecurrenceState create(RecurrenceRule rule, long startMillis, boolean explicitStart) {
        return new RecurrenceState(
                rule, startMillis, explicitStart, rule.trigger().getFirstFireTime(startMillis), 0, null, null);
    }

    /**
     * Decodes the results of {@link #encodeRule()} and {@link #encodeProgress()}, or resolves a {@link RuleChange}.
     *
     * @throws RuntimeException if the bytes are corrupt, or the rule's zone id is unknown to this JVM
     */
    public static RecurrenceState decode(byte[] ruleBytes, byte[] progressBytes) {
        return decode(ruleBytes, progressBytes, 0);
    }

    /** As {@link #decode(byte[], byte[])}. See {@link RuleChange#resolve} for {@code scheduledForMillis}. */
    public static RecurrenceState decode(byte[] ruleBytes, byte[] progressBytes, long scheduledForMillis) {
        RuleChange change = RuleChange.decode(progressBytes);
        if (change != null) {
            return change.resolve(RecurrenceRuleCodec.decode(ruleBytes), scheduledForMillis);
        }
        ByteBuffer in = ByteBuffer.wrap(progressBytes);
        Continuation continuation = null;
        if (ProgressLayout.hasFlag(progressBytes, ProgressLayout.CONTINUED)) {
            int offset = progressBytes.length - CONTINUATION_BYTES;
            continuation = new Continuation(in.getLong(offset), in.getLong(offset + Long.BYTES));
            in.limit(offset);
        }
        long startMillis = in.getLong();
        boolean explicitStart = (in.get() & ProgressLayout.EXPLICIT_START) != 0;
        long fireTimeMillis = in.getLong();
        long occurrenceCount = getSixBytes(in);
        LastOccurrence lastOccurrence = in.hasRemaining() ? LastOccurrence.decode(in) : null;
        return new RecurrenceState(
                RecurrenceRuleCodec.decode(ruleBytes),
                startMillis,
                explicitStart,
                fireTimeMillis,
                occurrenceCount,
                lastOccurrence,
                continuation);
    }

    /** Returns the stored form of the rule. Equal rules have equal bytes. */
    public byte[] encodeRule() {
        return RecurrenceRuleCodec.encode(rule);
    }

    /** Returns the stored form of all components except the rule. See {@link ProgressLayout}. */
    public byte[] encodeProgress() {
        ByteBuffer out = ByteBuffer.allocate(PROGRESS_BYTES
                + (lastOccurrence == null ? 0 : lastOccurrence.getEncodedSize())
                + (continuation == null ? 0 : CONTINUATION_BYTES));
        int flags = (explicitStart ? ProgressLayout.EXPLICIT_START : 0)
                | (continuation == null ? 0 : ProgressLayout.CONTINUED)
                | (continuation == null && lastOccurrence == null && isFinished() ? ProgressLayout.NO_OCCURRENCE : 0);
        putSixBytes(out.putLong(startMillis).put((byte) flags).putLong(fireTimeMillis), occurrenceCount);
        if (lastOccurrence != null) {
            lastOccurrence.encode(out);
        }
        if (continuation != null) {
            out.putLong(continuation.lastFireTimeMillis()).putLong(continuation.requestedStartMillis());
        }
        return out.array();
    }

    /**
     * Applies the misfire policy to the pending occurrence. Call it before the first attempt only, not before retries.
     *
     * @param scheduledForMillis the occurrence's fire time, or the time to which it was rescheduled
     */
    public MisfireDecision applyMisfirePolicy(long scheduledForMillis, long nowMillis) {
        if (rule.misfirePolicy() == RecurrenceRule.MisfirePolicy.ALL) {
            return new MisfireDecision(this, true, scheduledForMillis, 0);
        }
        Trigger trigger = rule.trigger();
        long limitMillis = Math.min(nowMillis, rule.untilMillis());
        boolean hasMisfired =
                !(trigger instanceof FixedDelayTrigger) && getFireTimeAfter(fireTimeMillis) <= limitMillis;
        long latestFireTimeMillis = fireTimeMillis;
        long misfireCount = 0;
        if (hasMisfired) {
            // After a rule change, the pending occurrence may not have a fire time of this trigger.
            long nextFireTimeMillis = getFireTimeAfter(fireTimeMillis);
            latestFireTimeMillis = trigger.findLatestFireTime(startMillis, nextFireTimeMillis, limitMillis);
            misfireCount = 1 + trigger.countFireTimes(startMillis, nextFireTimeMillis, latestFireTimeMillis);
        }
        long reportedTimeMillis = hasMisfired ? Math.max(scheduledForMillis, latestFireTimeMillis) : scheduledForMillis;
        boolean shouldRun = rule.misfirePolicy() == RecurrenceRule.MisfirePolicy.ONCE
                || nowMillis - reportedTimeMillis <= MISFIRE_THRESHOLD_MILLIS;
        return new MisfireDecision(
                withFireTimeMillis(latestFireTimeMillis),
                shouldRun,
                reportedTimeMillis,
                misfireCount + (shouldRun ? 0 : 1));
    }

    /** Returns the state after the pending occurrence ends at {@code nowMillis}, or empty if it was the last one. */
    public Optional<RecurrenceState> advance(OccurrenceResult result, long nowMillis) {
        return Optional.of(endOccurrence(result, nowMillis, LastOccurrence.UNKNOWN))
                .filter(state -> !state.isFinished());
    }

    /**
     * Returns the state after the pending occurrence ends at {@code nowMillis}. It may be finished.
     *
     * @param durationMillis the duration of the occurrence's last attempt, or -1 if the handler was not called
     */
    public RecurrenceState endOccurrence(OccurrenceResult result, long nowMillis, long durationMillis) {
        RecurrenceState nextState = new RecurrenceState(
                rule,
                startMillis,
                explicitStart,
                getFireTimeAfter(fireTimeMillis, nowMillis),
                result == OccurrenceResult.SKIPPED ? occurrenceCount : occurrenceCount + 1,
                LastOccurrence.create(result, nowMillis, durationMillis, lastOccurrence),
                null);
        boolean needsContinuation = continuation != null
                && ((explicitStart && continuation.requestedStartMillis() != startMillis)
                        || nextState.findLastFireTime() < fireTimeMillis);
        return needsContinuation
                ? nextState.withContinuation(new Continuation(fireTimeMillis, getRequestedStartMillis()))
                : nextState;
    }

    /** Returns whether the rule allows no further occurrence. {@link #fireTimeMillis()} then ignores its end. */
    public boolean isFinished() {
        return fireTimeMillis > rule.untilMillis()
                || (rule.maxOccurrences() != 0 && occurrenceCount >= rule.maxOccurrences());
    }

    /** Returns the fire time that follows the one at {@code timeMillis}, which may be before the start. */
    public long getFireTimeAfter(long timeMillis) {
        return getFireTimeAfter(
                timeMillis, lastOccurrence == null ? timeMillis : Math.max(timeMillis, lastOccurrence.endedAtMillis()));
    }

    private long getFireTimeAfter(long timeMillis, long endedAtMillis) {
        return timeMillis < startMillis
                ? rule.trigger().getFirstFireTime(startMillis)
                : rule.trigger().getFireTimeAfterOccurrence(startMillis, timeMillis, endedAtMillis);
    }

    /**
     * Returns the fire time of the last finished occurrence, or {@link #NO_FIRE_TIME}. It is computed, so that it takes
     * no memory and exists for the series of version 0.2.0. Under a fixed delay it is that occurrence's end.
     */
    long findLastFireTime() {
        Trigger trigger = rule.trigger();
        if (continuation != null) {
            return continuation.lastFireTimeMillis();
        }
        if (lastOccurrence == null) {
            return NO_FIRE_TIME;
        }
        if (trigger instanceof FixedDelayTrigger fixedDelay) {
            return fireTimeMillis - fixedDelay.delayMillis();
        }
        long firstFireTimeMillis = trigger.getFirstFireTime(startMillis);
        return fireTimeMillis <= firstFireTimeMillis
                ? NO_FIRE_TIME
                : trigger.findLatestFireTime(startMillis, firstFireTimeMillis, fireTimeMillis - 1);
    }

    long getRequestedStartMillis() {
        return continuation == null ? startMillis : continuation.requestedStartMillis();
    }

    /** Returns whether a retry at {@code retryAtMillis} is skipped because the next occurrence is due by then. */
    public boolean skipsRetryAt(long failedAtMillis, long retryAtMillis) {
        return rule.misfirePolicy() != RecurrenceRule.MisfirePolicy.ALL
                && advance(OccurrenceResult.FAILED, failedAtMillis)
                        .filter(nextState -> nextState.fireTimeMillis <= retryAtMillis)
                        .isPresent();
    }

    /** Returns up to {@code count} fire times, starting with {@link #fireTimeMillis()}. */
    public List<Instant> previewFireTimes(int count) {
        return Stream.iterate(
                        Optional.of(this).filter(state -> !state.isFinished()),
                        Optional::isPresent,
                        optionalState -> optionalState.flatMap(
                                state -> state.advance(OccurrenceResult.DONE, state.fireTimeMillis)))
                .limit(count)
                .map(optionalState -> Instant.ofEpochMilli(optionalState.orElseThrow().fireTimeMillis))
                .toList();
    }

    static long getSixBytes(ByteBuffer in) {
        return (long) in.getChar() << 32 | Integer.toUnsignedLong(in.getInt());
    }

    static void putSixBytes(ByteBuffer out, long value) {
        out.putChar((char) (value >> 32)).putInt((int) value);
    }

    /**
     * The part of a series' history that a changed rule does not determine.
     *
     * @param lastFireTimeMillis the fire time of the last finished occurrence
     * @param requestedStartMillis the start time that the caller set; a changed interval counts from another time
     */
    public record Continuation(long lastFireTimeMillis, long requestedStartMillis) {}

    /**
     * The result of applying the misfire policy to a claimed occurrence.
     *
     * @param recurrence the state to continue from, advanced to the latest fire time that has passed if the policy
     *     skips misfires
     * @param shouldRun false if the occurrence at that fire time is skipped too
     * @param scheduledForMillis the scheduled time that is reported to the handler
     * @param skippedCount the number of skipped occurrences
     */
    public record MisfireDecision(
            RecurrenceState recurrence, boolean shouldRun, long scheduledForMillis, long skippedCount) {}

    /**
     * The result of an occurrence. {@code FAILED} means that it failed and its retry was skipped. The ordinals are
     * stored in Redis, so the order must not change.
     */
    public enum OccurrenceResult {
        DONE,
        FAILED,
        DEAD,
        EXPIRED,
        SKIPPED
    }
}
