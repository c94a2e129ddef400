package com.example.tenants.added;

import io.delayqueue.DelayQueueInterceptor;
import io.delayqueue.DelayedMessage;
import io.delayqueue.Delivery;
import org.slf4j.MDC;
import org.springframework.stereotype.Component;

/** The interceptor of docs/recipes.md. */
@Component
class TenantInterceptor implements DelayQueueInterceptor {

    @Override
    public DelayedMessage beforeSchedule(String queueCode, DelayedMessage message) {
        String tenant = MDC.get("tenant");
        return tenant == null ? message : message.header("tenant", tenant);
    }

    @Override
    public void aroundHandler(String queueCode, Delivery delivery, Invocation handler) throws Exception {
        try (var mdcScope = MDC.putCloseable("tenant", delivery.headers().get("tenant"))) {
            handler.proceed();
        }
    }
}
