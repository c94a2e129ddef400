package io.delayqueue.internal.spring.listener;

import io.delayqueue.internal.consumer.execution.HandlerDefinition;
import io.delayqueue.internal.consumer.execution.HandlerInvoker;
import io.delayqueue.spring.DelayQueueListener;
import java.lang.reflect.Type;
import java.util.List;

/** The endpoint of a method annotated with {@link DelayQueueListener}. */
record MethodHandlerEndpoint(
        AnnotatedBeanMethod<DelayQueueListener> listenerMethod, ListenerArgumentResolver argumentResolver)
        implements HandlerEndpoint {

    static List<MethodHandlerEndpoint> findAll(List<HandlerBean> beans) {
        return AnnotatedBeanMethod.findAll(beans, DelayQueueListener.class).stream()
                .map(listenerMethod ->
                        new MethodHandlerEndpoint(listenerMethod, ListenerArgumentResolver.ofListener(listenerMethod)))
                .toList();
    }

    @Override
    public Type getPayloadType() {
        return argumentResolver.payloadType();
    }

    @Override
    public HandlerDefinition createDefinition() {
        String queueCode = QueueCodeResolver.resolveQueueCode(
                listenerMethod.annotation().value(), listenerMethod.bean().beanFactory(), "listener " + listenerMethod);
        return new HandlerDefinition(
                queueCode, listenerMethod.toString(), getPayloadType(), argumentResolver.isBatchListener(), false);
    }

    @Override
    public HandlerInvoker createInvoker() {
        return new MethodHandlerInvoker(BlockingMethodInvoker.of(listenerMethod), argumentResolver);
    }
}
