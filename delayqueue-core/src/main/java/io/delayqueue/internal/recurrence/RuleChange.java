package io.delayqueue.internal.recurrence;

import static io.delayqueue.internal.recurrence.ProgressLayout.HEADER_BYTES;
import static io.delayqueue.internal.recurrence.RecurrenceState.NO_FIRE_TIME;

import java.nio.ByteBuffer;
import java.util.Arrays;
import lombok.With;
import org.jspecify.annotations.Nullable;

/**
 * The stored progress of a series whose rule, start or group has changed. A store has no calendar, so it only keeps the
 * previous rule and progress, and {@link #resolve} computes where the new rule continues. Times are in epoch
 * milliseconds.
 *
 * <pre>
 * the new header (17 bytes), the previous progress after its header, the previous header (17), the previous rule,
 * its length (2), nextDueMillis (8), status (1)
 * </pre>
 *
 * <p>Version 0.2.0 reads that as the new series with the previous count.
 *
 * @param startMillis the start time with which the new rule was scheduled
 * @param fireTimeMillis the due time that the store assigned; any other one results from a reschedule
 * @param nextDueMillis the time to which the occurrence after a started one was rescheduled, or 0
 */
@SuppressWarnings({"ArrayRecordComponent", "EnumOrdinal"}) // The ordinals are part of the stored format.
@With
public record RuleChange(
        long startMillis,
        boolean explicitStart,
        long fireTimeMillis,
        byte[] previousRule,
        byte[] previousProgress,
        OccurrenceStatus status,
        long nextDueMillis) {

    private static final int FOOTER_BYTES = Character.BYTES + Long.BYTES + 1;

    /** The status of the previous rule's pending occurrence at the change. The order must not change. */
    public enum OccurrenceStatus {
        NOT_DUE,
        OVERDUE,
        /** It has had an attempt. The stored message is still that occurrence, with its retries. */
        STARTED
    }

    /** Returns the change that {@code progress} holds, or null if it holds none. */
    public static @Nullable RuleChange decode(byte[] progress) {
        if (!ProgressLayout.hasFlag(progress, ProgressLayout.RULE_CHANGED)) {
            return null;
        }
        ByteBuffer in = ByteBuffer.wrap(progress);
        int ruleEnd = progress.length - FOOTER_BYTES;
        int ruleStart = ruleEnd - in.getChar(ruleEnd);
        int headerStart = ruleStart - HEADER_BYTES;
        return new RuleChange(
                in.getLong(0),
                ProgressLayout.hasFlag(progress, ProgressLayout.EXPLICIT_START),
                ProgressLayout.getFireTimeMillis(progress),
                Arrays.copyOfRange(progress, ruleStart, ruleEnd),
                ByteBuffer.allocate(headerStart)
                        .put(progress, headerStart, HEADER_BYTES)
                        .put(progress, HEADER_BYTES, headerStart - HEADER_BYTES)
                        .array(),
                OccurrenceStatus.values()[progress[progress.length - 1]],
                in.getLong(ruleEnd + Character.BYTES));
    }

    public byte[] encode() {
        return ByteBuffer.allocate(HEADER_BYTES + previousProgress.length + previousRule.length + FOOTER_BYTES)
                .putLong(startMillis)
                .put((byte) (ProgressLayout.RULE_CHANGED | (explicitStart ? ProgressLayout.EXPLICIT_START : 0)))
                .putLong(fireTimeMillis)
                .put(previousProgress, HEADER_BYTES, previousProgress.length - HEADER_BYTES)
                .put(previousProgress, 0, HEADER_BYTES)
                .put(previousRule)
                .putChar((char) previousRule.length)
                .putLong(nextDueMillis)
                .put((byte) status.ordinal())
                .array();
    }

    public boolean isOccurrenceStarted() {
        return status == OccurrenceStatus.STARTED;
    }

    /**
     * Returns the state in which {@code rule} continues, which may be {@linkplain RecurrenceState#isFinished finished}.
     * A started or overdue occurrence stays the pending one, and the fire times of {@code rule} follow it.
     *
     * @param scheduledForMillis the scheduled time of a started occurrence. Under a misfire policy that can be a later
     *     fire time than the stored one.
     */
    public RecurrenceState resolve(RecurrenceRule rule, long scheduledForMillis) {
        RecurrenceState previous = RecurrenceState.decode(previousRule, previousProgress);
        if (isOccurrenceStarted()) {
            previous = previous.applyMisfirePolicy(scheduledForMillis, scheduledForMillis)
                    .recurrence();
        }
        long lastMillis = previous.findLastFireTime();
        boolean keepsOccurrence = keepsOccurrence(previous, lastMillis);
        long afterMillis = keepsOccurrence ? previous.fireTimeMillis() : lastMillis;
        boolean keepsFireTimes = keepsFireTimes(rule, previous);
        long anchorMillis = keepsFireTimes ? previous.startMillis() : selectAnchor(rule, previous, afterMillis);
        boolean inheritsStart = !explicitStart && (keepsFireTimes || previous.getRequestedStartMillis() <= afterMillis);
        RecurrenceState state = previous.withRule(rule)
                .withStartMillis(anchorMillis)
                .withExplicitStart(inheritsStart ? previous.explicitStart() : explicitStart)
                .withOccurrenceCount(countOccurrences(rule, previous, lastMillis))
                .withContinuation(new RecurrenceState.Continuation(
                        lastMillis, inheritsStart ? previous.getRequestedStartMillis() : startMillis));
        return keepsOccurrence || keepsFireTimes
                ? state
                : state.withFireTimeMillis(state.getFireTimeAfter(afterMillis));
    }

    /** Returns whether the caller set a start time that the previous series did not have. */
    private boolean movesStart(RecurrenceState previous) {
        return explicitStart && startMillis != previous.getRequestedStartMillis();
    }

    /** An overdue occurrence is dropped only by a new start time: a later one, or any before the first occurrence. */
    private boolean keepsOccurrence(RecurrenceState previous, long lastMillis) {
        boolean isDropped =
                movesStart(previous) && (startMillis > previous.fireTimeMillis() || lastMillis == NO_FIRE_TIME);
        return isOccurrenceStarted() || (status == OccurrenceStatus.OVERDUE && !previous.isFinished() && !isDropped);
    }

    /** A finished cron series that is extended without a start time has missed nothing since its end. */
    private boolean keepsFireTimes(RecurrenceRule rule, RecurrenceState previous) {
        return rule.trigger().equals(previous.rule().trigger())
                && !movesStart(previous)
                && (explicitStart || !(rule.trigger() instanceof CronTrigger) || !hasFinished(previous));
    }

    /** Returns the time from which the new trigger computes fire times. Only those after {@code afterMillis} run. */
    private long selectAnchor(RecurrenceRule rule, RecurrenceState previous, long afterMillis) {
        boolean hasSameTrigger = rule.trigger().equals(previous.rule().trigger());
        if (afterMillis == NO_FIRE_TIME || (explicitStart && (startMillis > afterMillis || hasSameTrigger))) {
            return startMillis;
        }
        if (!(rule.trigger() instanceof CronTrigger)) {
            return afterMillis;
        }
        // Without an explicit start, startMillis is the time of the change.
        boolean hasBacklog = !explicitStart
                && afterMillis == previous.fireTimeMillis()
                && previous.getFireTimeAfter(afterMillis) <= startMillis;
        return hasBacklog ? afterMillis : startMillis;
    }

    /** The count restarts at a new start after the last occurrence, unless the rule of a live series changes too. */
    private long countOccurrences(RecurrenceRule rule, RecurrenceState previous, long lastMillis) {
        boolean restarts = movesStart(previous)
                && startMillis > lastMillis
                && (rule.equals(previous.rule()) || hasFinished(previous));
        if (!restarts) {
            return previous.occurrenceCount();
        }
        // A started occurrence from before the new start must not count, and its end increments the count.
        return isOccurrenceStarted() && startMillis > previous.fireTimeMillis() ? -1 : 0;
    }

    private boolean hasFinished(RecurrenceState previous) {
        return !isOccurrenceStarted() && previous.isFinished();
    }
}
