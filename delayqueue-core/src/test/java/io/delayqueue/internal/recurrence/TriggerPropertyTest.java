package io.delayqueue.internal.recurrence;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.Repeat;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalTime;
import java.time.Period;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.time.zone.ZoneOffsetTransition;
import java.util.List;
import java.util.Random;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.springframework.scheduling.support.CronExpression;

class TriggerPropertyTest {

    private static final List<ZoneId> ZONES =
            new TreeSet<>(ZoneId.getAvailableZoneIds()).stream().map(ZoneId::of).toList();
    private static final LocalDate FIRST_DAY = LocalDate.of(2010, 1, 1);
    private static final LocalDate END_DAY = FIRST_DAY.plusYears(30);

    private final Random random = new Random(20_270_314);

    @Test
    void cronMatchesSpringOutsideDstTransitions() {
        int comparisonCount = 0;
        for (int iteration = 0; iteration < 3000; iteration++) {
            String expression = generateExpression();
            ZoneId zone = pickRandom(ZONES);
            Instant start = generateInstant();
            // Spring evaluates the local time in UTC, which has no DST; the results are compared as local times.
            ZonedDateTime expected = start.atZone(zone).withZoneSameLocal(ZoneOffset.UTC);
            CronExpression springCron = CronExpression.parse(expression);
            if (isNearTransition(start, zone) || springCron.next(expected) == null) {
                continue;
            }
            for (Instant fireTime : Repeat.cron(expression, zone).preview(start.plusMillis(1), 5)) {
                expected = springCron.next(expected);
                if (expected == null || isNearTransition(expected.toInstant(), zone)) {
                    break;
                }
                assertThat(fireTime.atZone(zone).toLocalDateTime())
                        .as("%s in %s after %s", expression, zone, start)
                        .isEqualTo(expected.toLocalDateTime());
                comparisonCount++;
            }
        }
        assertThat(comparisonCount).isGreaterThan(10_000);
    }

    @Test
    void dailyRuleFiresOncePerLocalDayInAllZones() {
        // Many zone ids share their ZoneRules, so test one id of each.
        ZONES.stream()
                .collect(Collectors.toMap(ZoneId::getRules, zone -> zone, (first, duplicate) -> first))
                .values()
                .forEach(zone -> {
                    LocalTime time = findTimeInTransition(zone);
                    List<Instant> expected = FIRST_DAY
                            .datesUntil(END_DAY)
                            .filter(day -> day.atStartOfDay(zone).toLocalDate().equals(day))
                            .map(day -> day.atTime(time).atZone(zone).toInstant())
                            .toList();
                    String cron = "0 %d %d * * *".formatted(time.getMinute(), time.getHour());
                    for (Repeat rule : List.of(Repeat.cron(cron, zone), Repeat.every(Period.ofDays(1), zone))) {
                        assertThat(rule.preview(expected.get(0), expected.size()))
                                .as("%s from %s", rule, time)
                                .isEqualTo(expected);
                    }
                });
    }

    @Test
    void misfireCountAndLatestFireTimeMatchEnumeration() {
        for (int iteration = 0; iteration < 400; iteration++) {
            ZoneId zone = ZoneId.of(pickRandom(List.of("Europe/Berlin", "Australia/Lord_Howe", "America/Nuuk")));
            Instant start = zone.getRules()
                    .nextTransition(generateInstant())
                    .getInstant()
                    .minusSeconds(random.nextInt(iteration % 2 == 0 ? 7200 : 200_000));
            String cron = generateField(0, 59) + " " + generateField(0, 59) + " " + generateField(0, 23) + " * * "
                    + generateField(0, 7);
            Repeat repeat = pickRandom(List.of(
                    Repeat.cron(cron, zone),
                    Repeat.cron(cron, zone),
                    Repeat.every(Period.of(0, random.nextInt(3), 1 + random.nextInt(3)), zone),
                    Repeat.every(Duration.ofMillis(10 + random.nextInt(100_000)))));
            List<Instant> fireTimes = repeat.preview(start, 2 + random.nextInt(3000));
            Instant latestFireTime = fireTimes.get(fireTimes.size() - 2);
            long nowMillis = random.nextLong(
                    latestFireTime.toEpochMilli(),
                    fireTimes.get(fireTimes.size() - 1).toEpochMilli());
            RecurrenceState initialState =
                    RecurrenceState.create(RecurrenceRule.of(repeat), start.toEpochMilli(), true);

            RecurrenceState.MisfireDecision decision = RecurrenceState.decode(
                            initialState.encodeRule(), initialState.encodeProgress())
                    .applyMisfirePolicy(initialState.fireTimeMillis(), nowMillis);

            assertThat(List.of(decision.scheduledForMillis(), decision.skippedCount()))
                    .as("%s from %s", repeat, start)
                    .containsExactly(latestFireTime.toEpochMilli(), fireTimes.size() - 2L);
        }
    }

    private static LocalTime findTimeInTransition(ZoneId zone) {
        ZoneOffsetTransition transition =
                zone.getRules().previousTransition(END_DAY.atStartOfDay(zone).toInstant());
        if (transition == null) {
            return LocalTime.of(2, 30);
        }
        return (transition.isGap() ? transition.getDateTimeBefore() : transition.getDateTimeAfter())
                .toLocalTime()
                .withSecond(0)
                .plusMinutes(15);
    }

    private static boolean isNearTransition(Instant time, ZoneId zone) {
        ZoneOffsetTransition transition = zone.getRules().nextTransition(time.minus(Duration.ofDays(2)));
        return transition != null && transition.getInstant().isBefore(time.plus(Duration.ofDays(2)));
    }

    private Instant generateInstant() {
        return Instant.parse("2024-01-01T00:00:00Z").plusSeconds(random.nextInt(500_000_000));
    }

    private String generateExpression() {
        String day = pickRandom(List.of("L", "LW", "L-" + generateNumber(1, 20), generateNumber(1, 27) + "W", "1,L"));
        String weekday = pickRandom(List.of(
                "FRIL", generateNumber(0, 7) + "L", "TUE#2", generateNumber(0, 7) + "#" + generateNumber(1, 4)));
        String dateFieldsTemplate = pickRandom(List.of(
                generateField(1, 28) + " %s " + generateField(0, 7),
                generateField(1, 31) + " %s ?",
                day + " %s *",
                (weekday.matches("\\d.*") ? "* %s " : "? %s ") + weekday,
                "* %s " + pickRandom(List.of("MON-FRI", "SUN-TUE", "sat,sun", "FRI-SUN"))));
        String months = pickRandom(List.of("*", generateField(1, 12), "JAN-MAR,oct"));
        return generateField(0, 59) + " " + generateField(0, 59) + " " + generateField(0, 23) + " "
                + dateFieldsTemplate.formatted(months);
    }

    private String generateField(int min, int max) {
        return random.nextInt(4) == 0
                ? "*"
                : Stream.generate(() -> generateItem(min, max))
                        .limit(generateNumber(1, 2))
                        .collect(Collectors.joining(","));
    }

    private String generateItem(int min, int max) {
        int low = generateNumber(min, max - 1);
        String range = low + "-" + generateNumber(low, max);
        String step = "/" + generateNumber(1, max);
        return pickRandom(List.of("" + generateNumber(min, max), range, "*" + step, low + step, range + step));
    }

    private int generateNumber(int min, int max) {
        return random.nextInt(min, max + 1);
    }

    private <T> T pickRandom(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }
}
