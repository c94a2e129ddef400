package io.delayqueue.internal.recurrence;

import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Parses five or six fields whose dialect the caller has not named. A {@code ?} suggests that the text was written for
 * Quartz, so such text is rejected wherever Quartz would run it at other times.
 */
final class CronAmbiguityChecker {

    private static final String QUARTZ_ADVICE = "use Repeat.quartzCron, or append ' *' as a seventh field";

    private CronAmbiguityChecker() {}

    /** Parses Unix's fields. Unix has no {@code ?}, so with one the text may be Quartz's with a field missing. */
    static CronExpression parseFiveFields(List<String> fields) {
        if (fields.stream().noneMatch(field -> field.contains("?"))) {
            return CronExpressionFactory.createExpression(CronDialect.UNIX, fields);
        }
        String text = String.join(" ", fields);
        String firstFourFields = String.join(" ", fields.subList(0, 4));
        Optional<String> unixReading = describeReading(CronDialect.UNIX, text.replace('?', '*'));
        Optional<String> quartzReading = Stream.of(
                        "0 " + text + " *", firstFourFields + " * " + fields.get(4) + " *", text + " * *")
                // In "0 0 12 * ?" the missing field is more likely the month than the second.
                .skip(fields.get(2).equals("?") ? 0 : 1)
                .flatMap(candidate -> describeReading(CronDialect.QUARTZ, candidate).stream())
                .findFirst();
        throw new AmbiguousCronException(
                "is ambiguous: it has Quartz's '?', but Unix's 5 fields. As Unix's it %s. As Quartz's with a field missing it %s"
                        .formatted(unixReading.orElse("is invalid"), quartzReading.orElse("is invalid")));
    }

    /** Parses Spring's fields. */
    static CronExpression parseSixFields(List<String> fields) {
        CronExpression cron;
        try {
            cron = CronExpressionFactory.createExpression(CronDialect.SPRING, fields);
        } catch (IllegalArgumentException e) {
            if (tryParse(CronDialect.QUARTZ, fields).isEmpty()) {
                throw e;
            }
            throw new IllegalArgumentException(
                    e.getMessage() + ". It is valid in Quartz's dialect: " + QUARTZ_ADVICE, e.getCause());
        }
        if (fields.get(3).equals("?")) {
            checkSameDaysOfWeekInQuartz(cron, fields.get(5));
        }
        return cron;
    }

    private static void checkSameDaysOfWeekInQuartz(CronExpression springCron, String dayOfWeekText) {
        long springDays = springCron.dateMatcher().daysOfWeek();
        long quartzDays;
        try {
            quartzDays = CronFieldParser.parse(CronField.QUARTZ_DAY_OF_WEEK, CronDialect.QUARTZ, dayOfWeekText)
                    .values();
        } catch (IllegalArgumentException e) {
            // For example day 0, which only Spring has.
            return;
        }
        if (springDays != quartzDays) {
            throw new AmbiguousCronException(
                    ("is ambiguous: its day of week is %s in Spring's dialect, and %s in Quartz's. Write the days as"
                                    + " names (MON-FRI). Or, for Spring's reading, replace '?' with '*'; for Quartz's, %s")
                            .formatted(
                                    CronDescriber.describeDaysOfWeek(springDays),
                                    CronDescriber.describeDaysOfWeek(quartzDays),
                                    QUARTZ_ADVICE));
        }
    }

    /** Returns what {@code text} means in {@code dialect} and how to write it, or empty if it is invalid there. */
    private static Optional<String> describeReading(CronDialect dialect, String text) {
        return tryParse(dialect, List.of(text.split(" ")))
                .map(cron -> "runs " + CronDescriber.describe(cron) + ": write '" + text + "'");
    }

    private static Optional<CronExpression> tryParse(CronDialect dialect, List<String> fields) {
        try {
            return Optional.of(CronExpressionFactory.createExpression(dialect, fields));
        } catch (IllegalArgumentException e) {
            return Optional.empty();
        }
    }
}
