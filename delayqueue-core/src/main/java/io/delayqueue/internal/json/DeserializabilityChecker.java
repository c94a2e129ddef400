package io.delayqueue.internal.json;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.lang.reflect.GenericArrayType;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.util.Collection;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Detects payload types that Jackson cannot deserialize from any JSON, such as a class without a creator. */
final class DeserializabilityChecker {

    /**
     * Truncated JSON used as a probe. Jackson reports a missing creator at the first field, and the input ends before
     * it can call a creator that has parameters.
     */
    private static final byte[] START_OF_OBJECT = "{\"\":0,".getBytes(UTF_8);

    private DeserializabilityChecker() {}

    /**
     * Returns why {@code type}, its element type or one of its permitted subclasses cannot be deserialized, or null if
     * all can. Field types are not checked, because a field of an unsupported type may always be null.
     */
    static @Nullable String findProblem(JsonMapperAdapter mapperAdapter, Type type) {
        try {
            mapperAdapter.createReader(type).read(START_OF_OBJECT);
        } catch (JsonErrors.InvalidTypeException e) {
            return e.getReason();
        } catch (RuntimeException expected) {
            // START_OF_OBJECT is incomplete JSON, so every deserializable type fails here.
        }
        return Stream.<Type>concat(getElementTypes(type), getSealedMembers(mapperAdapter, type))
                .map(nestedType -> findProblem(mapperAdapter, nestedType))
                .filter(Objects::nonNull)
                .findFirst()
                .orElse(null);
    }

    /** Returns the permitted subclasses to check: none if a custom deserializer is responsible for creating them. */
    private static Stream<Class<?>> getSealedMembers(JsonMapperAdapter mapperAdapter, Type type) {
        Type rawType = type instanceof ParameterizedType parameterizedType ? parameterizedType.getRawType() : type;
        return rawType instanceof Class<?> sealedClass
                        && SealedType.isSealed(sealedClass)
                        && mapperAdapter.isReadByTypeId(sealedClass)
                ? new SealedType(sealedClass).getMembers().stream()
                : Stream.empty();
    }

    private static Stream<? extends Type> getElementTypes(Type type) {
        if (type instanceof GenericArrayType arrayType) {
            return Stream.of(arrayType.getGenericComponentType());
        }
        if (type instanceof ParameterizedType parameterizedType
                && parameterizedType.getRawType() instanceof Class<?> rawType) {
            Type[] arguments = parameterizedType.getActualTypeArguments();
            boolean isContainer = rawType.getName().startsWith("java.")
                    && Stream.of(Collection.class, Map.class, Optional.class)
                            .anyMatch(containerClass -> containerClass.isAssignableFrom(rawType));
            return isContainer ? Stream.of(arguments[arguments.length - 1]) : Stream.empty();
        }
        return type instanceof Class<?> rawClass ? Stream.ofNullable(rawClass.getComponentType()) : Stream.empty();
    }
}
