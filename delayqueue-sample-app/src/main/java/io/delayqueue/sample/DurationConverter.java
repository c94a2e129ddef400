package io.delayqueue.sample;

import java.time.Duration;
import org.springframework.core.convert.converter.Converter;
import org.springframework.format.datetime.standard.DurationFormatterUtils;
import org.springframework.stereotype.Component;

/** Converts request parameters such as {@code 2s}, {@code 1h30m} and {@code PT2S} to durations. */
@Component
final class DurationConverter implements Converter<String, Duration> {

    @Override
    public Duration convert(String text) {
        // Requires a unit, because Spring would silently parse a bare number as milliseconds.
        if (text.chars().noneMatch(Character::isLetter)) {
            throw createParseException(text);
        }
        if (text.strip().matches("[+-]?\\d+M")) {
            throw new IllegalArgumentException("'" + text + "' is ambiguous. Write m for minutes, or days for months.");
        }
        try {
            return DurationFormatterUtils.detectAndParse(text.strip());
        } catch (IllegalArgumentException e) {
            throw createParseException(text);
        }
    }

    private static IllegalArgumentException createParseException(String text) {
        return new IllegalArgumentException(
                "'" + text + "' is not a duration. Give a whole number and a unit, such as 2s, 30m or 1h30m.");
    }
}
