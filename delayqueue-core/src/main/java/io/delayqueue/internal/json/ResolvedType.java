package io.delayqueue.internal.json;

import java.lang.invoke.MethodType;
import java.lang.reflect.GenericArrayType;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.lang.reflect.TypeVariable;
import java.lang.reflect.WildcardType;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A generic type without type variables, wildcards or primitives. {@code arguments} is empty for a raw type. */
record ResolvedType(Class<?> rawClass, List<ResolvedType> arguments) {

    static ResolvedType resolve(Type type) {
        return resolve(type, Map.of());
    }

    private static ResolvedType resolve(Type type, Map<Type, ResolvedType> bindings) {
        if (type instanceof ParameterizedType parameterizedType) {
            return new ResolvedType(
                    (Class<?>) parameterizedType.getRawType(),
                    Stream.of(parameterizedType.getActualTypeArguments())
                            .map(argument -> resolve(argument, bindings))
                            .toList());
        }
        if (type instanceof WildcardType wildcard) {
            return resolve(wildcard.getUpperBounds()[0], bindings);
        }
        if (type instanceof GenericArrayType arrayType) {
            return resolve(resolve(arrayType.getGenericComponentType(), bindings)
                    .rawClass
                    .arrayType());
        }
        if (type instanceof TypeVariable<?> variable) {
            // The bound is erased, because it may refer to the variable itself.
            Type bound = variable.getBounds()[0];
            return bindings.getOrDefault(
                    variable, resolve(bound instanceof ParameterizedType generic ? generic.getRawType() : bound));
        }
        return new ResolvedType(MethodType.methodType((Class<?>) type).wrap().returnType(), List.of());
    }

    /** Treats type arguments as covariant, because the handler receives a copy. A raw type matches any arguments. */
    boolean isAssignableTo(ResolvedType target) {
        if (!target.rawClass.isAssignableFrom(rawClass)) {
            return false;
        }
        if (target.arguments.isEmpty() || arguments.size() < rawClass.getTypeParameters().length) {
            return true;
        }
        if (rawClass.equals(target.rawClass)) {
            return IntStream.range(0, arguments.size())
                    .allMatch(i -> arguments.get(i).isAssignableTo(target.arguments.get(i)));
        }
        Map<Type, ResolvedType> bindings = new HashMap<>();
        for (int i = 0; i < arguments.size(); i++) {
            bindings.put(rawClass.getTypeParameters()[i], arguments.get(i));
        }
        return Stream.concat(
                        Stream.ofNullable(rawClass.getGenericSuperclass()), Stream.of(rawClass.getGenericInterfaces()))
                .anyMatch(supertype -> resolve(supertype, bindings).isAssignableTo(target));
    }
}
