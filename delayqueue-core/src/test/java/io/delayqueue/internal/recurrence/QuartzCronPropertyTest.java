package io.delayqueue.internal.recurrence;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.Repeat;
import java.text.ParseException;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.zone.ZoneOffsetTransition;
import java.util.Date;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.TimeZone;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.quartz.CronExpression;

/** Compares {@link Repeat#quartzCron} with Quartz's own implementation on generated expressions. */
class QuartzCronPropertyTest {

    private static final List<String> ZONE_IDS =
            List.of("UTC", "Europe/Berlin", "America/New_York", "Asia/Shanghai", "Asia/Kathmandu", "Pacific/Auckland");
    private static final List<String> DAY_NAMES = List.of("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT");
    private static final List<String> MONTH_NAMES =
            List.of("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC");
    private static final int FIRE_TIME_COUNT = 6;

    private final Random random = new Random(20_270_110);

    @Test
    void fireTimesMatchQuartzOutsideDstTransitions() throws ParseException {
        int comparisonCount = 0;
        for (int iteration = 0; iteration < 1500; iteration++) {
            comparisonCount += compareFireTimes(
                    generateExpression(),
                    ZoneId.of(pickRandom(ZONE_IDS)),
                    Instant.parse("2024-01-01T00:00:00Z").plusSeconds(random.nextInt(300_000_000)));
        }
        assertThat(comparisonCount).isGreaterThan(5000);
    }

    /** Returns the number of fire times that it has compared. */
    private static int compareFireTimes(String expression, ZoneId zone, Instant start) throws ParseException {
        CronExpression quartzCron = new CronExpression(expression);
        quartzCron.setTimeZone(TimeZone.getTimeZone(zone));
        Repeat rule;
        try {
            rule = Repeat.quartzCron(expression, zone);
        } catch (IllegalArgumentException e) {
            assertThat(e).hasMessageContaining("never matches");
            assertThat(quartzCron.getTimeAfter(new Date(0))).as(expression).isNull();
            return 0;
        }
        assertThat(RecurrenceRuleCodec.decode(RecurrenceRuleCodec.encode(RecurrenceRule.of(rule))))
                .isEqualTo(RecurrenceRule.of(rule));
        Instant previous = start;
        if (hasNearestWeekday(expression)) {
            Date firstFireTime = quartzCron.getTimeAfter(Date.from(start));
            if (firstFireTime == null) {
                return 0;
            }
            previous = firstFireTime.toInstant();
        }
        List<Instant> fireTimes = rule.preview(previous.plusMillis(1), FIRE_TIME_COUNT);
        for (int index = 0; index < FIRE_TIME_COUNT; index++) {
            Instant actual = index < fireTimes.size() ? fireTimes.get(index) : null;
            if (isNearTransition(previous, zone) || (actual != null && isNearTransition(actual, zone))) {
                return index;
            }
            Date expected = quartzCron.getTimeAfter(Date.from(previous));
            // Quartz looks only 100 years ahead.
            if (expected == null && actual != null && actual.atZone(zone).getYear() > CronExpression.MAX_YEAR) {
                return index;
            }
            assertThat(actual)
                    .as("%s in %s after %s", expression, zone, previous)
                    .isEqualTo(expected == null ? null : expected.toInstant());
            if (actual == null) {
                return index + 1;
            }
            previous = actual;
        }
        return FIRE_TIME_COUNT;
    }

    /**
     * With {@code W}, Quartz omits matches depending on where its search starts: for example all but the first on a
     * Monday that replaces a Sunday. So such an expression has one time of day, and is compared from a fire time on.
     */
    private static boolean hasNearestWeekday(String text) {
        return text.toUpperCase(Locale.ROOT).contains("W ");
    }

    private static boolean isNearTransition(Instant time, ZoneId zone) {
        ZoneOffsetTransition transition = zone.getRules().nextTransition(time.minus(Duration.ofDays(2)));
        return transition != null && transition.getInstant().isBefore(time.plus(Duration.ofDays(2)));
    }

    private String generateExpression() {
        String months = pickRandom(List.of("*", generateField(1, 12), generateNames(MONTH_NAMES)));
        String dateFields = random.nextBoolean()
                ? generateDayOfMonth() + " " + months + " ?"
                : "? " + months + " " + generateDayOfWeek();
        // With one time of day, consecutive fire times test the date fields.
        String timeFields = hasNearestWeekday(dateFields) || random.nextBoolean()
                ? generateNumber(0, 59) + " " + generateNumber(0, 59) + " " + generateNumber(0, 23)
                : generateField(0, 59) + " " + generateField(0, 59) + " " + generateField(0, 23);
        String expression = timeFields + " " + dateFields + generateYear();
        return random.nextInt(10) == 0 ? expression.toLowerCase(Locale.ROOT) : expression;
    }

    private String generateDayOfMonth() {
        return pickRandom(List.of(
                generateField(1, 31),
                generateField(1, 31),
                "L",
                "LW",
                "L-" + generateNumber(0, 30),
                "L-" + generateNumber(0, 30) + "W",
                generateNumber(1, 31) + "W",
                generateNumber(1, 31) + ",L"));
    }

    private String generateDayOfWeek() {
        String day = pickRandom(List.of(pickRandom(DAY_NAMES), "" + generateNumber(1, 7)));
        return pickRandom(List.of(
                generateField(1, 7),
                generateField(1, 7),
                generateNames(DAY_NAMES),
                "L",
                day + "L",
                day + "#" + generateNumber(1, 5)));
    }

    private String generateYear() {
        int year = generateNumber(2020, 2040);
        String range = year + "-" + generateNumber(year, 2050);
        String step = "/" + generateNumber(1, 5);
        return random.nextBoolean()
                ? pickRandom(List.of("", " *"))
                : " " + pickRandom(List.of("" + year, range, range + step, year + step, "*" + step, year + ",2045"));
    }

    private String generateNames(List<String> names) {
        return pickRandom(names) + pickRandom(List.of("-", ",")) + pickRandom(names);
    }

    private String generateField(int min, int max) {
        return random.nextInt(4) == 0
                ? "*"
                : Stream.generate(() -> generateItem(min, max))
                        .limit(generateNumber(1, 2))
                        .collect(Collectors.joining(","));
    }

    /** Half of the ranges wrap around. */
    private String generateItem(int min, int max) {
        String first = "" + generateNumber(min, max);
        String range = first + "-" + generateNumber(min, max);
        String step = "/" + generateNumber(1, max);
        return pickRandom(List.of(first, range, "*" + step, step, first + step, first + "/0", range + step));
    }

    private int generateNumber(int min, int max) {
        return random.nextInt(min, max + 1);
    }

    private <T> T pickRandom(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }
}
