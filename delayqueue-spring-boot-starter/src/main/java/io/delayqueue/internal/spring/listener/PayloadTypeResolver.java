package io.delayqueue.internal.spring.listener;

import java.lang.reflect.Type;
import java.lang.reflect.WildcardType;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.springframework.core.ResolvableType;
import org.springframework.util.ClassUtils;

/** Resolves payload types to concrete types without type variables. The result is empty if that is impossible. */
final class PayloadTypeResolver {

    private static final int MAX_NESTING_DEPTH = 8;

    private PayloadTypeResolver() {}

    /** Resolves the type argument of {@code type} as {@code genericType}, such as the T of {@code Batch<T>}. */
    static Optional<Type> resolveTypeArgument(ResolvableType type, Class<?> genericType) {
        ResolvableType payloadType = type.as(genericType).getGeneric(0);
        return payloadType.getType() instanceof WildcardType ? Optional.empty() : resolveType(payloadType);
    }

    static Optional<Type> resolveType(ResolvableType payloadType) {
        return Optional.ofNullable(resolveConcreteType(payloadType, 0)).map(ResolvableType::getType);
    }

    private static @Nullable ResolvableType resolveConcreteType(ResolvableType type, int depth) {
        Class<?> rawClass = type.resolve();
        if (rawClass == null) {
            return null;
        }
        ResolvableType[] typeArguments = type.getGenerics();
        ResolvableType[] resolvedArguments = new ResolvableType[typeArguments.length];
        for (int i = 0; i < typeArguments.length; i++) {
            // The depth limit terminates recursive bounds such as Enum<E extends Enum<E>>.
            ResolvableType resolvedArgument = depth < MAX_NESTING_DEPTH
                    ? resolveConcreteType(typeArguments[i], depth + 1)
                    : ResolvableType.forClass(Object.class);
            boolean isWildcardOrRaw = typeArguments[i].getType() instanceof WildcardType
                    || typeArguments[i].getType().equals(rawClass.getTypeParameters()[i]);
            if (resolvedArgument == null && !isWildcardOrRaw) {
                return null;
            }
            resolvedArguments[i] = resolvedArgument != null ? resolvedArgument : ResolvableType.forClass(Object.class);
        }
        return typeArguments.length == 0
                ? ResolvableType.forClass(ClassUtils.resolvePrimitiveIfNecessary(rawClass))
                : ResolvableType.forClassWithGenerics(rawClass, resolvedArguments);
    }
}
