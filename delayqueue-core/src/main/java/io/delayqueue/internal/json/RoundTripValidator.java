package io.delayqueue.internal.json;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.delayqueue.PayloadCodec;
import io.delayqueue.internal.json.PayloadOutput.FieldType;
import java.lang.reflect.Type;
import java.util.Arrays;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Checks that payloads reach one handler without data loss: deserializes the JSON as the handler's type, serializes the
 * result, and compares both with {@link JsonDiff}. An instance of the handler's type is checked only if it contains a
 * pair of field name and runtime class that has not passed before. Thread-safe.
 */
final class RoundTripValidator {

    /** Bounds {@code verifiedFieldTypes}, because a {@code @JsonAnyGetter} can produce any number of field names. */
    private static final int MAX_VERIFIED_FIELD_TYPES = 10_000;

    private final JsonMapperAdapter mapperAdapter;
    private final PayloadCodec.Reader reader;
    private final Predicate<@Nullable Object> handlerTypeMatcher;
    private final Set<FieldType> verifiedFieldTypes = ConcurrentHashMap.newKeySet();

    RoundTripValidator(JsonMapperAdapter mapperAdapter, Type type) {
        this.mapperAdapter = mapperAdapter;
        this.reader = mapperAdapter.createReader(type);
        this.handlerTypeMatcher = GenericTypeMatcher.createMatcher(type);
    }

    PayloadOutput createOutput(long maxBytes) {
        return new PayloadOutput(maxBytes, verifiedFieldTypes);
    }

    /** Returns why {@code payload}, serialized to {@code payloadOutput}, fails the round trip; null if it passes. */
    @Nullable
    String findProblem(Object payload, byte[] json, PayloadOutput payloadOutput) {
        boolean matchesHandlerType = handlerTypeMatcher.test(payload);
        payloadOutput.recordFieldType(null, payload.getClass());
        Set<FieldType> unverifiedFieldTypes = payloadOutput.getUnverifiedFieldTypes();
        if (matchesHandlerType && unverifiedFieldTypes.isEmpty()) {
            return null;
        }
        Object deserializedPayload;
        try {
            deserializedPayload = reader.read(json);
        } catch (KnownFields.NoKnownFieldException e) {
            return e.getLossDescription();
        } catch (IllegalArgumentException e) {
            return e.getMessage();
        }
        PayloadOutput roundTripOutput = new PayloadOutput(Integer.MAX_VALUE, Set.of());
        String problem = findDifference(json, deserializedPayload, roundTripOutput, matchesHandlerType);
        boolean classesPreserved = unverifiedFieldTypes.stream()
                .noneMatch(
                        fieldType -> isDeserializedAsSuperclass(fieldType, roundTripOutput.getUnverifiedFieldTypes()));
        if (problem == null
                && matchesHandlerType
                && classesPreserved
                && verifiedFieldTypes.size() < MAX_VERIFIED_FIELD_TYPES) {
            verifiedFieldTypes.addAll(unverifiedFieldTypes);
        }
        return problem;
    }

    private @Nullable String findDifference(
            byte[] json, Object deserializedPayload, PayloadOutput roundTripOutput, boolean matchesHandlerType) {
        try {
            mapperAdapter.write(deserializedPayload, roundTripOutput);
        } catch (IllegalArgumentException e) {
            // The handler's type need not be serializable (it may have no getters), which leaves nothing to compare.
            return null;
        }
        if (Arrays.equals(json, roundTripOutput.toByteArray())) {
            return null;
        }
        Object originalTree = JsonTrees.parse(new String(json, UTF_8));
        Object roundTripTree = JsonTrees.parse(new String(roundTripOutput.toByteArray(), UTF_8));
        return originalTree == null || roundTripTree == null
                ? null
                : new JsonDiff(matchesHandlerType).findDifference(originalTree, roundTripTree);
    }

    /**
     * Returns whether an object was deserialized as one of its superclasses. It is then not cached as verified, because
     * it may have passed only because the subclass's fields were null.
     */
    private static boolean isDeserializedAsSuperclass(FieldType originalFieldType, Set<FieldType> roundTripFieldTypes) {
        return !roundTripFieldTypes.contains(originalFieldType)
                && roundTripFieldTypes.stream()
                        .anyMatch(fieldType -> fieldType.field().equals(originalFieldType.field())
                                && fieldType.type().isAssignableFrom(originalFieldType.type()));
    }
}
