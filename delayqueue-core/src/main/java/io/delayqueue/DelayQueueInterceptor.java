package io.delayqueue;

import java.util.List;

/**
 * Propagates context, such as a tenant or MDC values, from the caller to the handler. Implementations must be
 * thread-safe.
 */
public interface DelayQueueInterceptor {

    /**
     * Called on the caller's thread for each scheduled message. Returns the message to store, usually with added
     * headers. If this method throws, the exception propagates to the caller and nothing is stored.
     */
    default DelayedMessage beforeSchedule(String queueCode, DelayedMessage message) {
        return message;
    }

    /**
     * Wraps each attempt and each {@code onDead} call, on the worker thread. It must call {@code handler.proceed()}
     * once. An exception from this method is treated as if the handler had thrown it.
     */
    default void aroundHandler(String queueCode, Delivery delivery, Invocation handler) throws Exception {
        handler.proceed();
    }

    /**
     * Wraps each call of a batch handler, under the rules of {@link #aroundHandler}. The default calls
     * {@code aroundHandler} with the first delivery. So unless every interceptor overrides this method, a batch has
     * only messages with equal headers, those that identify a trace aside. An override receives batches whose messages
     * may differ in context, such as their tenant.
     */
    default void aroundBatch(String queueCode, List<Delivery> deliveries, Invocation handler) throws Exception {
        aroundHandler(queueCode, deliveries.get(0), handler);
    }

    /** The rest of the chain: the remaining interceptors, and then the handler. */
    @FunctionalInterface
    interface Invocation {

        /** Invokes the rest of the chain, and propagates its exception. */
        void proceed() throws Exception;
    }
}
