package io.delayqueue.internal.json;

import io.delayqueue.internal.json.KnownFields.NoKnownFieldException;
import io.delayqueue.internal.support.LogSanitizer;
import java.lang.reflect.Type;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Creates the codecs' exceptions. Their messages omit payload content, because they are logged and stored. */
public final class JsonErrors {

    /** Matches the point at which a Jackson message starts to quote an input value or its source location. */
    private static final Pattern QUOTED_VALUE_START = Pattern.compile("\\R|(?<=value) \\(");

    private JsonErrors() {}

    /** Signals an invalid type definition: deserialization fails regardless of the JSON. */
    static final class InvalidTypeException extends IllegalArgumentException {

        private static final long serialVersionUID = 1L;

        private final String reason;

        InvalidTypeException(String message, String reason) {
            super(message);
            this.reason = reason;
        }

        String getReason() {
            return reason;
        }
    }

    public static IllegalArgumentException createWriteException(Object payload, Exception cause) {
        return new IllegalArgumentException(
                "The payload, a " + payload.getClass().getName() + ", cannot be written as JSON: "
                        // Jackson's reference chain contains map keys, which are payload content.
                        + String.valueOf(cause.getMessage()).replaceFirst("(?s)\\s*\\(through reference chain.*", ""),
                cause);
    }

    /** Formats one segment of a JSON path. Map keys and unknown fields are payload content, and become {@code .*}. */
    public static String formatPathSegment(@Nullable Object source, @Nullable String field, int index) {
        if (field == null) {
            return "[" + index + "]";
        }
        Class<?> owner = source instanceof Class<?> sourceClass
                ? sourceClass
                : source == null ? Object.class : source.getClass();
        boolean isDeclaredField = Stream.<Class<?>>iterate(owner, Objects::nonNull, Class::getSuperclass)
                .flatMap(type -> Stream.of(type.getDeclaredFields()))
                .anyMatch(declaredField -> declaredField.getName().equals(field));
        return isDeclaredField && !Map.class.isAssignableFrom(owner) ? "." + field : ".*";
    }

    /**
     * Creates the exception for a failed deserialization. Jackson's message may quote the payload, so {@code cause} is
     * not attached, and only its description of an invalid type definition is copied.
     */
    public static IllegalArgumentException createReadException(
            byte[] json, Type type, Exception cause, Stream<String> pathSegments) {
        String path = pathSegments.collect(Collectors.joining());
        String exceptionName = cause.getClass().getSimpleName();
        String messagePrefix = "The payload cannot be read as " + type.getTypeName() + ": ";
        String location = path.isEmpty() ? describeJsonShape(json) : " at " + LogSanitizer.quote(path);
        if (cause.getCause() instanceof NoKnownFieldException failure) {
            return new NoKnownFieldException(
                    messagePrefix + failure.getMessage() + (path.isEmpty() ? "" : location),
                    failure.getLossDescription());
        }
        String causeMessage = QUOTED_VALUE_START.split(String.valueOf(cause.getMessage()), 2)[0];
        return switch (exceptionName) {
            case "InvalidDefinitionException" ->
                new InvalidTypeException(messagePrefix + causeMessage + location, causeMessage);
            case "InvalidTypeIdException" ->
                new IllegalArgumentException(messagePrefix + "its type id is missing or unknown" + location);
            default -> new IllegalArgumentException(messagePrefix + exceptionName + location);
        };
    }

    private static String describeJsonShape(byte[] json) {
        return switch (json.length == 0 ? 0 : json[0]) {
            case '"' -> ". It is a JSON string; schedule the object itself, not its JSON";
            case '{' -> ". It is a JSON object";
            case '[' -> ". It is a JSON array";
            default -> "";
        };
    }

    public static Object requireNonNullPayload(@Nullable Object payload, Type type) {
        if (payload == null) {
            throw new IllegalArgumentException("The payload cannot be read as " + type.getTypeName() + ": it is null");
        }
        return payload;
    }
}
