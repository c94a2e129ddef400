package io.delayqueue;

import static java.time.ZoneOffset.UTC;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.delayqueue.internal.recurrence.RecurrenceRule;
import io.delayqueue.internal.recurrence.RecurrenceState;
import java.time.Instant;
import java.time.ZoneId;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Tests Quartz's dialect, and the rejection of text that has two readings. */
class CronDialectTest {

    private static final Instant START = Instant.parse("2027-01-01T00:00:00Z");

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            0 0/1 8-18 ? * 2-6      | 0 * 8-18 * * MON-FRI
            0 0 0 * * ? *           | @daily
            0 0 0 * * ? 1970-2199   | @daily
            0 0 22-2 * * ?          | 0 0 0-2,22,23 * * *
            0 0 0 ? NOV-FEB FRI-MON | 0 0 0 * 1,2,11,12 5,6,7,1
            0 0 0 ? * 6L            | 0 0 0 ? * FRIL
            0 0 0 ? * 1#2           | 0 0 0 ? * SUN#2
            0 0 0 ? * L             | 0 0 0 ? * SAT
            0 0 0 L-0W * ?          | 0 0 0 LW * *
            0/0 /20 0 * * ?         | 0 0,20,40 0 * * *
            """)
    void quartzRuleEqualsCronRuleWithSameFireTimes(String quartzExpression, String springExpression) {
        Repeat rule = Repeat.quartzCron(quartzExpression, UTC);

        assertThat(rule).isEqualTo(Repeat.cron(springExpression, UTC));
        assertThat(createState(rule).encodeRule())
                .isEqualTo(createState(Repeat.cron(springExpression, UTC)).encodeRule());
    }

    @Test
    void sevenFieldsAreReadAsQuartz() {
        assertThat(Repeat.cron("0 0 9 ? * 2-6 *", UTC)).isEqualTo(Repeat.cron("0 0 9 * * MON-FRI", UTC));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            0 */60 * * * ?  | @hourly
            0 0 */24 * * *  | @daily
            0 0 0 ? * 0     | @weekly
            0 0 0 ? * 1-7   | @daily
            0 0 0 * * 2-6   | 0 0 0 ? * TUE-SAT
            """)
    void expressionWithOneReadingIsAccepted(String expression, String equivalentExpression) {
        assertThat(Repeat.cron(expression, UTC)).isEqualTo(Repeat.cron(equivalentExpression, UTC));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            0 0/1 8-18 ? * 2-6 | Tuesday to Saturday in Spring's | Monday to Friday in Quartz's | Repeat.quartzCron
            0 0 0 ? * 6L       | last Saturday of the month in Spring's | last Friday | replace '?' with '*'
            0 0 0 ? * 2#1,3    | first Tuesday | first Monday | as names
            0 0 0 ? * */2      | Monday, Wednesday, Friday and Sunday | Tuesday, Thursday, Saturday and Sunday | as names
            0 0/120 * * * ?    | only minute 0 | every 120 minutes | Repeat.every
            0 0/120 * * * ? *  | only minute 0 | every 120 minutes | Repeat.every
            0 0 */45 * *       | only day of month 1 | every 45 days | Repeat.every
            0 0 12 * ?         | on day 12 of the month: write '0 0 12 * *' | every day at 12:00 | '0 0 12 * * ? *'
            0 12 ? * 2         | Tuesday: write '0 12 * * 2' | at 12:00 on Monday | '0 0 12 ? * 2 *'
            0 0 0 * ?          | As Unix's it is invalid | every day at 00:00 | '0 0 0 * * ? *'
            0 0 0 1 JAN/3 ? *  | Quartz ignores the step | Spring applies it | list the values
            """)
    void ambiguousExpressionIsRejectedWithBothReadings(
            String expression, String firstReading, String secondReading, String fix) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Repeat.cron(expression, UTC))
                .withMessageContainingAll("'" + expression + "' is ambiguous", firstReading, secondReading, fix);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            0 0 0 * * \uff1f      | U+FF1F (FULLWIDTH QUESTION MARK). Use the ASCII '?'
            0 0 9\u201317 * * ?   | U+2013 (EN DASH). Use the ASCII '-'
            0 0 0\u200b * * ?     | U+200B (ZERO WIDTH SPACE)
            0 0 0 * * *           | '?' in exactly one
            0 0 0 ? * ?           | '?' in exactly one
            0 0 0 ? * 0           | bad day of week: '0'. Use 1 to 7
            0 0 0 ? * 2#1,4#1     | no list with L or #
            0 0 0 * * ? 2200      | bad year: '2200'
            0 0 0 * * ? 2031-2030 | bad year
            0 0 0 29 2 ? 2027     | never matches
            0 0 12 * ?            | but has 5
            """)
    void invalidQuartzExpressionErrorNamesCause(String expression, String expectedError) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Repeat.quartzCron(expression, UTC))
                .withMessageContaining(expectedError);
    }

    @Test
    void errorNamesQuartzIfOnlyItsDialectCanReadExpression() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Repeat.cron("0 0 22-2 * * ?", UTC))
                .withMessageContainingAll("bad hour", "Repeat.quartzCron");
    }

    @Test
    void ruleEndsWithItsLastYear() {
        for (String zoneId : new String[] {"Pacific/Kiritimati", "Europe/Berlin", "Australia/Sydney", "-18:00"}) {
            Repeat rule = Repeat.quartzCron("0 0 0 1 1 ? 2020,2028,2199", ZoneId.of(zoneId));

            assertThat(rule.preview(Instant.parse("2027-06-01T00:00:00Z"), 9))
                    .map(fireTime -> fireTime.atZone(ZoneId.of(zoneId)).getYear())
                    .containsExactly(2028, 2199);
            assertThat(Repeat.quartzCron("* * * * * ? 2020", ZoneId.of(zoneId)).preview(START, 9))
                    .isEmpty();
        }
    }

    @Test
    void missedOccurrencesEndWithLastYear() {
        RecurrenceState state = createState(Repeat.quartzCron("0 0 0 1 * ? 2027,2029", UTC));

        RecurrenceState.MisfireDecision decision = state.applyMisfirePolicy(
                state.fireTimeMillis(), Instant.parse("2035-01-01T00:00:00Z").toEpochMilli());

        assertThat(Instant.ofEpochMilli(decision.scheduledForMillis())).isEqualTo("2029-12-01T00:00:00Z");
        assertThat(decision.skippedCount()).isEqualTo(23);
    }

    @Test
    void toStringDescribesYearsAndWeekdayBeforeLastDay() {
        assertThat(Repeat.quartzCron("0 0 9 L-1W * ? 2027-2029,2040", UTC))
                .hasToString("at 09:00 on the weekday nearest to 1 day before the last day of the month"
                        + " in 2027 to 2029 and 2040 (UTC)");
    }

    private static RecurrenceState createState(Repeat rule) {
        return RecurrenceState.create(RecurrenceRule.of(rule), START.toEpochMilli(), true);
    }
}
