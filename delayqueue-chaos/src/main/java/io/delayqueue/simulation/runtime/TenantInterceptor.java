package io.delayqueue.simulation.runtime;

import io.delayqueue.DelayQueueInterceptor;
import io.delayqueue.Delivery;
import org.jspecify.annotations.Nullable;

/** Copies the tenant header to a thread-local value. Like the documented recipe, it has no {@code aroundBatch}. */
final class TenantInterceptor implements DelayQueueInterceptor {

    static final String HEADER = "tenant";

    private static final ThreadLocal<String> CURRENT_TENANT = new ThreadLocal<>();

    static @Nullable String getCurrentTenant() {
        return CURRENT_TENANT.get();
    }

    @Override
    public void aroundHandler(String queueCode, Delivery delivery, Invocation handler) throws Exception {
        CURRENT_TENANT.set(delivery.headers().get(HEADER));
        try {
            handler.proceed();
        } finally {
            CURRENT_TENANT.remove();
        }
    }
}
