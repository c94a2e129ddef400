package io.delayqueue.internal.recurrence;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.Repeat;
import io.delayqueue.ScheduleSummary;
import io.delayqueue.internal.recurrence.RecurrenceState.OccurrenceResult;
import io.delayqueue.internal.store.SerializedRecurrence;
import java.time.Duration;
import java.time.Instant;
import java.util.HexFormat;
import org.junit.jupiter.api.Test;

class LastOccurrenceTest {

    private static final long START_MILLIS = 1_900_000_000_000L;
    private static final RecurrenceState INITIAL_STATE =
            RecurrenceState.create(RecurrenceRule.of(Repeat.every(Duration.ofHours(1))), START_MILLIS, true);

    @Test
    void lastSuccessIsRetainedByUnsuccessfulOccurrences() {
        RecurrenceState doneState = advanceAndDecode(INITIAL_STATE, OccurrenceResult.DONE, 70, 60);
        RecurrenceState deadState = advanceAndDecode(doneState, OccurrenceResult.DEAD, 80, 0);
        RecurrenceState skippedState = advanceAndDecode(deadState, OccurrenceResult.SKIPPED, 90, -1);
        Instant successTime = Instant.ofEpochMilli(START_MILLIS + 70);

        assertSummary(INITIAL_STATE, null, null);
        assertSummary(doneState, Duration.ofMillis(60), successTime);
        assertSummary(deadState, Duration.ZERO, successTime);
        assertSummary(skippedState, null, successTime);
        assertSummary(advanceAndDecode(INITIAL_STATE, OccurrenceResult.FAILED, 9, 8), Duration.ofMillis(8), null);
        assertThat(HexFormat.of().formatHex(doneState.encodeProgress()).substring(2 * 23))
                .isEqualTo("00%012x0000003c".formatted(START_MILLIS + 70));
        assertThat(HexFormat.of().formatHex(skippedState.encodeProgress()).substring(2 * 23))
                .isEqualTo("04%012xffffffff%012x".formatted(START_MILLIS + 90, START_MILLIS + 70));
    }

    @Test
    void successStoredWithoutDurationIsLastSuccess() {
        byte[] releasedState = HexFormat.of()
                .parseHex("%016x01%016x00000000000100%012x".formatted(START_MILLIS, START_MILLIS, START_MILLIS + 5));

        assertSummary(
                RecurrenceState.decode(INITIAL_STATE.encodeRule(), releasedState),
                null,
                Instant.ofEpochMilli(START_MILLIS + 5));
    }

    private static RecurrenceState advanceAndDecode(
            RecurrenceState state, OccurrenceResult result, long endOffsetMillis, long durationMillis) {
        RecurrenceState nextState = state.endOccurrence(result, START_MILLIS + endOffsetMillis, durationMillis);
        return RecurrenceState.decode(nextState.encodeRule(), nextState.encodeProgress());
    }

    private static void assertSummary(RecurrenceState state, Duration expectedDuration, Instant expectedSuccessTime) {
        assertThat(SerializedRecurrence.of(state).toSummary(null, false))
                .returns(expectedDuration, ScheduleSummary::lastDuration)
                .returns(expectedSuccessTime, ScheduleSummary::lastSuccessAt);
    }
}
