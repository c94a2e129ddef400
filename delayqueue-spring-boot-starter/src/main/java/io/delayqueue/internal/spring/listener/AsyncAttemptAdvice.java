package io.delayqueue.internal.spring.listener;

import io.delayqueue.Delivery;
import java.util.concurrent.atomic.AtomicReference;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.Advisor;
import org.springframework.aop.Pointcut;
import org.springframework.aop.PointcutAdvisor;
import org.springframework.aop.ProxyMethodInvocation;
import org.springframework.aop.framework.Advised;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.aop.interceptor.AsyncExecutionInterceptor;
import org.springframework.aop.support.DefaultPointcutAdvisor;
import org.springframework.util.ReflectionUtils;

/**
 * Extends {@link AttemptTransactions} to the executor thread of an {@code @Async} handler, where its transaction runs.
 * The attempt is passed as an attribute of the invocation, so that calls by application code are unaffected.
 */
final class AsyncAttemptAdvice {

    private static final String ATTRIBUTE_NAME = AsyncAttemptAdvice.class.getName();

    private record HandlerCall(Delivery delivery, HandlerMethods methods) {}

    private AsyncAttemptAdvice() {}

    /** Adds one interceptor before the proxy's async advice and one after it, if it has such advice. */
    static void addTo(Advised proxy) {
        Advisor[] advisors = proxy.getAdvisors();
        for (int index = advisors.length - 1; index >= 0 && !proxy.isFrozen(); index--) {
            if (advisors[index] instanceof PointcutAdvisor advisor
                    && advisor.getAdvice() instanceof AsyncExecutionInterceptor) {
                Pointcut pointcut = advisor.getPointcut();
                MethodInterceptor resumeInterceptor = AsyncAttemptAdvice::resumeAttempt;
                MethodInterceptor captureInterceptor = AsyncAttemptAdvice::captureAttempt;
                proxy.addAdvisor(index + 1, new DefaultPointcutAdvisor(pointcut, resumeInterceptor));
                proxy.addAdvisor(index, new DefaultPointcutAdvisor(pointcut, captureInterceptor));
            }
        }
    }

    private static @Nullable Object captureAttempt(MethodInvocation invocation) throws Throwable {
        AttemptTransactions transactions = AttemptTransactions.getCurrent();
        HandlerMethods methods = HandlerMethods.getCurrent();
        Object target = invocation.getThis();
        if (transactions != null
                && methods != null
                && target != null
                && methods.contains(invocation.getMethod(), AopProxyUtils.ultimateTargetClass(target))
                && invocation instanceof ProxyMethodInvocation proxyInvocation) {
            proxyInvocation.setUserAttribute(ATTRIBUTE_NAME, new HandlerCall(transactions.getDelivery(), methods));
        }
        return invocation.proceed();
    }

    private static @Nullable Object resumeAttempt(MethodInvocation invocation) throws Throwable {
        // An executor may run the task on the worker thread, whose attempt is already tracked.
        if (AttemptTransactions.getCurrent() == null
                && invocation instanceof ProxyMethodInvocation proxyInvocation
                && proxyInvocation.getUserAttribute(ATTRIBUTE_NAME) instanceof HandlerCall call) {
            AtomicReference<@Nullable Object> result = new AtomicReference<>();
            AttemptTransactions.runAttempt(
                    call.delivery(), () -> result.set(call.methods().callMarked(() -> proceed(invocation))));
            return result.get();
        }
        return invocation.proceed();
    }

    private static @Nullable Object proceed(MethodInvocation invocation) throws Exception {
        try {
            return invocation.proceed();
        } catch (Throwable error) {
            ReflectionUtils.rethrowException(error);
            return null;
        }
    }
}
