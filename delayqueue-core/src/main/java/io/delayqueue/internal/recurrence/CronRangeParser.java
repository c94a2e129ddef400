package io.delayqueue.internal.recurrence;

import static io.delayqueue.internal.recurrence.CronField.DAY_OF_WEEK;

import io.delayqueue.internal.support.LogSanitizer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** Parses the list items that every cron field allows: {@code *}, {@code 5} or {@code 1-5}, with an optional step. */
final class CronRangeParser {

    static final Pattern PATTERN =
            Pattern.compile("(?:(?<wildcard>\\*)|(?<first>\\w+)(?:-(?<last>\\w+))?)?(?:/(?<step>\\d+))?");

    private static final int SUNDAY = 7;

    private CronRangeParser() {}

    /**
     * Returns the values of {@code item}, a match of {@link #PATTERN}.
     *
     * @throws IllegalArgumentException if a value, the order of the range or the step is invalid
     */
    static IntStream parseValues(CronField field, CronDialect dialect, Matcher item) {
        String firstText = item.group("first");
        String lastText = item.group("last");
        String stepText = item.group("step");
        boolean isQuartz = dialect == CronDialect.QUARTZ;
        // Quartz reads /5 as */5.
        if (firstText == null && item.group("wildcard") == null && (stepText == null || !isQuartz)) {
            throw new IllegalArgumentException("The list item " + LogSanitizer.quote(item.group()) + " has no value");
        }
        int first = firstText == null ? getWildcardStart(field, dialect) : field.parseValue(firstText);
        int step = stepText == null ? 1 : Integer.parseInt(stepText);
        // Quartz reads 5/0 as 5.
        if (firstText != null && lastText == null && (stepText == null || (isQuartz && step == 0))) {
            return IntStream.of(first);
        }
        int last = lastText == null ? field.max : field.parseValue(lastText);
        if (isQuartz && stepText != null && firstText != null && !Character.isDigit(firstText.charAt(0))) {
            throw new AmbiguousCronException(
                    "is ambiguous: Quartz ignores the step of %s because it follows a name, and Spring applies it. Remove the step, or list the values"
                            .formatted(LogSanitizer.quote(item.group())));
        }
        if (step > field.countValues()) {
            throw createLargeStepException(field, first, step);
        }
        // Sunday is both 0 and 7, so SUN-TUE is the range 0-2.
        boolean startsOnSunday = field == DAY_OF_WEEK && first == SUNDAY && last != SUNDAY;
        return expandRange(field, startsOnSunday ? 0 : first, last, step, isQuartz && field != CronField.YEAR);
    }

    /** Returns the value from which {@code *} counts its steps. The week starts on Monday only in Spring. */
    private static int getWildcardStart(CronField field, CronDialect dialect) {
        return field == DAY_OF_WEEK && dialect == CronDialect.SPRING ? 1 : field.min;
    }

    private static IntStream expandRange(CronField field, int first, int last, int step, boolean canWrap) {
        if ((first > last && !canWrap) || step < 1) {
            throw new IllegalArgumentException("A range must be ascending with a step of at least 1, but is %d-%d/%d"
                    .formatted(first, last, step));
        }
        int unwrappedLast = first > last ? last + field.countValues() : last;
        return IntStream.iterate(first, value -> value <= unwrappedLast, value -> value + step)
                .map(value -> value > field.max ? value - field.countValues() : value);
    }

    private static AmbiguousCronException createLargeStepException(CronField field, int first, int step) {
        // The first word of "day of month" and "day of week" is their unit.
        String unit = field.getDisplayName().split(" ", -1)[0];
        return new AmbiguousCronException(
                ("is ambiguous: the step %1$d exceeds the %2$d values of its field, so it matches only %3$s %4$d,"
                                + " and does not mean every %1$d %5$ss. Write %4$d without a step for the former."
                                + " For the latter, use a step in a larger field, or Repeat.every")
                        .formatted(step, field.countValues(), field.getDisplayName(), first, unit));
    }
}
