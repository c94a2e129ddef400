package io.delayqueue.internal.spring.listener;

import io.delayqueue.DelayQueueInterceptor;
import io.delayqueue.DelayedMessage;
import io.delayqueue.Delivery;
import io.delayqueue.internal.support.MethodOverrides;
import java.util.List;
import lombok.AccessLevel;
import lombok.RequiredArgsConstructor;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.aop.support.AopUtils;

/**
 * Delegates to a JDK proxy whose target overrides {@code aroundBatch}. The engine cannot see that target, and would
 * otherwise split batches by their headers.
 */
@RequiredArgsConstructor(access = AccessLevel.PRIVATE)
public final class BatchInterceptorAdapter implements DelayQueueInterceptor {

    private final DelayQueueInterceptor proxy;

    /** Returns an adapter if {@code bean} is such a proxy, and otherwise {@code bean}. */
    public static DelayQueueInterceptor adaptIfNeeded(DelayQueueInterceptor bean) {
        return AopUtils.isJdkDynamicProxy(bean)
                        && MethodOverrides.overridesMethod(
                                AopProxyUtils.ultimateTargetClass(bean), DelayQueueInterceptor.class, "aroundBatch")
                ? new BatchInterceptorAdapter(bean)
                : bean;
    }

    @Override
    public DelayedMessage beforeSchedule(String queueCode, DelayedMessage message) {
        return proxy.beforeSchedule(queueCode, message);
    }

    @Override
    public void aroundHandler(String queueCode, Delivery delivery, Invocation handler) throws Exception {
        proxy.aroundHandler(queueCode, delivery, handler);
    }

    @Override
    public void aroundBatch(String queueCode, List<Delivery> deliveries, Invocation handler) throws Exception {
        proxy.aroundBatch(queueCode, deliveries, handler);
    }
}
