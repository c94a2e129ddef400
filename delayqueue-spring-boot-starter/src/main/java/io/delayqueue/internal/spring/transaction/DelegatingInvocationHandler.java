package io.delayqueue.internal.spring.transaction;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import lombok.AccessLevel;
import lombok.RequiredArgsConstructor;
import org.jspecify.annotations.Nullable;

/**
 * Base class for the proxies that observe the commit of a transactional resource. They are needed because Spring passes
 * a translated commit exception to no callback, and then reports a rollback even if only the commit's reply was lost.
 */
@RequiredArgsConstructor(access = AccessLevel.PACKAGE)
abstract class DelegatingInvocationHandler<T> implements InvocationHandler {

    final T target;

    /** Handles each call except {@code equals}. Passes those that it does not observe to {@link #invokeTarget}. */
    abstract @Nullable Object intercept(Method method, Object[] arguments) throws Throwable;

    /** {@link TransactionRuntimeHints} must list {@code interfaces}. */
    final Object createProxy(Class<?>... interfaces) {
        return Proxy.newProxyInstance(interfaces[0].getClassLoader(), interfaces, this);
    }

    @Override
    @SuppressWarnings("ReferenceEquality")
    public final @Nullable Object invoke(Object proxy, Method method, Object @Nullable [] arguments) throws Throwable {
        if (arguments == null) {
            return intercept(method, new Object[0]);
        }
        if (method.getName().equals("equals")) {
            return proxy == arguments[0] || target.equals(arguments[0]);
        }
        return intercept(method, arguments);
    }

    final @Nullable Object invokeTarget(Method method, Object[] arguments) throws Throwable {
        try {
            return method.invoke(target, arguments);
        } catch (InvocationTargetException e) {
            throw e.getTargetException();
        }
    }
}
