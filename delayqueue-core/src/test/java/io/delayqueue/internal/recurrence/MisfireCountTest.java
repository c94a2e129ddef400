package io.delayqueue.internal.recurrence;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.time.Instant;
import java.time.ZoneId;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The consumer's event loop applies the misfire policy, so that must be cheap however many fire times were missed. */
class MisfireCountTest {

    private static final ZoneId BERLIN = ZoneId.of("Europe/Berlin");
    private static final long START_MILLIS = toMillis("1977-01-01T00:00:00Z");
    private static final long NOW_MILLIS = toMillis("2027-01-01T00:00:00Z");

    /** Each step of the calculation allocates a date or an instant, so the allocated bytes measure the steps. */
    @ParameterizedTest
    @ValueSource(
            strings = {"* * 0-22 * * *", "*/2 * 2,3 * * *", "* * * * * *", "0 0 9 1W,15W,LW * *", "0 0 0 * 2 MON#5"})
    void misfirePolicyOfFiftyYearOldSeriesTakesFewSteps(String expression) {
        RecurrenceState state =
                RecurrenceState.create(RecurrenceRule.of(CronTrigger.of(expression, BERLIN)), START_MILLIS, true);
        // Loads the classes, and fills the zone's cache of transitions.
        state.applyMisfirePolicy(state.fireTimeMillis(), NOW_MILLIS);
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        long initialBytes = threads.getCurrentThreadAllocatedBytes();

        state.applyMisfirePolicy(state.fireTimeMillis(), NOW_MILLIS);

        assertThat(threads.getCurrentThreadAllocatedBytes() - initialBytes).isLessThan(500_000);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            # One-hour gaps and overlaps, a 30-minute gap, a 44.5-minute gap, a 24-hour gap, and midnight transitions.
            */20 */7 2,3 * * *   | Europe/Berlin       | 1977-01-01T00:00:00Z | 2027-01-01T00:00:00Z
            0 30 2 L * SUN       | Europe/Berlin       | 1977-01-01T00:00:00Z | 2027-01-01T00:00:00Z
            */7 */4 2 * * *      | Australia/Lord_Howe | 2020-01-01T00:00:00Z | 2022-01-01T00:00:00Z
            */7 */2 0,1 * * *    | Africa/Monrovia     | 1972-01-05T00:00:00Z | 1972-01-09T00:00:00Z
            */7 */2 0-22 * * FRI | Pacific/Apia        | 2011-12-20T00:00:00Z | 2012-01-09T00:00:00Z
            */7 */2 0-22 * * *   | Pacific/Apia        | 2011-12-28T00:00:00Z | 2012-01-02T00:00:00Z
            0 30 * * 2 SAT#3     | America/Sao_Paulo   | 2000-01-01T00:00:00Z | 2019-01-01T00:00:00Z
            """)
    void countMatchesEnumerationAcrossTransitions(String expression, ZoneId zone, Instant start, Instant end) {
        CronTrigger trigger = CronTrigger.of(expression, zone);
        long firstMillis = trigger.getFirstFireTime(start.toEpochMilli());
        long expectedCount = 0;
        for (long timeMillis = trigger.getNextFireTime(0, firstMillis);
                timeMillis <= end.toEpochMilli();
                timeMillis = trigger.getNextFireTime(0, timeMillis)) {
            expectedCount++;
        }

        assertThat(trigger.countFireTimes(0, firstMillis, end.toEpochMilli()))
                .isPositive()
                .isEqualTo(expectedCount);
    }

    private static long toMillis(String time) {
        return Instant.parse(time).toEpochMilli();
    }
}
