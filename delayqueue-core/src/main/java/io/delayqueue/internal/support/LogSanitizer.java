package io.delayqueue.internal.support;

import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Makes user-supplied text safe to include in a log line or an error message. */
public final class LogSanitizer {

    private static final Pattern UNSAFE_CHARACTERS = Pattern.compile("[\\p{Cc}\\p{Cf}\\p{Zl}\\p{Zp}'\\\\]");
    private static final int MAX_QUOTED_LENGTH = 300;

    private LogSanitizer() {}

    /** Returns the first {@code maxLength} characters of {@code text}, followed by "..." if it is longer. */
    public static String truncate(String text, int maxLength) {
        return text.length() > maxLength ? text.substring(0, maxLength) + "..." : text;
    }

    /** Returns {@code text} truncated and in single quotes, with quotes, backslashes and control characters escaped. */
    public static String quote(String text) {
        String truncatedText = truncate(text, MAX_QUOTED_LENGTH);
        String escapedText = UNSAFE_CHARACTERS
                .matcher(truncatedText)
                .replaceAll(match -> Matcher.quoteReplacement(
                        "\\u%04x".formatted(match.group().codePointAt(0))));
        return "'" + escapedText + "'";
    }
}
