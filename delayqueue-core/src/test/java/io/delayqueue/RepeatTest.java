package io.delayqueue;

import static java.time.ZoneOffset.UTC;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.time.Period;
import java.time.ZoneId;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RepeatTest {

    private static final ZoneId BERLIN = ZoneId.of("Europe/Berlin");
    private static final Instant START = Instant.parse("2027-01-01T00:00:00Z");

    @Test
    void monthlyPeriodIsComputedFromStart() {
        assertThat(previewFireTimes(Repeat.every(Period.ofMonths(1), BERLIN), BERLIN, "2027-01-31T09:00", 4))
                .containsExactly(
                        "2027-01-31T09:00+01:00",
                        "2027-02-28T09:00+01:00",
                        "2027-03-31T09:00+02:00",
                        "2027-04-30T09:00+02:00");
    }

    @Test
    void ruleEndsAtUntilOrTimesLimit() {
        Repeat rule = Repeat.every(Duration.ofSeconds(10));

        assertThat(rule.times(2).preview(START, 9)).containsExactly(START, START.plusSeconds(10));
        assertThat(rule.until(START.plusSeconds(20)).times(5).preview(START, 9)).hasSize(3);
        assertThat(rule.until(START.minusMillis(1)).preview(START, 9)).isEmpty();
        assertThat(rule.until(Instant.MAX)).isEqualTo(rule);
    }

    @Test
    void fixedDelayPreviewAssumesRunsThatTakeNoTime() {
        Repeat rule = Repeat.fixedDelay(Duration.ofSeconds(90));

        assertThat(rule.preview(START, 3)).containsExactly(START, START.plusSeconds(90), START.plusSeconds(180));
        assertThat(rule)
                .isNotEqualTo(Repeat.every(Duration.ofSeconds(90)))
                .hasToString("with a fixed delay of 1 minute and 30 seconds");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Repeat.fixedDelay(Duration.ZERO))
                .withMessageContaining("delay must be 10 ms");
    }

    @Test
    void cronFirstFiresAtOrAfterStart() {
        Repeat rule = Repeat.cron("@hourly", UTC);

        assertThat(rule.preview(START, 1)).containsExactly(START);
        assertThat(rule.preview(START.plusNanos(1), 1)).containsExactly(START.plusSeconds(3600));
    }

    @Test
    void fireTimeInDstGapShiftsByGapLength() {
        ZoneId newYork = ZoneId.of("America/New_York");
        ZoneId lordHowe = ZoneId.of("Australia/Lord_Howe");

        assertThat(previewFireTimes(Repeat.cron("0 30 2 * * *", newYork), newYork, "2027-03-13T00:00", 3))
                .containsExactly("2027-03-13T02:30-05:00", "2027-03-14T03:30-04:00", "2027-03-15T02:30-04:00");
        assertThat(previewFireTimes(Repeat.cron("0 15,35 2 * * *", lordHowe), lordHowe, "2027-10-03T00:00", 3))
                .containsExactly("2027-10-03T02:35+11:00", "2027-10-03T02:45+11:00", "2027-10-04T02:15+11:00");
    }

    @Test
    void dstOverlapFiresOnceForFixedHourAndTwiceForWildcardHour() {
        Instant midnight = LocalDate.of(2027, 10, 31).atStartOfDay(BERLIN).toInstant();
        Instant end = midnight.plus(Duration.ofHours(25)).minusMillis(1);
        Repeat daily = Repeat.cron("0 5 2 * * *", BERLIN).until(end);

        assertThat(daily.preview(midnight, 9)).containsExactly(Instant.parse("2027-10-31T00:05:00Z"));
        assertThat(daily.preview(Instant.parse("2027-10-31T01:01:00Z"), 9)).isEmpty();
        assertThat(Repeat.cron("0 */15 * * * *", BERLIN).until(end).preview(midnight, 200))
                .hasSize(100);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            0 0 13 * FRI   | 2027-01-01 2027-01-08 2027-01-13
            0 0 0 13 * FRI | 2027-08-13 2028-10-13 2029-04-13
            0 0 * * */3    | 2027-01-02 2027-01-03 2027-01-06
            0 0 0 31W * *  | 2027-01-29 2027-03-31 2027-05-31
            0 0 0 29 2 MON | 2044-02-29 2072-02-29 2112-02-29
            """)
    void cronMatchesExpectedDates(String expression, String expectedDates) {
        assertThat(Repeat.cron(expression, UTC).preview(START, 3))
                .map(fireTime -> LocalDate.ofInstant(fireTime, UTC).toString())
                .containsExactly(expectedDates.split(" "));
    }

    @Test
    void equivalentRulesAreEqual() {
        assertThat(List.of("0 0 0 ? * SUN", " 0  0 0 * *\u00a07\n", "0 0 * * sun", "@Weekly", "00 00 00 1-31 * 0"))
                .allSatisfy(expression -> assertThat(Repeat.cron(expression, ZoneId.of("Etc/UTC")))
                        .isEqualTo(Repeat.cron("@weekly", UTC))
                        .hasSameHashCodeAs(Repeat.cron("@weekly", UTC)));
        assertThat(Repeat.every(Period.ofYears(1), UTC)).isEqualTo(Repeat.every(Period.ofMonths(12), UTC));
        assertThat(Repeat.cron("@weekly", UTC))
                .isNotEqualTo(Repeat.cron("@weekly", BERLIN))
                .isNotEqualTo(Repeat.cron("@weekly", UTC).missed(Repeat.Missed.ALL));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            60 * * * * *       | bad second: '60'
            */0 * * * * *      | bad second
            ? * * * * *        | bad second
            61 * * * *         | bad minute: '61'
            0 1,,2 * * * *     | bad minute
            0 1-5/2/3 * * * *  | bad minute
            0 99999999999 * * * * | bad minute
            0 0 24 * * *       | bad hour: '24'. Use 0 to 23
            0 0 22-2 * * *     | bad hour
            0 0 L * * *        | bad hour
            0 0 -1 * * *       | bad hour
            0 0 0 0 * *        | bad day of month
            0 0 0 5L * *       | bad day of month
            0 0 0 L-31 * *     | bad day of month
            0 0 0 1-L * *      | bad day of month
            0 0 0 1#2 * *      | bad day of month
            0 0 0 1 MON *      | bad month
            0 0 0 * * 8        | bad day of week
            0 0 0 * * L        | bad day of week
            0 0 0 * * 1#6      | bad day of week
            0 0 0 * * 1#2#3    | bad day of week
            0 0 0 * * 1W       | bad day of week
            0 0 0 30 2 *       | never matches
            0 0 0 1 * MON#2    | never matches
            0 0 0 15WW * *     | bad day of month
            0 0 0 1W5 * *      | bad day of month
            0 0 0 LWLW * *     | bad day of month
            0 0 0 * * 5LL      | bad day of week
            0 0 0 * * L5L      | bad day of week
            0 /5 * * * *       | bad minute
            0 0 0 * * ? 2030 1 | but has 8
            " "                | but has 0
            @reboot            | is not one of @yearly
            """)
    void invalidCronErrorNamesField(String expression, String expectedError) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Repeat.cron(expression, UTC))
                .withMessageContaining("'" + expression + "'")
                .withMessageContaining(expectedError);
    }

    @Test
    void invalidArgumentErrorNamesParameter() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Repeat.every(Duration.ofMillis(9)))
                .withMessageContaining("interval must be 10 ms");
        for (Period period : List.of(Period.ZERO, Period.of(0, 1, -1), Period.ofYears(101))) {
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> Repeat.every(period, UTC))
                    .withMessageContaining("period must be 1 day to 100 years");
        }
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Repeat.cron("@daily", null))
                .withMessageContaining("zone");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Repeat.cron("@daily", UTC).times(0))
                .withMessageContaining("times");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            0 30 2 * * *            | every day at 02:30
            15 0 9,17 * * MON-FRI   | at 09:00:15 and 17:00:15 on Monday to Friday
            * * * * * *             | every second
            5 * * * * *             | at second 5 of every minute
            0 */15 9-17 * * *       | every 15 minutes in hours 9 to 17
            0 */7 * * * *           | at minutes 0, 7, 14, 21, 28, 35, 42, 49 and 56 of every hour
            @hourly                 | every hour
            @yearly                 | at 00:00 on day 1 of the month in January
            0 0 0 1,L * *           | at 00:00 on day 1 and the last day of the month
            0 0 0 ? * FRI#2         | at 00:00 on the second Friday of the month
            0 0 0 13 * FRI          | at 00:00 on day 13 of the month if it is Friday
            0 0 13 * FRI            | at 00:00 on day 13 of the month and on Friday
            """)
    void toStringDescribesCronExpression(String expression, String expectedDescription) {
        assertThat(Repeat.cron(expression, BERLIN)).hasToString(expectedDescription + " (Europe/Berlin)");
    }

    @Test
    void toStringDescribesInterval() {
        assertThat(Repeat.every(Period.ofMonths(1), UTC)).hasToString("every month (UTC)");
        assertThat(Repeat.every(Duration.ofMinutes(90)).times(12).until(START).missed(Repeat.Missed.SKIP))
                .hasToString("every 1 hour and 30 minutes, 12 times, until 2027-01-01T00:00:00Z, skipping missed runs");
    }

    private static List<String> previewFireTimes(Repeat rule, ZoneId zone, String start, int count) {
        return rule.preview(LocalDateTime.parse(start).atZone(zone).toInstant(), count).stream()
                .map(fireTime -> OffsetDateTime.ofInstant(fireTime, zone).toString())
                .toList();
    }
}
