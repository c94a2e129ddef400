package io.delayqueue.internal.spring.listener;

import java.lang.annotation.Annotation;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ReflectionUtils;

/** An annotated method of a Spring bean. */
record AnnotatedBeanMethod<A extends Annotation>(HandlerBean bean, Method method, A annotation) {

    /** Returns the methods of {@code beans} that have {@code annotationType}, sorted by name. */
    static <A extends Annotation> List<AnnotatedBeanMethod<A>> findAll(
            List<HandlerBean> beans, Class<A> annotationType) {
        return beans.stream()
                .flatMap(bean ->
                        HandlerDeclarations.findAnnotatedMethods(bean.beanClass(), annotationType).entrySet().stream()
                                .map(entry -> new AnnotatedBeanMethod<>(bean, entry.getKey(), entry.getValue())))
                .sorted(Comparator.comparing(AnnotatedBeanMethod::toString))
                .toList();
    }

    /** Validates the method and binds it to the bean, as {@link HandlerBean#bindMethods} specifies. */
    BoundMethod bindToBean() {
        Supplier<Object> instanceSupplier = bean.bindMethods(List.of(method));
        Map<Class<?>, Method> invocableMethodsByClass = new ConcurrentHashMap<>();
        HandlerMethods handlerMethods = new HandlerMethods(bean.beanClass(), List.of(method));
        return arguments -> {
            Object instance = instanceSupplier.get();
            try {
                Method invocableMethod = invocableMethodsByClass.computeIfAbsent(
                        instance.getClass(), type -> bean.selectInvocableMethod(method, instance));
                return handlerMethods.callMarked(() -> invocableMethod.invoke(instance, arguments));
            } catch (InvocationTargetException e) {
                ReflectionUtils.rethrowException(e.getTargetException());
                return null;
            }
        };
    }

    /** Returns the description used in error messages. */
    @Override
    public String toString() {
        return bean.describeMethod(method);
    }

    /** A method that is bound to a bean. */
    @FunctionalInterface
    interface BoundMethod {
        /** Invokes the method and returns its result. An exception of the method is rethrown unwrapped. */
        @Nullable
        Object invoke(Object... arguments) throws Exception;
    }
}
