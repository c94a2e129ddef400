package io.delayqueue.internal.recurrence;

import io.delayqueue.internal.support.LogSanitizer;
import java.util.List;
import java.util.stream.Stream;

/** Combines the fields of a cron expression by the rules of one dialect. */
final class CronExpressionFactory {

    private CronExpressionFactory() {}

    /**
     * Parses {@code fields}, which must be in upper case and as many as {@code dialect} requires.
     *
     * @throws IllegalArgumentException if they are invalid or match no date; {@link CronParser} prefixes the message
     *     with the expression
     */
    static CronExpression createExpression(CronDialect dialect, List<String> fields) {
        List<String> allFields = dialect == CronDialect.UNIX
                ? Stream.concat(Stream.of("0"), fields.stream()).toList()
                : fields;
        return new CronExpression(
                CronFieldParser.parse(CronField.SECOND, dialect, allFields.get(0))
                        .values(),
                CronFieldParser.parse(CronField.MINUTE, dialect, allFields.get(1))
                        .values(),
                CronFieldParser.parse(CronField.HOUR, dialect, allFields.get(2)).values(),
                createDateMatcher(dialect, allFields));
    }

    private static CronDateMatcher createDateMatcher(CronDialect dialect, List<String> fields) {
        String dayOfMonthText = fields.get(3);
        String dayOfWeekText = fields.get(5);
        boolean isQuartz = dialect == CronDialect.QUARTZ;
        CronField dayOfWeekField = isQuartz ? CronField.QUARTZ_DAY_OF_WEEK : CronField.DAY_OF_WEEK;
        CronFieldParser.FieldBits dayOfMonthBits =
                CronFieldParser.parse(CronField.DAY_OF_MONTH, dialect, dayOfMonthText);
        CronDateMatcher dateMatcher = new CronDateMatcher(
                dayOfMonthBits.values(),
                dayOfMonthBits.lastDayOffsets(),
                dayOfMonthBits.nearestWeekdays(),
                CronFieldParser.parse(CronField.MONTH, dialect, fields.get(4)).values(),
                CronFieldParser.parse(dayOfWeekField, dialect, dayOfWeekText).values(),
                dialect == CronDialect.UNIX && !dayOfMonthText.startsWith("*") && !dayOfWeekText.startsWith("*"),
                fields.size() == 7 ? CronFieldParser.parseYears(fields.get(6)) : CronYears.ALL);
        if (isQuartz) {
            checkQuartzDayFields(dayOfMonthText, dayOfWeekText);
        }
        if (!dateMatcher.matchesAnyDate()) {
            throw new IllegalArgumentException("never matches: no date has that day of month, month and day of week"
                    + (dateMatcher.years().isRestricted() ? " in those years" : ""));
        }
        return dateMatcher;
    }

    private static void checkQuartzDayFields(String dayOfMonthText, String dayOfWeekText) {
        if (dayOfMonthText.equals("?") == dayOfWeekText.equals("?")) {
            throw new IllegalArgumentException(
                    "is read as Quartz's, which needs '?' in exactly one of day of month and day of week, but they are %s and %s"
                            .formatted(LogSanitizer.quote(dayOfMonthText), LogSanitizer.quote(dayOfWeekText)));
        }
        // Quartz rejects some of these lists, and reads the others as one day.
        if (dayOfWeekText.contains(",") && (dayOfWeekText.contains("#") || dayOfWeekText.contains("L"))) {
            throw new IllegalArgumentException("has a bad day of week: %s. Quartz's dialect allows no list with L or #"
                    .formatted(LogSanitizer.quote(dayOfWeekText)));
        }
    }
}
