package io.delayqueue.internal.spring.actuator;

import io.delayqueue.DeadFilter;
import io.delayqueue.internal.support.LogSanitizer;
import io.delayqueue.internal.support.Validation;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.Stream;
import lombok.RequiredArgsConstructor;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.convert.DurationStyle;

/** Typed access to request parameters. An invalid one causes an {@link IllegalArgumentException} that names it. */
@RequiredArgsConstructor
final class RequestParameters {

    private static final String TIME_FORMAT_DESCRIPTION = "with its offset, such as 2030-01-31T18:00:00Z";

    private final boolean showsValues;
    private final Map<String, String> values = new HashMap<>();

    /** Adds a non-null value. An empty string is kept, so that an unset shell variable does not widen a filter. */
    RequestParameters put(String name, @Nullable String value) {
        if (value != null) {
            values.put(name, value);
        }
        return this;
    }

    boolean isShowingValues() {
        return showsValues;
    }

    @Nullable
    String getOptional(String name) {
        return values.get(name);
    }

    String getRequired(String name) {
        String value = values.get(name);
        if (value == null) {
            throw new IllegalArgumentException("The parameter '" + name + "' is missing");
        }
        return value;
    }

    int getInt(String name, int defaultValue) {
        return Objects.requireNonNullElse(parseParameter(name, "a whole number", Integer::valueOf), defaultValue);
    }

    Duration getDuration(String name, Duration defaultValue) {
        Validation.checkUnambiguousTimeUnit(values.getOrDefault(name, ""), "The parameter '" + name + "'");
        Duration value = parseParameter(name, "a duration with its unit, such as 30s, 10m or 2h", text -> {
            // Spring Boot would parse a number without a unit as milliseconds, which is unlikely to be intended.
            if (text.matches("[+-]?0*[1-9]\\d*")) {
                throw new IllegalArgumentException("The duration has no unit");
            }
            return DurationStyle.detectAndParse(text);
        });
        return Objects.requireNonNullElse(value, defaultValue);
    }

    DeadFilter toDeadFilter() {
        // Repeated searches would reveal the redacted error text.
        if (!showsValues && getOptional("error") != null) {
            throw new ClientErrorException(
                    403,
                    "Error text is hidden. To search it, set management.endpoint.delayqueue.show-values to always, or"
                            + " to when-authorized and sign in");
        }
        return new DeadFilter(
                getOptional("id"),
                getOptional("ref"),
                getInstant("from"),
                getInstant("until"),
                getOptional("error"),
                getOptional("cause"));
    }

    @Nullable
    List<Instant> getInstants(String name) {
        return parseParameter(
                name,
                "times with commas between them, each " + TIME_FORMAT_DESCRIPTION,
                text -> Stream.of(text.split(","))
                        .map(RequestParameters::parseInstant)
                        .toList());
    }

    private @Nullable Instant getInstant(String name) {
        return parseParameter(name, "a time " + TIME_FORMAT_DESCRIPTION, RequestParameters::parseInstant);
    }

    private static Instant parseInstant(String text) {
        // URL decoding turns the '+' of a zone offset into a space.
        return OffsetDateTime.parse(text.replaceFirst(" (?=\\d\\d:\\d\\d$)", "+"))
                .toInstant();
    }

    private <T> @Nullable T parseParameter(String name, String expectedFormat, Function<String, T> parser) {
        String text = values.get(name);
        try {
            return text == null ? null : parser.apply(text.strip());
        } catch (IllegalArgumentException | DateTimeException e) {
            throw new IllegalArgumentException(
                    "The parameter '%s' must be %s, but is %s"
                            .formatted(name, expectedFormat, LogSanitizer.quote(getRequired(name))),
                    e);
        }
    }
}
