package io.delayqueue.internal.producer;

import io.delayqueue.DelayQueueInterceptor;
import io.delayqueue.Delivery;
import io.delayqueue.internal.support.AttemptStatus;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Tracks the deliveries that the current thread is handling. {@code ifAbsent()} needs this: called from a message's own
 * handler, it treats that running message as absent.
 */
final class CurrentDeliveryInterceptor implements DelayQueueInterceptor {

    private static final ThreadLocal<@Nullable HandlerContext> CURRENT_CONTEXT = new ThreadLocal<>();

    private record HandlerContext(String queueCode, List<Delivery> deliveries) {}

    /** Returns whether the current thread handles the message stored under {@code id}, and its success frees that id. */
    boolean isHandling(String queueCode, String id) {
        HandlerContext context = CURRENT_CONTEXT.get();
        return context != null
                && context.queueCode().equals(queueCode)
                && context.deliveries().stream()
                        .anyMatch(delivery -> delivery.id().equals(id)
                                && delivery instanceof AttemptStatus status
                                && status.freesIdOnSuccess());
    }

    @Override
    public void aroundHandler(String queueCode, Delivery delivery, Invocation handler) throws Exception {
        aroundBatch(queueCode, List.of(delivery), handler);
    }

    @Override
    public void aroundBatch(String queueCode, List<Delivery> deliveries, Invocation handler) throws Exception {
        CURRENT_CONTEXT.set(new HandlerContext(queueCode, deliveries));
        try {
            handler.proceed();
        } finally {
            // Cheaper than remove(), and a null value retains no objects either.
            CURRENT_CONTEXT.set(null);
        }
    }
}
