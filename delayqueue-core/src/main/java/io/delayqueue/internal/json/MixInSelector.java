package io.delayqueue.internal.json;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonTypeInfo;
import java.lang.reflect.AccessibleObject;
import java.lang.reflect.Executable;
import java.lang.reflect.Member;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;
import lombok.AccessLevel;
import lombok.RequiredArgsConstructor;
import org.jspecify.annotations.Nullable;

/**
 * Selects which Jackson mix-ins of the application's mapper apply to payloads. Most mix-ins customize web responses,
 * and would omit or mask payload fields. A mix-in therefore applies only if it has {@code @JsonTypeInfo}, or if its
 * target class cannot be deserialized without it.
 */
@RequiredArgsConstructor(access = AccessLevel.PRIVATE)
public final class MixInSelector {

    private final Function<Class<?>, @Nullable Class<?>> mixInLookup;
    private final Predicate<Class<?>> requiresMixIn;

    static MixInSelector create(
            Function<Class<?>, @Nullable Class<?>> mixInLookup,
            Function<MixInSelector, JsonMapperAdapter> adapterFactory) {
        Map<Class<?>, Boolean> requiresMixInCache = new ConcurrentHashMap<>();
        Function<Class<?>, Boolean> mixInProbe = type -> DeserializabilityChecker.findProblem(
                                adapterFactory.apply(new MixInSelector(mixInLookup, ignored -> false)), type)
                        != null
                && DeserializabilityChecker.findProblem(
                                adapterFactory.apply(new MixInSelector(mixInLookup, ignored -> true)), type)
                        == null;
        return new MixInSelector(mixInLookup, type -> requiresMixInCache.computeIfAbsent(type, mixInProbe));
    }

    /** Returns the mix-in to apply to {@code type}, or null if there is none. */
    public @Nullable Class<?> findMixIn(Class<?> type) {
        Class<?> mixIn = mixInLookup.apply(type);
        return mixIn != null && (mixIn.isAnnotationPresent(JsonTypeInfo.class) || requiresMixIn.test(type))
                ? mixIn
                : null;
    }

    /**
     * Returns the names that a mix-in assigns to a property, so that payloads stored with those names stay readable.
     *
     * @param parameterIndex the index of the property's parameter if {@code member} is a creator, otherwise -1
     */
    public List<String> findAliases(@Nullable Member member, int parameterIndex) {
        Class<?> mixIn = member == null ? null : mixInLookup.apply(member.getDeclaringClass());
        if (member == null || mixIn == null) {
            return List.of();
        }
        String name = member instanceof Executable creator && parameterIndex >= 0
                ? creator.getParameters()[parameterIndex].getName()
                : member.getName();
        return Stream.<AccessibleObject>concat(
                        Stream.of(mixIn.getDeclaredFields()), Stream.of(mixIn.getDeclaredMethods()))
                .filter(mixInMember ->
                        toPropertyName(((Member) mixInMember).getName()).equalsIgnoreCase(toPropertyName(name)))
                .map(mixInMember -> mixInMember.getAnnotation(JsonProperty.class))
                .filter(Objects::nonNull)
                .map(JsonProperty::value)
                .filter(alias -> !alias.isEmpty())
                .toList();
    }

    private static String toPropertyName(String accessorName) {
        return accessorName.replaceFirst("^(get|set|is)(?=\\p{Lu})", "");
    }
}
