package io.delayqueue.internal.spring.listener;

import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayQueueSetupException;
import io.delayqueue.TypedQueue;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.spring.QueueCode;
import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.lang.reflect.Type;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import lombok.RequiredArgsConstructor;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanCreationException;
import org.springframework.beans.factory.FactoryBean;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.beans.factory.config.DependencyDescriptor;
import org.springframework.util.ReflectionUtils;
import org.springframework.util.function.SingletonSupplier;

/**
 * Creates a {@link TypedQueue} for each injection point. The queue code is resolved after all singletons are
 * instantiated, or on first use if that is earlier, because the handler that determines it may be the bean in creation.
 *
 * @param <Q> the queue type; declared because, after AOT processing, Spring treats a factory bean's first type
 *     parameter as its object type
 */
@RequiredArgsConstructor
public final class TypedQueueFactoryBean<Q extends TypedQueue<?>>
        implements FactoryBean<Q>, SmartInitializingSingleton {

    public static final String BEAN_NAME = "delayQueueTypedQueue";

    private final ConfigurableListableBeanFactory beanFactory;
    /** Guarded by {@code this}. Null after start-up, when new queues are validated immediately. */
    private @Nullable List<TypedQueue<?>> unvalidatedQueues = new ArrayList<>();

    /** Captures the current injection point, which Spring exposes only as a constructor or factory method argument. */
    record InjectionPointHolder(DependencyDescriptor injectionPoint) {}

    private record LazyTypedQueue<T>(Supplier<String> queueCodeSupplier, Supplier<DelayQueueService> serviceSupplier)
            implements TypedQueue<T> {
        @Override
        public String queueCode() {
            return queueCodeSupplier.get();
        }

        @Override
        public DelayQueueService service() {
            return serviceSupplier.get();
        }
    }

    @Override
    public Class<?> getObjectType() {
        return TypedQueue.class;
    }

    @Override
    public boolean isSingleton() {
        return false;
    }

    /** Returns null unless a {@code TypedQueue} is being injected, for example for a lookup of all beans. */
    @Override
    @SuppressWarnings("unchecked") // The queue is created for the injection point's payload type.
    public @Nullable Q getObject() {
        DependencyDescriptor injectionPoint;
        try {
            injectionPoint = beanFactory.createBean(InjectionPointHolder.class).injectionPoint();
        } catch (BeanCreationException ignored) {
            return null;
        }
        if (injectionPoint.getDependencyType() != TypedQueue.class) {
            return null;
        }
        String declaringClassName =
                injectionPoint.getMember().getDeclaringClass().getName();
        Type payloadType = PayloadTypeResolver.resolveTypeArgument(injectionPoint.getResolvableType(), TypedQueue.class)
                .orElseThrow(() -> new DelayQueueSetupException(
                        "The TypedQueue in " + declaringClassName + " does not name its payload type.",
                        "Write the type, as in TypedQueue<Order>."));
        QueueCode queueCodeAnnotation = findQueueCodeAnnotation(injectionPoint);
        TypedQueue<?> queue = new LazyTypedQueue<>(
                SingletonSupplier.of(() -> registerTypedQueue(queueCodeAnnotation, payloadType, declaringClassName)),
                SingletonSupplier.of(() -> beanFactory.getBean(DelayQueueService.class)));
        if (!tryDeferValidation(queue)) {
            String unused = queue.queueCode();
        }
        return (Q) queue;
    }

    private synchronized boolean tryDeferValidation(TypedQueue<?> queue) {
        return unvalidatedQueues != null && unvalidatedQueues.add(queue);
    }

    @Override
    public void afterSingletonsInstantiated() {
        List<TypedQueue<?>> queues;
        synchronized (this) {
            queues = unvalidatedQueues == null ? List.of() : unvalidatedQueues;
            unvalidatedQueues = null;
        }
        queues.forEach(TypedQueue::queueCode);
    }

    /** Also checks the field of the same name, because Lombok does not copy the annotation to its constructor. */
    private static @Nullable QueueCode findQueueCodeAnnotation(DependencyDescriptor injectionPoint) {
        QueueCode directAnnotation = injectionPoint.getAnnotation(QueueCode.class);
        String dependencyName = injectionPoint.getDependencyName();
        if (directAnnotation != null
                || dependencyName == null
                || !(injectionPoint.getMember() instanceof Constructor<?> constructor)) {
            return directAnnotation;
        }
        Field field = ReflectionUtils.findField(constructor.getDeclaringClass(), dependencyName, TypedQueue.class);
        return field == null ? null : field.getAnnotation(QueueCode.class);
    }

    private String registerTypedQueue(
            @Nullable QueueCode queueCodeAnnotation, Type payloadType, String declaringClassName) {
        String queueCode = queueCodeAnnotation == null
                ? findUniqueQueueCode(payloadType, declaringClassName)
                : QueueCodeResolver.resolveQueueCode(
                        queueCodeAnnotation.value(), beanFactory, "@QueueCode in " + declaringClassName);
        // Uses the engine's service, so that the type is checked even if the DelayQueueService bean is a mock.
        return beanFactory
                .getBean(DelayQueueEngine.class)
                .service()
                .queue(queueCode, payloadType)
                .queueCode();
    }

    private String findUniqueQueueCode(Type payloadType, String declaringClassName) {
        List<String> queueCodes = beanFactory.getBean(HandlerRegistrar.class).findQueueCodesByPayloadType(payloadType);
        if (queueCodes.size() != 1) {
            throw new DelayQueueSetupException(
                    "The queue code of the TypedQueue<%s> in %s cannot be inferred: %s."
                            .formatted(
                                    payloadType.getTypeName(),
                                    declaringClassName,
                                    queueCodes.isEmpty()
                                            ? "no handler in this application takes that type"
                                            : "the handlers of " + queueCodes + " take that type"),
                    "Name the queue with @QueueCode(\"...\").");
        }
        return queueCodes.get(0);
    }
}
