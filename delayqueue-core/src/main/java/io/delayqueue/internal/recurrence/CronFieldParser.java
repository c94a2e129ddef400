package io.delayqueue.internal.recurrence;

import io.delayqueue.internal.support.LogSanitizer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/**
 * Parses one field of a cron expression into bit sets. A field is a comma-separated list of items. Each item is parsed
 * by the first {@link ItemSyntax} of that field whose pattern matches it, or else by {@link CronRangeParser}.
 */
final class CronFieldParser {

    private static final List<ItemSyntax> DAY_OF_MONTH_SYNTAXES = List.of(
            new ItemSyntax("L(?:-(?<offset>\\d+))?", CronFieldParser::parseLastDay),
            new ItemSyntax("LW", (field, item) -> new FieldBits(0, 0, 1)),
            new ItemSyntax("L-(?<offset>\\d+)W", CronFieldParser::parseWeekdayNearestToLastDay),
            new ItemSyntax("(?<day>\\d+)W", CronFieldParser::parseNearestWeekday),
            new ItemSyntax("\\?", (field, item) -> FieldBits.of(CronDateMatcher.ALL_DAYS)));

    private static final List<ItemSyntax> DAY_OF_WEEK_SYNTAXES = List.of(
            new ItemSyntax("(?<day>[A-Z]{3}|\\d+)L", CronFieldParser::parseLastDayOfWeek),
            new ItemSyntax("(?<day>\\w+)#(?<week>[1-5])", CronFieldParser::parseNthDayOfWeek),
            new ItemSyntax("\\?", (field, item) -> FieldBits.of(CronDateMatcher.ALL_WEEKDAYS)));

    private CronFieldParser() {}

    /**
     * Parses {@code text}, which must be in upper case.
     *
     * @throws IllegalArgumentException if an item is invalid; {@link CronParser} prefixes the message with the
     *     expression
     */
    static FieldBits parse(CronField field, CronDialect dialect, String text) {
        return parseList(field, text, item -> parseItem(field, dialect, item)).stream()
                .reduce(FieldBits.of(0), FieldBits::union);
    }

    /** Parses Quartz's year field, and fails like {@link #parse}. */
    static CronYears parseYears(String text) {
        return CronYears.of(
                parseList(CronField.YEAR, text, item -> parseRange(CronField.YEAR, CronDialect.QUARTZ, item)).stream()
                        .flatMapToInt(years -> years));
    }

    private static <T> List<T> parseList(CronField field, String text, Function<String, T> itemParser) {
        List<T> items = new ArrayList<>();
        for (String item : text.split(",", -1)) {
            try {
                items.add(itemParser.apply(item));
            } catch (AmbiguousCronException e) {
                throw e;
            } catch (IllegalArgumentException e) {
                throw new IllegalArgumentException(
                        "has a bad %s: %s. Use %s, or *, a list (a,b), a range from low to high (a-b) or a step (*/n)"
                                .formatted(field.getDisplayName(), LogSanitizer.quote(text), field.allowedValuesText),
                        e);
            }
        }
        return items;
    }

    private static FieldBits parseItem(CronField field, CronDialect dialect, String item) {
        if (field == CronField.QUARTZ_DAY_OF_WEEK && item.equals("L")) {
            // Without a day before it, L is the last day of the week: Saturday.
            return FieldBits.of(field.toBit(field.max));
        }
        for (ItemSyntax syntax : getSyntaxes(field)) {
            Matcher matcher = syntax.pattern().matcher(item);
            if (matcher.matches()) {
                return syntax.parser().apply(field, matcher);
            }
        }
        return FieldBits.of(
                parseRange(field, dialect, item).mapToLong(field::toBit).reduce(0, (left, right) -> left | right));
    }

    private static List<ItemSyntax> getSyntaxes(CronField field) {
        return switch (field) {
            case DAY_OF_MONTH -> DAY_OF_MONTH_SYNTAXES;
            case DAY_OF_WEEK, QUARTZ_DAY_OF_WEEK -> DAY_OF_WEEK_SYNTAXES;
            default -> List.of();
        };
    }

    private static IntStream parseRange(CronField field, CronDialect dialect, String item) {
        Matcher matcher = CronRangeParser.PATTERN.matcher(item);
        if (!matcher.matches()) {
            throw new IllegalArgumentException("The list item " + LogSanitizer.quote(item) + " has an invalid syntax");
        }
        return CronRangeParser.parseValues(field, dialect, matcher);
    }

    /** Parses {@code L} or {@code L-3}: the last day of the month, or 3 days before it. */
    private static FieldBits parseLastDay(CronField field, Matcher item) {
        return new FieldBits(0, 1L << parseLastDayOffset(field, item), 0);
    }

    /** Parses {@code L-3W}: the weekday nearest to {@code L-3}. {@code L-0W} equals {@code LW}. */
    private static FieldBits parseWeekdayNearestToLastDay(CronField field, Matcher item) {
        int offset = parseLastDayOffset(field, item);
        return new FieldBits(0, 0, 1L << (offset == 0 ? 0 : CronDateMatcher.LAST_DAY_OFFSET_BASE + offset));
    }

    private static int parseLastDayOffset(CronField field, Matcher item) {
        String offsetText = item.group("offset");
        int offset = offsetText == null ? 0 : Integer.parseInt(offsetText);
        if (offset >= field.max) {
            throw new IllegalArgumentException(
                    "The offset after L must be 0 to %d, but is %d".formatted(field.max - 1, offset));
        }
        return offset;
    }

    /** Parses {@code 15W}: the weekday (Monday to Friday) nearest to day 15. */
    private static FieldBits parseNearestWeekday(CronField field, Matcher item) {
        return new FieldBits(0, 0, field.toBit(field.parseValue(item.group("day"))));
    }

    /** Parses {@code FRIL} or {@code 5L}: the last such day of the month. */
    private static FieldBits parseLastDayOfWeek(CronField field, Matcher item) {
        return toWeekOfMonthBits(field, item.group("day"), CronDateMatcher.LAST_WEEK);
    }

    /** Parses {@code FRI#2} or {@code 5#2}: the second such day of the month. */
    private static FieldBits parseNthDayOfWeek(CronField field, Matcher item) {
        return toWeekOfMonthBits(field, item.group("day"), Integer.parseInt(item.group("week")));
    }

    private static FieldBits toWeekOfMonthBits(CronField field, String dayText, int week) {
        return FieldBits.of(field.toBit(field.parseValue(dayText)) << (7 * week));
    }

    /** One form of list item: the pattern that recognizes it, and the function that converts a match to bit sets. */
    private record ItemSyntax(Pattern pattern, BiFunction<CronField, Matcher, FieldBits> parser) {

        ItemSyntax(String regex, BiFunction<CronField, Matcher, FieldBits> parser) {
            this(Pattern.compile(regex), parser);
        }
    }

    /**
     * The values that a field matches, in the bit layout of {@link CronExpression} and {@link CronDateMatcher}. Only
     * the day of month uses {@code lastDayOffsets} and {@code nearestWeekdays}.
     */
    record FieldBits(long values, long lastDayOffsets, long nearestWeekdays) {

        static FieldBits of(long values) {
            return new FieldBits(values, 0, 0);
        }

        FieldBits union(FieldBits other) {
            return new FieldBits(
                    values | other.values,
                    lastDayOffsets | other.lastDayOffsets,
                    nearestWeekdays | other.nearestWeekdays);
        }
    }
}
