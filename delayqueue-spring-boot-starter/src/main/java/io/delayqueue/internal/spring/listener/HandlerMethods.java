package io.delayqueue.internal.spring.listener;

import io.delayqueue.DelayQueueBatchHandler;
import io.delayqueue.DelayQueueHandler;
import io.delayqueue.DelayQueueInterceptor;
import java.lang.reflect.Method;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.support.AopUtils;

/**
 * The methods of a bean that the engine calls. They are marked on the worker thread for the duration of that call, so
 * that Spring's transaction advice can distinguish it from a call by application code.
 */
record HandlerMethods(Class<?> beanClass, List<Method> methods) {

    private static final ThreadLocal<@Nullable HandlerMethods> CURRENT = new ThreadLocal<>();

    private static final HandlerMethods INTERCEPTOR_METHODS = ofInterface(DelayQueueInterceptor.class);

    /** Used for a handler that was passed to the engine directly, since no endpoint marks its methods. */
    private static final List<HandlerMethods> HANDLER_INTERFACE_METHODS = Stream.of(
                    DelayQueueHandler.class, DelayQueueBatchHandler.class)
            .map(HandlerMethods::ofInterface)
            .toList();

    private static HandlerMethods ofInterface(Class<?> type) {
        return new HandlerMethods(type, AsyncMethodValidator.getVoidMethods(type));
    }

    /** Returns the methods that are marked on the current thread, or null. */
    static @Nullable HandlerMethods getCurrent() {
        return CURRENT.get();
    }

    /** Returns whether {@code method} is the handler of the current thread's attempt, or one of its interceptors. */
    static boolean isCalledByEngine(Method method, Class<?> targetClass) {
        HandlerMethods current = CURRENT.get();
        return current != null
                ? current.contains(method, targetClass)
                : INTERCEPTOR_METHODS.contains(method, targetClass)
                        || HANDLER_INTERFACE_METHODS.stream()
                                .anyMatch(methods -> methods.contains(method, targetClass));
    }

    /** Marks these methods as the current thread's handler while {@code call} runs. */
    @Nullable
    Object callMarked(Callable<?> call) throws Exception {
        CURRENT.set(this);
        try {
            return call.call();
        } finally {
            // Cheaper than remove(), and a null value retains no objects either.
            CURRENT.set(null);
        }
    }

    void runMarked(DelayQueueInterceptor.Invocation call) throws Exception {
        callMarked(() -> {
            call.proceed();
            return true;
        });
    }

    boolean contains(Method invokedMethod, Class<?> targetClass) {
        for (Method method : methods) {
            // The name is compared first, because this runs for every transactional call within an attempt.
            if (method.getName().equals(invokedMethod.getName())
                    && beanClass.isAssignableFrom(targetClass)
                    && AopUtils.getMostSpecificMethod(method, targetClass)
                            .equals(AopUtils.getMostSpecificMethod(invokedMethod, targetClass))) {
                return true;
            }
        }
        return false;
    }
}
