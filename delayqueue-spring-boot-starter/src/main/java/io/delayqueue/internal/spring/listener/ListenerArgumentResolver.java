package io.delayqueue.internal.spring.listener;

import io.delayqueue.Batch;
import io.delayqueue.DelayQueueSetupException;
import io.delayqueue.Delivery;
import java.lang.reflect.Type;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.springframework.core.ResolvableType;

/**
 * Maps a delivery to the arguments of an annotated method.
 *
 * @param roles the role of each parameter, in declaration order
 * @param payloadType the declared payload type, or {@code Object} if the method has no payload parameter
 */
record ListenerArgumentResolver(List<ParameterRole> roles, Type payloadType) {

    enum ParameterRole {
        PAYLOAD,
        BATCH,
        DELIVERY,
        ERROR
    }

    static ListenerArgumentResolver ofListener(AnnotatedBeanMethod<?> listenerMethod) {
        ListenerArgumentResolver resolver = of(listenerMethod);
        if (resolver.roles.contains(ParameterRole.ERROR)
                || resolver.hasDuplicateRole()
                || (resolver.isBatchListener() && resolver.roles.size() > 1)) {
            throw createInvalidParametersException(
                    listenerMethod, "Declare one payload parameter and optionally a Delivery, or only a Batch.");
        }
        return resolver;
    }

    static ListenerArgumentResolver ofDeadListener(AnnotatedBeanMethod<?> listenerMethod) {
        ListenerArgumentResolver resolver = of(listenerMethod);
        if (resolver.isBatchListener() || resolver.hasDuplicateRole()) {
            throw createInvalidParametersException(
                    listenerMethod,
                    "Declare one payload parameter, optionally followed by a Delivery and the error as a String.");
        }
        return resolver;
    }

    private static ListenerArgumentResolver of(AnnotatedBeanMethod<?> listenerMethod) {
        List<ParameterRole> roles = new ArrayList<>();
        Type payloadType = Object.class;
        int parameterCount = listenerMethod.method().getParameterCount()
                - (BlockingMethodInvoker.isSuspendFunction(listenerMethod.method()) ? 1 : 0);
        for (int i = 0; i < parameterCount; i++) {
            ResolvableType parameterType = ResolvableType.forMethodParameter(
                    listenerMethod.method(), i, listenerMethod.bean().beanClass());
            ParameterRole role = resolveRole(parameterType.toClass(), roles.contains(ParameterRole.PAYLOAD));
            roles.add(role);
            if (role == ParameterRole.PAYLOAD || role == ParameterRole.BATCH) {
                payloadType = (role == ParameterRole.BATCH
                                ? PayloadTypeResolver.resolveTypeArgument(parameterType, Batch.class)
                                : PayloadTypeResolver.resolveType(parameterType))
                        .orElseThrow(
                                () -> new DelayQueueSetupException(
                                        "The payload type of the listener " + listenerMethod + " cannot be resolved.",
                                        "Name the type, as in Order or Batch<Order>. For any JSON, use Object or Map<String, Object>."));
            }
        }
        return new ListenerArgumentResolver(List.copyOf(roles), payloadType);
    }

    private static ParameterRole resolveRole(Class<?> parameterType, boolean afterPayload) {
        if (parameterType == Delivery.class) {
            return ParameterRole.DELIVERY;
        }
        if (parameterType == Batch.class) {
            return ParameterRole.BATCH;
        }
        return afterPayload && parameterType == String.class ? ParameterRole.ERROR : ParameterRole.PAYLOAD;
    }

    private static DelayQueueSetupException createInvalidParametersException(
            AnnotatedBeanMethod<?> listenerMethod, String suggestedFix) {
        return new DelayQueueSetupException(
                "The listener " + listenerMethod + " has an unsupported parameter list.", suggestedFix);
    }

    private boolean hasDuplicateRole() {
        return Set.copyOf(roles).size() < roles.size();
    }

    boolean isBatchListener() {
        return roles.contains(ParameterRole.BATCH);
    }

    /** Returns the method's arguments. For a batch listener, {@code payload} is the {@link Batch}. */
    Object[] resolveArguments(Object payload, Delivery delivery, String error) {
        Object[] arguments = new Object[roles.size()];
        for (int i = 0; i < arguments.length; i++) {
            arguments[i] = switch (roles.get(i)) {
                case PAYLOAD, BATCH -> payload;
                case DELIVERY -> delivery;
                case ERROR -> error;
            };
        }
        return arguments;
    }
}
