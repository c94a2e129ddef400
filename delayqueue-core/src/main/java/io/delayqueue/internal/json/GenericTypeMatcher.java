package io.delayqueue.internal.json;

import java.lang.invoke.MethodType;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.lang.reflect.WildcardType;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Creates predicates that act as {@code instanceof} for a generic type, including its type arguments. A predicate
 * returns false where it cannot decide cheaply; {@link RoundTripValidator} then validates the payload in full.
 */
final class GenericTypeMatcher {

    private static final int MAX_DEPTH = 4;

    @SuppressWarnings("UnnecessaryLambda") // createContentMatcher compares this instance by identity.
    private static final Predicate<@Nullable Object> MATCH_ANY = value -> true;

    private GenericTypeMatcher() {}

    static Predicate<@Nullable Object> createMatcher(Type type) {
        return createTypeMatcher(type, Map.of(), 0);
    }

    private static Predicate<@Nullable Object> createTypeMatcher(
            Type type, Map<Type, Predicate<@Nullable Object>> variableMatchers, int depth) {
        if (type.equals(Object.class)) {
            return MATCH_ANY;
        }
        if (type instanceof Class<?> rawClass) {
            Class<?> boxedClass = MethodType.methodType(rawClass).wrap().returnType();
            return value -> value == null || boxedClass.isInstance(value);
        }
        if (type instanceof WildcardType wildcard) {
            return createTypeMatcher(wildcard.getUpperBounds()[0], variableMatchers, depth);
        }
        if (type instanceof ParameterizedType parameterizedType && depth < MAX_DEPTH) {
            List<Predicate<@Nullable Object>> argumentMatchers = Stream.of(parameterizedType.getActualTypeArguments())
                    .map(argument -> createTypeMatcher(argument, variableMatchers, depth + 1))
                    .toList();
            Class<?> rawClass = (Class<?>) parameterizedType.getRawType();
            Predicate<Object> contentMatcher = createContentMatcher(rawClass, argumentMatchers, depth + 1);
            return value -> value == null || (rawClass.isInstance(value) && contentMatcher.test(value));
        }
        return variableMatchers.getOrDefault(type, value -> value == null);
    }

    private static Predicate<Object> createContentMatcher(
            Class<?> rawClass, List<Predicate<@Nullable Object>> argumentMatchers, int depth) {
        if (argumentMatchers.stream().allMatch(MATCH_ANY::equals)) {
            return value -> true;
        }
        Predicate<@Nullable Object> firstArgumentMatcher = argumentMatchers.get(0);
        if (Collection.class.isAssignableFrom(rawClass) && argumentMatchers.size() == 1) {
            return value -> matchesAll((Collection<?>) value, firstArgumentMatcher);
        }
        if (Map.class.isAssignableFrom(rawClass) && argumentMatchers.size() == 2) {
            return value -> matchesAll(((Map<?, ?>) value).keySet(), firstArgumentMatcher)
                    && matchesAll(((Map<?, ?>) value).values(), argumentMatchers.get(1));
        }
        if (rawClass.equals(Optional.class)) {
            return value -> firstArgumentMatcher.test(((Optional<?>) value).orElse(null));
        }
        return rawClass.getGenericSuperclass() instanceof ParameterizedType
                ? value -> false
                : createFieldsMatcher(rawClass, argumentMatchers, depth);
    }

    /** Matches the fields whose types contain a type variable. The compiler has already checked all other fields. */
    private static Predicate<Object> createFieldsMatcher(
            Class<?> rawClass, List<Predicate<@Nullable Object>> argumentMatchers, int depth) {
        Map<Type, Predicate<@Nullable Object>> variableMatchers = new HashMap<>();
        for (int i = 0; i < argumentMatchers.size(); i++) {
            variableMatchers.put(rawClass.getTypeParameters()[i], argumentMatchers.get(i));
        }
        List<Predicate<Object>> matchers =
                new ArrayList<>(List.of(value -> value.getClass().equals(rawClass)));
        for (Field field : rawClass.getDeclaredFields()) {
            if (!Modifier.isStatic(field.getModifiers()) && hasTypeVariable(field.getGenericType())) {
                Predicate<@Nullable Object> matcher =
                        createTypeMatcher(field.getGenericType(), variableMatchers, depth);
                matchers.add(
                        field.trySetAccessible() ? value -> matchesFieldValue(field, value, matcher) : value -> false);
            }
        }
        return matchers.stream().reduce(Predicate::and).orElseThrow();
    }

    private static boolean hasTypeVariable(Type type) {
        if (type instanceof ParameterizedType parameterizedType) {
            return Stream.of(parameterizedType.getActualTypeArguments()).anyMatch(GenericTypeMatcher::hasTypeVariable);
        }
        if (type instanceof WildcardType wildcard) {
            return hasTypeVariable(wildcard.getUpperBounds()[0]);
        }
        return !(type instanceof Class);
    }

    private static boolean matchesFieldValue(Field field, Object owner, Predicate<@Nullable Object> matcher) {
        try {
            return matcher.test(field.get(owner));
        } catch (IllegalAccessException e) {
            return false;
        }
    }

    private static boolean matchesAll(Collection<?> values, Predicate<@Nullable Object> matcher) {
        for (Object value : values) {
            if (!matcher.test(value)) {
                return false;
            }
        }
        return true;
    }
}
