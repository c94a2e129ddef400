package io.delayqueue.internal.json;

import io.delayqueue.DelayQueueSetupException;
import java.lang.reflect.Type;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Checks that the payload type of each {@code TypedQueue} is assignable to that of the queue's handler. Types that are
 * registered before the handler are kept until it is registered. Thread-safe.
 */
final class TypedQueueRegistry {

    /** Bounds memory if queue codes are generated at run time. Further queues rely on per-payload validation. */
    private static final int MAX_QUEUE_COUNT = 10_000;

    private final Map<String, Set<Type>> typesByQueue = new HashMap<>();

    synchronized void registerType(String queueCode, Type declaredType, @Nullable Type handlerType) {
        if (handlerType != null) {
            requireAssignable(queueCode, declaredType, handlerType);
        } else if (typesByQueue.size() < MAX_QUEUE_COUNT) {
            typesByQueue.computeIfAbsent(queueCode, code -> new HashSet<>()).add(declaredType);
        }
    }

    synchronized void requireAssignable(String queueCode, Type handlerType) {
        typesByQueue
                .getOrDefault(queueCode, Set.of())
                .forEach(declaredType -> requireAssignable(queueCode, declaredType, handlerType));
    }

    private static void requireAssignable(String queueCode, Type declaredType, Type handlerType) {
        if (!ResolvedType.resolve(declaredType).isAssignableTo(ResolvedType.resolve(handlerType))) {
            throw new DelayQueueSetupException(
                    "Queue '%s' is used as a TypedQueue<%s>, but its handler takes %s."
                            .formatted(queueCode, declaredType.getTypeName(), handlerType.getTypeName()),
                    "Give both the same type, or correct the queue code.");
        }
    }
}
