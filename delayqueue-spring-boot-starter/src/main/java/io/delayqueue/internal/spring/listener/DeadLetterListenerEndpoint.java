package io.delayqueue.internal.spring.listener;

import io.delayqueue.Batch;
import io.delayqueue.DelayQueueSetupException;
import io.delayqueue.Delivery;
import io.delayqueue.internal.consumer.execution.HandlerDefinition;
import io.delayqueue.internal.consumer.execution.HandlerInvoker;
import io.delayqueue.spring.DelayQueueDeadListener;
import java.lang.reflect.Type;
import org.springframework.core.ResolvableType;

/** Decorates a handler endpoint with a {@link DelayQueueDeadListener} method as its dead-letter callback. */
record DeadLetterListenerEndpoint(AnnotatedBeanMethod<DelayQueueDeadListener> listenerMethod, HandlerEndpoint delegate)
        implements HandlerEndpoint {

    @Override
    public Type getPayloadType() {
        return delegate.getPayloadType();
    }

    @Override
    public HandlerDefinition createDefinition() {
        HandlerDefinition delegateDefinition = delegate.createDefinition();
        if (delegateDefinition.hasDeadLetterCallback()) {
            throw new DelayQueueSetupException(
                    "Queue '%s' has the dead listener %s, and also %s."
                            .formatted(
                                    delegateDefinition.queueCode(),
                                    listenerMethod,
                                    delegate instanceof DeadLetterListenerEndpoint otherDeadLetterListener
                                            ? otherDeadLetterListener.listenerMethod()
                                            : "an onDead method in " + delegateDefinition.name()),
                    "Keep one of them.");
        }
        Type listenerPayloadType =
                ListenerArgumentResolver.ofDeadListener(listenerMethod).payloadType();
        if (!ResolvableType.forType(listenerPayloadType).isAssignableFrom(ResolvableType.forType(getPayloadType()))) {
            throw new DelayQueueSetupException(
                    "The dead listener %s takes %s, but the handler of queue '%s' takes %s."
                            .formatted(
                                    listenerMethod,
                                    listenerPayloadType.getTypeName(),
                                    delegateDefinition.queueCode(),
                                    getPayloadType().getTypeName()),
                    "Give both the same payload type. The payload is the first parameter.");
        }
        return new HandlerDefinition(
                delegateDefinition.queueCode(),
                delegateDefinition.name(),
                delegateDefinition.payloadType(),
                delegateDefinition.batchHandler(),
                true);
    }

    @Override
    public HandlerInvoker createInvoker() {
        HandlerInvoker delegateInvoker = delegate.createInvoker();
        ListenerArgumentResolver argumentResolver = ListenerArgumentResolver.ofDeadListener(listenerMethod);
        BlockingMethodInvoker methodInvoker = BlockingMethodInvoker.of(listenerMethod);
        return new HandlerInvoker() {
            @Override
            public void execute(Batch<Object> messages) throws Exception {
                delegateInvoker.execute(messages);
            }

            @Override
            public void onDead(Object payload, Delivery delivery, String error) throws Exception {
                methodInvoker.invoke(argumentResolver.resolveArguments(payload, delivery, error));
            }
        };
    }
}
