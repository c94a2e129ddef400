package io.delayqueue.internal.store;

import io.delayqueue.RunResult;
import io.delayqueue.ScheduleSummary;
import io.delayqueue.internal.recurrence.LastOccurrence;
import io.delayqueue.internal.recurrence.ProgressLayout;
import io.delayqueue.internal.recurrence.RecurrenceState;
import io.delayqueue.internal.recurrence.RuleChange;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The stored form of a recurring message's {@link RecurrenceState}. The arrays are shared, and must not be modified.
 *
 * @param rule the encoded rule; equal rules have equal bytes
 * @param recurrenceState the encoded progress; see {@link ProgressLayout}
 */
@SuppressWarnings("ArrayRecordComponent")
public record SerializedRecurrence(byte[] rule, byte[] recurrenceState) {

    /** How long a store remembers a finished series after its end, or after the last call that scheduled it again. */
    public static final Duration FINISHED_RETENTION = Duration.ofDays(400);

    private static final int PREVIEW_COUNT = 5;

    /** Returns the stored value of a flag of {@link ProgressLayout} or of a {@link RuleChange.OccurrenceStatus}. */
    @SuppressWarnings("EnumOrdinal") // The ordinals are part of the stored format.
    public static int getStoredCode(String name) {
        return switch (name) {
            case "EXPLICIT_START" -> ProgressLayout.EXPLICIT_START;
            case "RULE_CHANGED" -> ProgressLayout.RULE_CHANGED;
            case "CONTINUED" -> ProgressLayout.CONTINUED;
            case "NO_OCCURRENCE" -> ProgressLayout.NO_OCCURRENCE;
            default -> RuleChange.OccurrenceStatus.valueOf(name).ordinal();
        };
    }

    /** Serializes {@code recurrence}. */
    public static SerializedRecurrence of(RecurrenceState recurrence) {
        return new SerializedRecurrence(recurrence.encodeRule(), recurrence.encodeProgress());
    }

    /**
     * Returns the summary for the API. {@code dueAt} is the due time of the waiting occurrence, which differs from its
     * fire time after a reschedule.
     */
    public ScheduleSummary toSummary(@Nullable Instant dueAt, boolean paused) {
        RecurrenceState recurrence;
        try {
            recurrence = decodeWaitingState();
        } catch (RuntimeException e) {
            return new ScheduleSummary(
                    "a rule that this instance cannot decode: " + e, List.of(), 0, null, null, null, null, paused);
        }
        List<Instant> fireTimes = new ArrayList<>(recurrence.previewFireTimes(PREVIEW_COUNT));
        if (dueAt != null && !fireTimes.isEmpty() && !isAssignedDueAt(dueAt)) {
            fireTimes.set(0, dueAt);
        }
        LastOccurrence lastOccurrence = recurrence.lastOccurrence();
        return new ScheduleSummary(
                recurrence.rule().describe(),
                List.copyOf(fireTimes),
                Math.max(0, recurrence.occurrenceCount()),
                lastOccurrence == null
                        ? null
                        : RunResult.valueOf(lastOccurrence.result().name()),
                lastOccurrence == null ? null : Instant.ofEpochMilli(lastOccurrence.endedAtMillis()),
                lastOccurrence == null || lastOccurrence.durationMillis() == LastOccurrence.UNKNOWN
                        ? null
                        : Duration.ofMillis(lastOccurrence.durationMillis()),
                lastOccurrence == null || lastOccurrence.lastSuccessAtMillis() == LastOccurrence.UNKNOWN
                        ? null
                        : Instant.ofEpochMilli(lastOccurrence.lastSuccessAtMillis()),
                paused);
    }

    /** Returns {@code dueAt}, or the next fire time if a changed rule has been stored with a provisional due time. */
    public @Nullable Instant resolveDueAt(@Nullable Instant dueAt) {
        return dueAt == null || !isAssignedDueAt(dueAt)
                ? dueAt
                : toSummary(dueAt, false).nextRuns().stream().findFirst().orElse(dueAt);
    }

    private boolean isAssignedDueAt(Instant dueAt) {
        return ProgressLayout.hasFlag(recurrenceState, ProgressLayout.RULE_CHANGED)
                && hasFireTime(dueAt.toEpochMilli());
    }

    /** Decodes the state. That of a pending replacement starts after the running occurrence. */
    private RecurrenceState decodeWaitingState() {
        RecurrenceState state = RecurrenceState.decode(rule, recurrenceState);
        RuleChange change = RuleChange.decode(recurrenceState);
        return change != null
                        && change.isOccurrenceStarted()
                        && change.fireTimeMillis() != ProgressLayout.getFireTimeMillis(change.previousProgress())
                ? state.withFireTimeMillis(state.getFireTimeAfter(state.fireTimeMillis()))
                : state;
    }

    /**
     * Returns whether {@code epochMillis} is the next fire time. If that is the due time, the occurrence has not been
     * rescheduled.
     */
    public boolean hasFireTime(long epochMillis) {
        return ProgressLayout.getFireTimeMillis(recurrenceState) == epochMillis;
    }

    /**
     * Returns whether scheduling this recurrence keeps the recurrence state of {@code previous}: the rules are equal,
     * and this one has no explicit start or the same start.
     */
    public boolean isContinuationOf(SerializedRecurrence previous) {
        return Arrays.equals(rule, previous.rule)
                && (!hasExplicitStart()
                        || ProgressLayout.getRequestedStartMillis(recurrenceState)
                                == ProgressLayout.getRequestedStartMillis(previous.recurrenceState));
    }

    /** Returns whether the caller set the start time. */
    public boolean hasExplicitStart() {
        return ProgressLayout.hasFlag(recurrenceState, ProgressLayout.EXPLICIT_START);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof SerializedRecurrence that
                && Arrays.equals(rule, that.rule)
                && Arrays.equals(recurrenceState, that.recurrenceState);
    }

    @Override
    public int hashCode() {
        return 31 * Arrays.hashCode(rule) + Arrays.hashCode(recurrenceState);
    }

    @Override
    public String toString() {
        return HexFormat.of().formatHex(rule) + "/" + HexFormat.of().formatHex(recurrenceState);
    }
}
