package io.delayqueue.internal.spring.listener;

import io.delayqueue.DelayQueueSetupException;
import java.lang.reflect.AnnotatedElement;
import java.lang.reflect.Method;
import java.util.List;
import java.util.stream.Stream;
import org.springframework.aop.PointcutAdvisor;
import org.springframework.aop.framework.Advised;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.aop.interceptor.AsyncExecutionInterceptor;
import org.springframework.aop.support.AopUtils;
import org.springframework.core.annotation.MergedAnnotations;
import org.springframework.core.annotation.MergedAnnotations.SearchStrategy;
import org.springframework.util.ClassUtils;

/** Rejects {@code @Async} methods, which return before their work completes and would be acknowledged too early. */
final class AsyncMethodValidator {

    private static final List<String> ASYNC_ANNOTATION_NAMES = List.of(
            "org.springframework.scheduling.annotation.Async",
            "jakarta.ejb.Asynchronous",
            "jakarta.enterprise.concurrent.Asynchronous");

    private AsyncMethodValidator() {}

    /** Checks the bean's implementation of each {@code void} method of {@code interfaceType}. */
    static void rejectAsyncMethods(String beanName, Object bean, Class<?> interfaceType) {
        getVoidMethods(interfaceType).forEach(method -> rejectAsyncMethod(beanName, bean, method));
    }

    static List<Method> getVoidMethods(Class<?> interfaceType) {
        return Stream.of(interfaceType.getMethods())
                .filter(method -> method.getReturnType() == void.class)
                .toList();
    }

    static void rejectAsyncMethod(String beanName, Object bean, Method method) {
        Class<?> targetClass = ClassUtils.getUserClass(AopProxyUtils.ultimateTargetClass(bean));
        Method targetMethod = AopUtils.getMostSpecificMethod(method, targetClass);
        // A class can inherit the method from its superclass and the annotation from an unrelated interface.
        boolean annotatedOnInterface = ClassUtils.getAllInterfacesForClassAsSet(targetClass).stream()
                .map(type ->
                        ClassUtils.getMethodIfAvailable(type, targetMethod.getName(), targetMethod.getParameterTypes()))
                .anyMatch(interfaceMethod -> interfaceMethod != null && hasAsyncAnnotation(interfaceMethod));
        if (hasAsyncAnnotation(targetClass)
                || hasAsyncAnnotation(targetMethod)
                || annotatedOnInterface
                || hasAsyncAdvice(bean, targetMethod, targetClass)) {
            throw new DelayQueueSetupException(
                    "The method %s of the bean '%s' is @Async. Its message would be acknowledged before the method has run, and be lost if it fails."
                            .formatted(method.getName(), beanName),
                    "Remove @Async from the method, its class and its interfaces. Handlers already run on worker"
                            + " threads; set the queue's concurrency to use more of them.");
        }
    }

    private static boolean hasAsyncAnnotation(AnnotatedElement element) {
        return ASYNC_ANNOTATION_NAMES.stream()
                .anyMatch(MergedAnnotations.from(element, SearchStrategy.TYPE_HIERARCHY)::isPresent);
    }

    /** Detects a custom async annotation, as configured with {@code @EnableAsync(annotation = ...)}. */
    private static boolean hasAsyncAdvice(Object bean, Method method, Class<?> targetClass) {
        // A proxy's target may be another proxy.
        return Stream.iterate(bean, Advised.class::isInstance, AopProxyUtils::getSingletonTarget)
                .flatMap(proxy -> Stream.of(((Advised) proxy).getAdvisors()))
                .filter(advisor -> advisor.getAdvice() instanceof AsyncExecutionInterceptor)
                .anyMatch(advisor -> !(advisor instanceof PointcutAdvisor pointcutAdvisor)
                        || pointcutAdvisor.getPointcut().getMethodMatcher().matches(method, targetClass));
    }
}
