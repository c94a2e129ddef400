package io.delayqueue.internal.spring.settings;

import io.delayqueue.RateLimit;
import io.delayqueue.internal.support.LogSanitizer;
import io.delayqueue.internal.support.Validation;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.convert.DurationStyle;
import org.springframework.util.ClassUtils;
import org.springframework.util.unit.DataSize;

/**
 * Parses property values, ignoring case and most whitespace. An invalid value causes an
 * {@link IllegalArgumentException} whose message begins with {@code propertyName}.
 */
public final class PropertyValueParser {

    private static final Pattern RATE_LIMIT_PATTERN = Pattern.compile("(\\d{1,9})/(\\d*)([a-z]+)");
    private static final Pattern LONG_TIME_UNIT_PATTERN =
            Pattern.compile("(?<=\\d)(?:(s)ec(?:ond)?|(m)in(?:ute)?|(h)(?:ou)?r|(d)ay)s?$");

    private PropertyValueParser() {}

    /** Parses a duration, which must have a unit unless it is zero. The unit {@code M} is rejected as ambiguous. */
    public static Duration parseDuration(String propertyName, String text) {
        Validation.checkUnambiguousTimeUnit(text, propertyName);
        String normalizedText =
                LONG_TIME_UNIT_PATTERN.matcher(normalizeText(text)).replaceFirst("$1$2$3$4");
        // Spring would parse a number without a unit as milliseconds, which is rarely intended.
        if (!normalizedText.matches("[+-]?0*[1-9]\\d*")) {
            try {
                return DurationStyle.detectAndParse(
                        normalizedText.startsWith("p") ? normalizedText.toUpperCase(Locale.ROOT) : normalizedText);
            } catch (IllegalArgumentException e) {
                throw createInvalidValueException(
                        propertyName, "a time with its unit, such as 500ms, 30s, 5m, 2h or 7d", text);
            }
        }
        throw createInvalidValueException(
                propertyName,
                "a time with its unit, such as " + normalizedText + "s or " + normalizedText + "ms",
                text);
    }

    static @Nullable Duration parseOptionalDuration(String propertyName, String text) {
        return isNone(text) ? null : parseDuration(propertyName, text);
    }

    static List<Duration> parseDurations(String propertyName, List<String> texts) {
        if (texts.stream().allMatch(String::isBlank)) {
            throw createInvalidValueException(propertyName, "a list of times such as 5s,1m, or none", "");
        }
        if (texts.size() == 1 && isNone(texts.get(0))) {
            return List.of();
        }
        return texts.stream()
                .filter(text -> !text.isBlank())
                .map(text -> parseDuration(propertyName, text))
                .toList();
    }

    static long parseSizeBytes(String propertyName, String text) {
        // Spring would parse a number without a unit as bytes, which is rarely intended below 1000.
        if (normalizeText(text).matches("\\d{1,3}")) {
            throw createInvalidValueException(
                    propertyName,
                    "a size with its unit, such as " + normalizeText(text) + "KB or " + normalizeText(text) + "B",
                    text);
        }
        try {
            return DataSize.parse(normalizeText(text).toUpperCase(Locale.ROOT).replaceFirst("([KMG])(IB)?$", "$1B"))
                    .toBytes();
        } catch (IllegalArgumentException e) {
            throw createInvalidValueException(propertyName, "a size such as 64KB or 2MB", text);
        }
    }

    static long parseSizeBytesOrZero(String propertyName, String text) {
        return isNone(text) || normalizeText(text).equals("0") ? 0 : parseSizeBytes(propertyName, text);
    }

    static @Nullable RateLimit parseRateLimit(String propertyName, String text) {
        if (isNone(text)) {
            return null;
        }
        Validation.checkUnambiguousTimeUnit(text, propertyName);
        Matcher matcher = RATE_LIMIT_PATTERN.matcher(normalizeText(text));
        if (!matcher.matches()) {
            throw createInvalidValueException(propertyName, "a count and a period, such as 100/s or 5/10m", text);
        }
        String period = (matcher.group(2).isEmpty() ? "1" : matcher.group(2)) + matcher.group(3);
        return new RateLimit(Integer.parseInt(matcher.group(1)), parseDuration(propertyName + "'s period", period));
    }

    /** Parses "20%" or "0.2". A number such as 20 or 1 is rejected, because it could be a percentage or a factor. */
    static double parseFraction(String propertyName, String text) {
        String normalizedText = normalizeText(text);
        if (normalizedText.matches("\\d{1,3}(\\.\\d+)?%")) {
            return Double.parseDouble(normalizedText.substring(0, normalizedText.length() - 1)) / 100;
        }
        if (normalizedText.matches("0|0?\\.\\d+") || isNone(text)) {
            return isNone(text) ? 0 : Double.parseDouble(normalizedText);
        }
        throw createInvalidValueException(propertyName, "a percentage such as 20%, or none", text);
    }

    static List<Class<? extends Throwable>> parseExceptionClasses(String propertyName, List<String> classNames) {
        return classNames.stream()
                .filter(text -> !isNone(text))
                .<Class<? extends Throwable>>map(text -> {
                    try {
                        return ClassUtils.forName(text.strip(), null).asSubclass(Throwable.class);
                    } catch (ClassNotFoundException | ClassCastException e) {
                        throw createInvalidValueException(
                                propertyName, "the full name of an exception class, such as java.io.IOException", text);
                    }
                })
                .toList();
    }

    private static boolean isNone(String text) {
        return normalizeText(text).isEmpty() || normalizeText(text).equals("none");
    }

    private static String normalizeText(String text) {
        // Whitespace between digits is kept, so that "1 5s" is not parsed as 15s.
        return text.replaceAll("(?U)(?<![\\d\\s])\\s+|\\s+(?![\\d\\s])", "").toLowerCase(Locale.ROOT);
    }

    private static IllegalArgumentException createInvalidValueException(
            String propertyName, String expectedFormat, String text) {
        return new IllegalArgumentException(
                propertyName + " must be " + expectedFormat + ", but is " + LogSanitizer.quote(text));
    }
}
