package io.delayqueue.internal.spring.actuator;

import io.delayqueue.DeadCause;
import io.delayqueue.FinishedMessage;
import io.delayqueue.MessageSummary;
import io.delayqueue.Overview;
import io.delayqueue.internal.json.JsonTrees;
import java.lang.reflect.Method;
import java.lang.reflect.RecordComponent;
import java.math.BigDecimal;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ReflectionUtils;

/**
 * Serializes the endpoint's response bodies as JSON. It uses no mapper, because the application may have none, or one
 * that renames fields or writes numbers as strings.
 */
final class ResponseSerializer {

    private static final Set<Class<?>> REDACTED_TYPES = Set.of(
            MessageSummary.class,
            MessageSummary.OnDeadFailure.class,
            FinishedMessage.class,
            Overview.Queue.class,
            DeadCause.class,
            ReadOperations.MessageResponse.class);
    private static final Set<String> REDACTED_FIELDS =
            Set.of("error", "commonError", "headers", "payload", "payloadBase64");

    private ResponseSerializer() {}

    /** Omits the fields that may contain payload data, unless {@code showsValues} is true. */
    static byte[] serialize(Object body, boolean showsValues) {
        return JsonTrees.write(toNode(body, showsValues));
    }

    private static Object toNode(@Nullable Object value, boolean showsValues) {
        if (value == null) {
            return JsonTrees.NULL;
        }
        if (value instanceof String || value instanceof Boolean) {
            return value;
        }
        if (value instanceof Number) {
            return new BigDecimal(value.toString());
        }
        if (value instanceof Enum<?> constant) {
            return constant.name();
        }
        if (value instanceof Instant || value instanceof ZoneId) {
            return value.toString();
        }
        if (value instanceof Duration duration) {
            return BigDecimal.valueOf(duration.toMillis(), 3); // In seconds.
        }
        if (value instanceof Collection<?> elements) {
            return elements.stream()
                    .map(element -> toNode(element, showsValues))
                    .toList();
        }
        if (value instanceof Map<?, ?> entries) {
            Map<String, Object> fields = new LinkedHashMap<>();
            entries.forEach((key, entryValue) -> fields.put(key.toString(), toNode(entryValue, showsValues)));
            return fields;
        }
        if (value instanceof Record recordValue) {
            return toObjectNode(recordValue, showsValues);
        }
        throw new IllegalStateException(
                "A response body cannot contain a " + value.getClass().getName());
    }

    private static Map<String, Object> toObjectNode(Record value, boolean showsValues) {
        boolean isRedacted = !showsValues && REDACTED_TYPES.contains(value.getClass());
        Map<String, Object> fields = new LinkedHashMap<>();
        for (RecordComponent component : value.getClass().getRecordComponents()) {
            if (!(isRedacted && REDACTED_FIELDS.contains(component.getName()))) {
                Method accessor = component.getAccessor();
                ReflectionUtils.makeAccessible(accessor);
                fields.put(component.getName(), toNode(ReflectionUtils.invokeMethod(accessor, value), showsValues));
            }
        }
        return fields;
    }
}
