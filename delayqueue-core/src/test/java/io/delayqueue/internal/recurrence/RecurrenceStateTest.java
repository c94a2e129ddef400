package io.delayqueue.internal.recurrence;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.Repeat;
import io.delayqueue.internal.recurrence.RecurrenceState.MisfireDecision;
import io.delayqueue.internal.recurrence.RecurrenceState.OccurrenceResult;
import java.time.Duration;
import java.time.Instant;
import java.time.Period;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.HexFormat;
import java.util.Map;
import org.junit.jupiter.api.Test;

class RecurrenceStateTest {

    private static final ZoneId BERLIN = ZoneId.of("Europe/Berlin");
    private static final long START_MILLIS =
            Instant.parse("2027-01-01T00:00:00Z").toEpochMilli();
    private static final long HOUR_MILLIS = 3_600_000;
    private static final Repeat HOURLY = Repeat.every(Duration.ofHours(1));

    @Test
    void storedEncodingIsStable() {
        Map.of(
                        Repeat.cron("0 30 2 * * *", BERLIN),
                        "02001e024140404141" + "4575726f70652f4265726c696e",
                        Repeat.cron("0 1,2 L,2W * MON", ZoneOffset.UTC),
                        "420000" + "420000000000000006" + "4000024100" + "5a",
                        Repeat.every(Period.of(1, 1, 2), ZoneOffset.UTC).missed(Repeat.Missed.ALL),
                        "09000d00025a",
                        HOURLY.times(3)
                                .until(Instant.ofEpochMilli(START_MILLIS))
                                .missed(Repeat.Missed.SKIP),
                        "34%016x00000003000000000036ee80".formatted(START_MILLIS))
                .forEach((repeat, expectedHex) -> {
                    assertThat(HexFormat.of().formatHex(createState(repeat).encodeRule()))
                            .isEqualTo(expectedHex);
                    assertThat(RecurrenceRuleCodec.decode(HexFormat.of().parseHex(expectedHex)))
                            .isEqualTo(RecurrenceRule.of(repeat));
                });
        RecurrenceState secondState = createState(HOURLY)
                .advance(OccurrenceResult.DEAD, START_MILLIS + 5)
                .orElseThrow();

        assertThat(HexFormat.of().formatHex(secondState.encodeProgress()))
                .isEqualTo("%016x01%016x00000000000102%012x"
                        .formatted(START_MILLIS, START_MILLIS + HOUR_MILLIS, START_MILLIS + 5));
        assertThat(RecurrenceState.decode(secondState.encodeRule(), secondState.encodeProgress()))
                .isEqualTo(secondState);
    }

    @Test
    void ruleWithoutOccurrenceIsFinished() {
        assertThat(createState(Repeat.cron("0 30 2 * * *", BERLIN).until(Instant.ofEpochMilli(START_MILLIS)))
                        .isFinished())
                .isTrue();
    }

    @Test
    void misfiresRunOnceWithLatestFireTime() {
        MisfireDecision decision = createState(HOURLY)
                .applyMisfirePolicy(START_MILLIS, START_MILLIS + 143 * HOUR_MILLIS + HOUR_MILLIS / 2);

        assertThat(decision)
                .isEqualTo(new MisfireDecision(decision.recurrence(), true, START_MILLIS + 143 * HOUR_MILLIS, 143));
        assertThat(getNextFireTime(decision)).isEqualTo(START_MILLIS + 144 * HOUR_MILLIS);
    }

    @Test
    void billionsOfMisfiresAreCounted() {
        long centuryMillis = Duration.ofDays(36_500).toMillis();

        assertThat(createState(Repeat.cron("* * * * * *", BERLIN))
                        .applyMisfirePolicy(START_MILLIS, START_MILLIS + centuryMillis)
                        .skippedCount())
                .isEqualTo(centuryMillis / 1000);
    }

    @Test
    void misfiresStopAtRuleEnd() {
        MisfireDecision decision = createState(HOURLY.until(Instant.ofEpochMilli(START_MILLIS + 2 * HOUR_MILLIS)))
                .applyMisfirePolicy(START_MILLIS, START_MILLIS + 9 * HOUR_MILLIS);

        assertThat(decision)
                .isEqualTo(new MisfireDecision(decision.recurrence(), true, START_MILLIS + 2 * HOUR_MILLIS, 2));
        assertThat(decision.recurrence().advance(OccurrenceResult.DONE, START_MILLIS))
                .isEmpty();
    }

    @Test
    void skipPolicySkipsOccurrenceBeyondMisfireThreshold() {
        RecurrenceState state = createState(HOURLY.missed(Repeat.Missed.SKIP).times(1));
        MisfireDecision lateDecision = state.applyMisfirePolicy(START_MILLIS, START_MILLIS + HOUR_MILLIS + 60_001);

        assertThat(state.applyMisfirePolicy(START_MILLIS, START_MILLIS + HOUR_MILLIS + 60_000)
                        .shouldRun())
                .isTrue();
        assertThat(lateDecision)
                .isEqualTo(new MisfireDecision(lateDecision.recurrence(), false, START_MILLIS + HOUR_MILLIS, 2));
        assertThat(lateDecision
                        .recurrence()
                        .advance(OccurrenceResult.SKIPPED, START_MILLIS)
                        .map(RecurrenceState::fireTimeMillis))
                .contains(START_MILLIS + 2 * HOUR_MILLIS);
    }

    @Test
    void allPolicyRunsEveryMisfireAndRetry() {
        RecurrenceState state = createState(HOURLY.missed(Repeat.Missed.ALL));

        assertThat(state.applyMisfirePolicy(START_MILLIS, START_MILLIS + 9 * HOUR_MILLIS))
                .isEqualTo(new MisfireDecision(state, true, START_MILLIS, 0));
        assertThat(state.skipsRetryAt(START_MILLIS, START_MILLIS + 9 * HOUR_MILLIS))
                .isFalse();
    }

    @Test
    void rescheduledOccurrenceKeepsFireTime() {
        RecurrenceState state = createState(HOURLY.missed(Repeat.Missed.SKIP));
        MisfireDecision earlyDecision = state.applyMisfirePolicy(START_MILLIS - 500, START_MILLIS - 500);
        MisfireDecision lateDecision =
                state.applyMisfirePolicy(START_MILLIS + HOUR_MILLIS / 2, START_MILLIS + HOUR_MILLIS / 2);

        assertThat(earlyDecision).isEqualTo(new MisfireDecision(state, true, START_MILLIS - 500, 0));
        assertThat(lateDecision).isEqualTo(new MisfireDecision(state, true, START_MILLIS + HOUR_MILLIS / 2, 0));
        assertThat(getNextFireTime(earlyDecision)).isEqualTo(START_MILLIS + HOUR_MILLIS);
    }

    @Test
    void retryIsSkippedOnlyIfNextOccurrenceIsDueFirst() {
        assertThat(createState(HOURLY).skipsRetryAt(START_MILLIS, START_MILLIS + HOUR_MILLIS - 1))
                .isFalse();
        assertThat(createState(HOURLY).skipsRetryAt(START_MILLIS, START_MILLIS + HOUR_MILLIS))
                .isTrue();
        assertThat(createState(HOURLY.times(1)).skipsRetryAt(START_MILLIS, START_MILLIS + HOUR_MILLIS))
                .isFalse();
    }

    private static RecurrenceState createState(Repeat repeat) {
        return RecurrenceState.create(RecurrenceRule.of(repeat), START_MILLIS, true);
    }

    private static long getNextFireTime(MisfireDecision decision) {
        return decision.recurrence()
                .advance(OccurrenceResult.DONE, START_MILLIS)
                .orElseThrow()
                .fireTimeMillis();
    }
}
