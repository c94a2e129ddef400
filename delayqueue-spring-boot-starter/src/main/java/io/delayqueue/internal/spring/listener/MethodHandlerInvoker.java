package io.delayqueue.internal.spring.listener;

import io.delayqueue.Batch;
import io.delayqueue.Delivery;
import io.delayqueue.internal.consumer.execution.HandlerInvoker;

/** Passes the engine's deliveries to a {@code @DelayQueueListener} or {@code @Recurring} method. */
record MethodHandlerInvoker(BlockingMethodInvoker methodInvoker, ListenerArgumentResolver argumentResolver)
        implements HandlerInvoker {

    @Override
    public void execute(Batch<Object> messages) throws Exception {
        Object payload = argumentResolver.isBatchListener()
                ? messages
                : messages.payloads().get(0);
        methodInvoker.invoke(argumentResolver.resolveArguments(payload, messages.delivery(0), ""));
    }

    /** Does nothing: {@link DeadLetterListenerEndpoint} adds the dead-letter callback of an annotated method. */
    @Override
    public void onDead(Object payload, Delivery delivery, String error) {}
}
