package io.delayqueue.internal.recurrence;

import io.delayqueue.internal.support.LogSanitizer;
import java.text.Normalizer;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;

/** Splits cron text into fields, selects its {@link CronDialect}, and caches the parsed expressions. */
final class CronParser {

    private static final int MAX_EXPRESSION_LENGTH = 1000;
    private static final int CACHE_SIZE = 1024;
    private static final Map<CacheKey, CronExpression> CACHE = new ConcurrentHashMap<>();
    // (?U) also matches Unicode whitespace, such as the no-break spaces in text copied from a web page.
    private static final Pattern WHITESPACE_PATTERN = Pattern.compile("(?U)\\s+");
    private static final Map<String, String> MACROS = Map.of(
            "@YEARLY", "0 0 0 1 1 *",
            "@ANNUALLY", "0 0 0 1 1 *",
            "@MONTHLY", "0 0 0 1 * *",
            "@WEEKLY", "0 0 0 * * 0",
            "@DAILY", "0 0 0 * * *",
            "@MIDNIGHT", "0 0 0 * * *",
            "@HOURLY", "0 0 * * * *");

    private record CacheKey(String expression, boolean isQuartz) {}

    private CronParser() {}

    /** Parses {@code expression} in Quartz's dialect if {@code isQuartz}, and otherwise by its number of fields. */
    static CronExpression parse(String expression, boolean isQuartz) {
        CacheKey key = new CacheKey(expression, isQuartz);
        CronExpression cron = CACHE.get(key);
        if (cron == null) {
            try {
                String text = normalizeText(expression);
                cron = isQuartz ? parseQuartz(splitFields(text)) : parseAnyDialect(splitFields(expandMacro(text)));
            } catch (IllegalArgumentException e) {
                throw new IllegalArgumentException(
                        "The cron expression " + LogSanitizer.quote(expression) + " " + e.getMessage(), e.getCause());
            }
            if (CACHE.size() >= CACHE_SIZE) {
                CACHE.clear();
            }
            CACHE.put(key, cron);
        }
        return cron;
    }

    private static CronExpression parseQuartz(List<String> fields) {
        if (fields.size() < 6 || fields.size() > 7) {
            throw new IllegalArgumentException("must have Quartz's 6 fields (second, minute, hour, day of month, month,"
                    + " day of week), or 7 with the year, but has " + fields.size());
        }
        return CronExpressionFactory.createExpression(CronDialect.QUARTZ, fields);
    }

    private static CronExpression parseAnyDialect(List<String> fields) {
        return switch (fields.size()) {
            case 5 -> CronAmbiguityChecker.parseFiveFields(fields);
            case 6 -> CronAmbiguityChecker.parseSixFields(fields);
            case 7 -> parseQuartz(fields);
            default ->
                throw new IllegalArgumentException("must have 6 fields (second, minute, hour, day of month, month, day"
                        + " of week), 5 without the second, or Quartz's 7 with the year, but has " + fields.size());
        };
    }

    private static String normalizeText(String expression) {
        if (expression.length() > MAX_EXPRESSION_LENGTH) {
            throw new IllegalArgumentException("must have at most " + MAX_EXPRESSION_LENGTH + " characters");
        }
        String text = WHITESPACE_PATTERN.matcher(expression).replaceAll(" ").strip();
        text.codePoints().forEach(CronParser::checkPrintableAscii);
        return text.toUpperCase(Locale.ROOT);
    }

    /** Any other character is invisible or resembles a valid one, so quoting its field would not explain the error. */
    private static void checkPrintableAscii(int codePoint) {
        if (codePoint < ' ' || codePoint > '~') {
            String replacement = Character.getType(codePoint) == Character.DASH_PUNCTUATION
                    ? "-"
                    : Normalizer.normalize(Character.toString(codePoint), Normalizer.Form.NFKC);
            throw new IllegalArgumentException("has the character U+%04X (%s). %s"
                    .formatted(
                            codePoint,
                            Objects.requireNonNullElse(Character.getName(codePoint), "unassigned"),
                            replacement.matches("[!-~]")
                                    ? "Use the ASCII '" + replacement + "'"
                                    : "Use only printable ASCII"));
        }
    }

    private static String expandMacro(String text) {
        if (text.startsWith("@") && !MACROS.containsKey(text)) {
            throw new IllegalArgumentException(
                    "is not one of @yearly, @annually, @monthly, @weekly, @daily, @midnight and @hourly");
        }
        return MACROS.getOrDefault(text, text);
    }

    private static List<String> splitFields(String text) {
        return text.isEmpty() ? List.of() : List.of(text.split(" "));
    }
}
