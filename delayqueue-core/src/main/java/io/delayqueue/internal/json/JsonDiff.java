package io.delayqueue.internal.json;

import io.delayqueue.internal.support.LogSanitizer;
import java.math.BigDecimal;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import lombok.RequiredArgsConstructor;
import org.jspecify.annotations.Nullable;

/**
 * Detects data loss by comparing a payload's JSON with its round-tripped JSON (deserialized as the handler's type, then
 * serialized again). String values are not compared, because constructors may normalize them and getters compute them.
 */
@RequiredArgsConstructor
final class JsonDiff {

    private static final int MAX_REPORTED_FIELDS = 5;

    /**
     * Whether the payload is an instance of the handler's type. If so, every lost field is an error. Otherwise lost
     * fields are an error only if the round-tripped object is empty or has a field left at its default value.
     */
    private final boolean matchesHandlerType;

    /** Describes the first data loss, or returns null if there is none. The text has field names but no values. */
    @Nullable
    String findDifference(Object original, @Nullable Object roundTripped) {
        if (original instanceof Map<?, ?> originalFields && roundTripped instanceof Map<?, ?> roundTrippedFields) {
            return findObjectDifference(originalFields, roundTrippedFields);
        }
        if (original instanceof List<?> originalElements && roundTripped instanceof List<?> roundTrippedElements) {
            return originalElements.size() == roundTrippedElements.size()
                    ? findArrayDifference(originalElements, roundTrippedElements)
                    : null;
        }
        return !matchesHandlerType
                        && original instanceof BigDecimal originalNumber
                        && roundTripped instanceof BigDecimal roundTrippedNumber
                        && originalNumber.compareTo(roundTrippedNumber) != 0
                ? "a number would lose digits"
                : null;
    }

    /** A Set may change order in the round trip, so only elements with no equal counterpart are compared by index. */
    private @Nullable String findArrayDifference(List<?> original, List<?> roundTripped) {
        Set<Object> roundTrippedElements = new HashSet<>(roundTripped);
        for (int i = 0; i < original.size(); i++) {
            String difference = roundTrippedElements.contains(original.get(i))
                    ? null
                    : findDifference(original.get(i), roundTripped.get(i));
            if (difference != null) {
                return difference;
            }
        }
        return null;
    }

    private @Nullable String findObjectDifference(Map<?, ?> original, Map<?, ?> roundTripped) {
        Set<String> lostFields = new TreeSet<>();
        for (Map.Entry<?, ?> field : original.entrySet()) {
            Object roundTrippedValue = roundTripped.get(field.getKey());
            if (JsonTrees.isAbsent(roundTrippedValue)
                    && !JsonTrees.isAbsent(field.getValue())
                    && !field.getKey().equals(SealedType.ID_FIELD)) {
                lostFields.add((String) field.getKey());
            }
            String nestedDifference = findDifference(field.getValue(), roundTrippedValue);
            if (nestedDifference != null) {
                return nestedDifference;
            }
        }
        Set<String> defaultedFields = new TreeSet<>();
        roundTripped.entrySet().stream()
                .filter(field -> !original.containsKey(field.getKey()) && isDefault(field.getValue()))
                .forEach(field -> defaultedFields.add((String) field.getKey()));
        if (lostFields.isEmpty() || (!matchesHandlerType && defaultedFields.isEmpty() && !roundTripped.isEmpty())) {
            return null;
        }
        return describeLoss(lostFields, defaultedFields);
    }

    static String describeLoss(Set<String> lostFields, Set<String> defaultedFields) {
        return formatFieldNames(lostFields) + " would be lost"
                + (defaultedFields.isEmpty() ? "" : ", and " + formatFieldNames(defaultedFields) + " left empty");
    }

    private static boolean isDefault(Object value) {
        return JsonTrees.isAbsent(value)
                || Boolean.FALSE.equals(value)
                || (value instanceof BigDecimal number && number.signum() == 0);
    }

    static String formatFieldNames(Set<String> fields) {
        return fields.stream()
                .limit(MAX_REPORTED_FIELDS)
                .map(LogSanitizer::quote)
                .collect(Collectors.joining(", "));
    }
}
