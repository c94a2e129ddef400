package io.delayqueue.internal.support;

import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Validates API arguments. Each method returns the valid value, or throws an {@link IllegalArgumentException} that
 * names the violated limit.
 */
public final class Validation {

    /** The maximum delay or time limit: 100 years. */
    public static final Duration MAX_DURATION = Duration.ofDays(36_525);

    // \p{M} is allowed because many writing systems encode vowels as combining marks.
    private static final Pattern NAME_PATTERN = Pattern.compile("[\\p{L}\\p{M}\\p{Nd}_.:-]{1,128}");

    // Does not match ISO 8601, where the position of M distinguishes minutes from months.
    private static final Pattern CAPITAL_M_UNIT_PATTERN = Pattern.compile("(?U)[\\d\\s/+-]+M\\s*");

    private Validation() {}

    /** Checks that {@code value} is not null. */
    public static <T> T requireNonNull(@Nullable T value, String parameterName) {
        if (value == null) {
            throw new IllegalArgumentException("The " + parameterName + " must not be null");
        }
        return value;
    }

    /** Checks a queue code by the rules of {@link #checkName}. */
    public static String checkQueueCode(@Nullable String queueCode) {
        return checkName(queueCode, "queue code");
    }

    /** Checks a name that becomes part of a Redis key: 1 to 128 letters, digits or {@code -_.:} characters. */
    public static String checkName(@Nullable String name, String parameterName) {
        String value = requireNonNull(name, parameterName);
        if (!NAME_PATTERN.matcher(value).matches()) {
            throw new IllegalArgumentException("The " + parameterName
                    + " must be 1 to 128 letters, digits or -_.: but is " + LogSanitizer.quote(value));
        }
        return value;
    }

    /** Checks a message id: 1 to 256 code points. */
    public static String checkId(@Nullable String id) {
        return checkIdentifier(id, "id");
    }

    /** Checks a group name: 1 to 256 code points. */
    public static String checkGroup(@Nullable String group) {
        return checkIdentifier(group, "group");
    }

    private static String checkIdentifier(@Nullable String text, String parameterName) {
        String value = requireNonNull(text, parameterName);
        int length = value.codePointCount(0, value.length());
        if (length < 1 || length > 256) {
            throw new IllegalArgumentException(
                    "The " + parameterName + " must be 1 to 256 characters, but has " + length);
        }
        return checkSurrogatePairs(value, parameterName);
    }

    /** Checks that {@code delay} is at most 100 years. It may be negative. */
    public static Duration checkDelay(@Nullable Duration delay) {
        Duration value = requireNonNull(delay, "delay");
        if (value.compareTo(MAX_DURATION) > 0) {
            throw new IllegalArgumentException(
                    "The delay must be at most 100 years, but is " + value.toDays() + " days");
        }
        return value;
    }

    /** Checks that {@code limit} is 1 ms to 100 years, and returns it rounded up to a whole millisecond. */
    public static Duration checkTimeLimit(@Nullable Duration limit, String parameterName) {
        Duration value = requireNonNull(limit, parameterName);
        if (value.compareTo(Duration.ofMillis(1)) < 0 || value.compareTo(MAX_DURATION) > 0) {
            throw new IllegalArgumentException("The " + parameterName + " must be 1 ms to 100 years, but is " + value);
        }
        return Duration.ofMillis(value.plusNanos(999_999).toMillis());
    }

    /** Checks that {@code delay} is 0 to 100 years, and returns it rounded up to a whole millisecond. */
    public static Duration checkRetryDelay(@Nullable Duration delay) {
        Duration value = requireNonNull(delay, "retry delay");
        if (value.isNegative() || value.compareTo(MAX_DURATION) > 0) {
            throw new IllegalArgumentException("A retry delay must be 0 to 100 years, but is " + value);
        }
        return Duration.ofMillis(value.plusNanos(999_999).toMillis());
    }

    /** Checks that the unit of a duration or rate is not {@code M}, which can mean minutes or months. */
    public static String checkUnambiguousTimeUnit(String text, String parameterName) {
        if (CAPITAL_M_UNIT_PATTERN.matcher(text).matches()) {
            throw new IllegalArgumentException(
                    "%s is %s, which is ambiguous: M can mean minutes or months. Write %s for minutes, or days for months, such as 30d for one month"
                            .formatted(
                                    parameterName,
                                    LogSanitizer.quote(text),
                                    text.strip().replace('M', 'm')));
        }
        return text;
    }

    /** Checks that {@code dueAt} is at most 100 years in the future. It may be in the past. */
    public static Instant checkDueAt(@Nullable Instant dueAt) {
        Instant value = requireNonNull(dueAt, "due time");
        if (value.getEpochSecond() - System.currentTimeMillis() / 1000 > MAX_DURATION.toSeconds()) {
            throw new IllegalArgumentException("The due time must be at most 100 years away, but is " + value);
        }
        return value;
    }

    /** Checks message headers: at most 64, with non-empty names, and at most 8,192 characters in total. */
    public static Map<String, String> checkHeaders(Map<String, String> headers) {
        long totalLength = 0;
        for (Map.Entry<String, String> header : headers.entrySet()) {
            if (header.getKey().isEmpty()) {
                throw new IllegalArgumentException("The header name must not be empty");
            }
            totalLength += checkSurrogatePairs(header.getKey(), "header name").length();
            totalLength +=
                    checkSurrogatePairs(header.getValue(), "header value").length();
        }
        if (headers.size() > 64 || totalLength > 8192) {
            throw new IllegalArgumentException(
                    "A message may have at most 64 headers and 8192 header characters, but has %d and %d"
                            .formatted(headers.size(), totalLength));
        }
        return headers;
    }

    // UTF-8 encoding replaces an unpaired surrogate with '?', so two different ids could collide.
    private static String checkSurrogatePairs(String text, String parameterName) {
        int index = 0;
        while (index < text.length()) {
            int codePoint = text.codePointAt(index);
            if (codePoint >= Character.MIN_SURROGATE && codePoint <= Character.MAX_SURROGATE) {
                throw new IllegalArgumentException(
                        "The " + parameterName + " has an unpaired surrogate at index " + index);
            }
            index += Character.charCount(codePoint);
        }
        return text;
    }
}
