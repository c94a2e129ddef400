package io.delayqueue.internal.spring.listener;

import io.delayqueue.DelayQueueSetupException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ExecutionException;
import org.jspecify.annotations.Nullable;
import org.springframework.core.ResolvableType;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;
import reactor.core.publisher.Mono;

/**
 * Invokes a bean method and blocks until it completes, including a returned future or a coroutine. It also blocks after
 * an interrupt until that work has ended, because the message is settled, and may be retried, when the invoker returns.
 */
@FunctionalInterface
interface BlockingMethodInvoker {

    /** Types that represent an asynchronous result. Listed by name because some are optional dependencies. */
    List<String> ASYNC_TYPE_NAMES = List.of(
            "java.util.concurrent.Future",
            "java.util.concurrent.CompletionStage",
            "org.reactivestreams.Publisher",
            "kotlinx.coroutines.Job",
            "kotlinx.coroutines.flow.Flow");

    /** Invokes the method, and throws the exception that the method or its asynchronous result fails with. */
    void invoke(Object... arguments) throws Exception;

    /**
     * Creates the invoker that matches the method's return type.
     *
     * @throws DelayQueueSetupException if the return type may be an asynchronous result that cannot be awaited
     */
    static BlockingMethodInvoker of(AnnotatedBeanMethod<?> listenerMethod) {
        Method method = listenerMethod.method();
        AnnotatedBeanMethod.BoundMethod boundMethod = listenerMethod.bindToBean();
        ResolvableType returnType =
                ResolvableType.forMethodReturnType(method, listenerMethod.bean().beanClass());
        if (isAwaitableCompletionStage(returnType)) {
            return arguments -> awaitCompletion(
                    ((CompletionStage<?>) requireNonNullResult(boundMethod.invoke(arguments), listenerMethod))
                            .toCompletableFuture());
        }
        if (isSubtypeOf(returnType, "reactor.core.publisher.Mono") && !isAsyncType(returnType.getGeneric(0))) {
            return arguments -> {
                Object mono = requireNonNullResult(boundMethod.invoke(arguments), listenerMethod);
                try {
                    MonoSubscription.subscribeAndAwait((Mono<?>) mono);
                } catch (ExecutionException e) {
                    rethrowCause(e);
                }
            };
        }
        if (isSuspendFunction(method)) {
            returnType = ResolvableType.forMethodParameter(method, method.getParameterCount() - 1)
                    .getGeneric(0);
            if (!isAsyncType(returnType)) {
                requireCoroutines(listenerMethod);
                return new SuspendFunctionInvoker(boundMethod);
            }
        } else if (isSynchronousType(returnType)) {
            return boundMethod::invoke;
        }
        throw new DelayQueueSetupException(
                "The listener %s returns %s, which may be an asynchronous result that cannot be awaited. The message would be acknowledged before the work completes."
                        .formatted(listenerMethod, returnType),
                "Return void. For asynchronous work, return a CompletionStage or a Mono that completes with the work, such as flux.then().");
    }

    static boolean isSuspendFunction(Method method) {
        Class<?>[] parameterTypes = method.getParameterTypes();
        return parameterTypes.length > 0
                && parameterTypes[parameterTypes.length - 1].getName().equals("kotlin.coroutines.Continuation");
    }

    private static void requireCoroutines(AnnotatedBeanMethod<?> listenerMethod) {
        if (!ClassUtils.isPresent("kotlinx.coroutines.BuildersKt", BlockingMethodInvoker.class.getClassLoader())) {
            throw new DelayQueueSetupException(
                    "The listener " + listenerMethod
                            + " is a suspend function, which cannot run without Kotlin's coroutines.",
                    "Add the dependency org.jetbrains.kotlinx:kotlinx-coroutines-core.");
        }
    }

    static boolean isAwaitableCompletionStage(ResolvableType returnType) {
        return isSubtypeOf(returnType, "java.util.concurrent.CompletionStage")
                && !isAsyncType(returnType.as(CompletionStage.class).getGeneric(0));
    }

    private static boolean isSynchronousType(ResolvableType returnType) {
        Class<?> type = returnType.toClass();
        boolean isFinalJavaLangType =
                Modifier.isFinal(type.getModifiers()) && type.getPackageName().equals("java.lang");
        return isFinalJavaLangType
                || type.isEnum()
                || (type.isRecord() && !isAsyncType(returnType))
                || isSubtypeOf(returnType, "kotlin.Unit");
    }

    private static boolean isAsyncType(ResolvableType type) {
        return ASYNC_TYPE_NAMES.stream().anyMatch(className -> isSubtypeOf(type, className));
    }

    private static boolean isSubtypeOf(ResolvableType type, String className) {
        ClassLoader classLoader = BlockingMethodInvoker.class.getClassLoader();
        return ClassUtils.isPresent(className, classLoader)
                && ClassUtils.resolveClassName(className, classLoader).isAssignableFrom(type.toClass());
    }

    private static Object requireNonNullResult(@Nullable Object result, AnnotatedBeanMethod<?> listenerMethod) {
        if (result == null) {
            throw new IllegalStateException(
                    "The listener " + listenerMethod + " returned null, so its work cannot be awaited");
        }
        return result;
    }

    /** Ignores interrupts: cancelling a future would not stop its work, and would hide when that work ends. */
    private static void awaitCompletion(CompletableFuture<?> future) throws Exception {
        try {
            future.join();
        } catch (CompletionException e) {
            rethrowCause(e);
        }
    }

    private static void rethrowCause(Exception wrapper) throws Exception {
        ReflectionUtils.rethrowException(wrapper.getCause() == null ? wrapper : wrapper.getCause());
    }
}
