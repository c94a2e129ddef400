package io.delayqueue.internal.json;

import com.fasterxml.jackson.annotation.JsonTypeName;
import com.fasterxml.jackson.annotation.JsonValue;
import java.lang.reflect.AnnotatedElement;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Maps the members (permitted subclasses) of a sealed type to their type ids. The id is an additional JSON field, which
 * readers that ignore unknown fields skip. Ids resolve only to members, so stored text cannot load an arbitrary class.
 */
public final class SealedType {

    /** The name of the JSON field that holds the type id. */
    public static final String ID_FIELD = "@type";

    private final List<Class<?>> members;
    private final Map<String, Class<?>> membersById = new HashMap<>();
    private @Nullable String ambiguity;

    /** Collects the members of {@code sealedClass}, including those of its sealed subtypes. */
    public SealedType(Class<?> sealedClass) {
        members = collectMembers(sealedClass).distinct().toList();
        Map<String, Class<?>> enumsByConstantName = new HashMap<>();
        List<Class<?>> scalarMembers = new ArrayList<>();
        for (Class<?> member : members) {
            recordAmbiguity(
                    membersById.put(getTypeName(member), member),
                    member,
                    "have the same name; give one a @JsonTypeName");
            if (member.isEnum()) {
                for (Object constant : member.getEnumConstants()) {
                    String name = ((Enum<?>) constant).name();
                    recordAmbiguity(
                            enumsByConstantName.put(name, member),
                            member,
                            "both have the constant " + name + "; rename one");
                }
            }
            if (member.isEnum() || hasJsonValue(member)) {
                scalarMembers.stream()
                        .filter(otherMember -> hasJsonValue(otherMember) || hasJsonValue(member))
                        .forEach(otherMember -> recordAmbiguity(
                                otherMember, member, "are both written as JSON scalars; add @JsonTypeInfo"));
                scalarMembers.add(member);
            }
        }
    }

    /** Returns whether {@code type} is sealed, excluding enums and JDK types, which have their own JSON form. */
    public static boolean isSealed(Class<?> type) {
        return type.isSealed() && !type.isEnum() && !type.getName().startsWith("java.");
    }

    /** Returns the sealed types that permit {@code type}, directly or through other sealed types. */
    public static Stream<Class<?>> findSealedSupertypes(Class<?> type) {
        return Stream.<Class<?>>concat(Stream.ofNullable(type.getSuperclass()), Stream.of(type.getInterfaces()))
                .filter(SealedType::isSealed)
                .flatMap(parent -> Stream.concat(Stream.of(parent), findSealedSupertypes(parent)));
    }

    /** Returns the type id to write for {@code type}, or null if no sealed supertype is deserialized by type id. */
    public static @Nullable String findTypeId(Class<?> type, JsonMapperAdapter mapperAdapter) {
        return findSealedSupertypes(type).anyMatch(mapperAdapter::isReadByTypeId) ? getTypeName(type) : null;
    }

    private static String getTypeName(Class<?> member) {
        JsonTypeName typeNameAnnotation = member.getAnnotation(JsonTypeName.class);
        return typeNameAnnotation == null || typeNameAnnotation.value().isEmpty()
                ? member.getSimpleName()
                : typeNameAnnotation.value();
    }

    private static Stream<Class<?>> collectMembers(Class<?> sealedClass) {
        return Stream.of(sealedClass.getPermittedSubclasses()).flatMap(subclass -> {
            if (!isSealed(subclass)) {
                return Stream.of(subclass);
            }
            Stream<Class<?>> self = Modifier.isAbstract(subclass.getModifiers()) ? Stream.of() : Stream.of(subclass);
            return Stream.concat(self, collectMembers(subclass));
        });
    }

    private static boolean hasJsonValue(Class<?> type) {
        return Stream.<AnnotatedElement>concat(
                        Stream.of(type.getDeclaredMethods()), Stream.of(type.getDeclaredFields()))
                .anyMatch(element -> element.isAnnotationPresent(JsonValue.class));
    }

    private void recordAmbiguity(@Nullable Class<?> first, Class<?> second, String reason) {
        if (first != null) {
            ambiguity = first.getName() + " and " + second.getName() + " " + reason;
        }
    }

    /** Returns the members, which do not include the sealed class itself. */
    public List<Class<?>> getMembers() {
        return members;
    }

    /** Returns why two members are indistinguishable in JSON, or null if all are distinguishable. */
    public @Nullable String getAmbiguity() {
        return ambiguity;
    }

    /** Returns the member whose type id is {@code id}, or null. */
    public @Nullable Class<?> findMemberById(String id) {
        return membersById.get(id);
    }

    /** Resolves an object without a type id: returns the member with exactly {@code fields}, or null if not unique. */
    public @Nullable Class<?> findMemberByFields(
            Set<String> fields, Function<Class<?>, @Nullable Collection<Object>> fieldNamesLookup) {
        return getUniqueOrNull(members.stream().filter(member -> {
            Collection<Object> memberFields = fieldNamesLookup.apply(member);
            return memberFields != null && memberFields.size() == fields.size() && memberFields.containsAll(fields);
        }));
    }

    /**
     * Deserializes a value that is not a JSON object and so has no type id, such as an enum constant. Returns null
     * unless exactly one member can deserialize it.
     */
    public @Nullable Object readAsUniqueMember(MemberReader memberReader) {
        return getUniqueOrNull(members.stream().flatMap(member -> {
            try {
                return Stream.ofNullable(memberReader.readAs(member));
            } catch (Exception ignored) {
                return Stream.empty();
            }
        }));
    }

    private static <T> @Nullable T getUniqueOrNull(Stream<T> candidates) {
        List<T> matches = candidates.limit(2).toList();
        return matches.size() == 1 ? matches.get(0) : null;
    }

    /** Deserializes one buffered JSON value, once for each candidate member. */
    @FunctionalInterface
    public interface MemberReader {

        /** Deserializes the value as {@code member}, and throws if it is incompatible. */
        @Nullable
        Object readAs(Class<?> member) throws Exception;
    }
}
