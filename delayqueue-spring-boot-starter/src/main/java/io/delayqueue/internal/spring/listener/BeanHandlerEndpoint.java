package io.delayqueue.internal.spring.listener;

import io.delayqueue.Batch;
import io.delayqueue.DelayQueueBatchHandler;
import io.delayqueue.DelayQueueHandler;
import io.delayqueue.DelayQueueSetupException;
import io.delayqueue.Delivery;
import io.delayqueue.internal.consumer.execution.HandlerDefinition;
import io.delayqueue.internal.consumer.execution.HandlerInvoker;
import java.lang.reflect.Type;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.springframework.beans.factory.FactoryBean;
import org.springframework.core.ResolvableType;

/** The endpoint of a bean that implements {@link DelayQueueHandler} or {@link DelayQueueBatchHandler}. */
record BeanHandlerEndpoint(HandlerBean bean, Class<?> handlerInterface) implements HandlerEndpoint {

    static List<BeanHandlerEndpoint> findAll(List<HandlerBean> beans) {
        return HandlerDeclarations.HANDLER_INTERFACES.stream()
                .flatMap(handlerInterface -> beans.stream()
                        .map(bean -> new BeanHandlerEndpoint(bean, handlerInterface))
                        .filter(endpoint -> endpoint.findImplementationClass().isPresent()))
                .toList();
    }

    /** Resolves the payload type from the bean definition, such as a {@code @Bean} return type, or the bean's class. */
    Optional<Type> findDeclaredPayloadType() {
        ResolvableType definitionType = bean.beanFactory().containsBeanDefinition(bean.getTargetName())
                ? bean.beanFactory()
                        .getMergedBeanDefinition(bean.getTargetName())
                        .getResolvableType()
                : ResolvableType.NONE;
        return Stream.of(
                        definitionType,
                        definitionType.as(FactoryBean.class).getGeneric(0),
                        ResolvableType.forClass(bean.beanClass()))
                .flatMap(type -> PayloadTypeResolver.resolveTypeArgument(type, handlerInterface).stream())
                .findFirst();
    }

    @Override
    public Type getPayloadType() {
        return findDeclaredPayloadType()
                // During bean creation, the bean's class is only a prediction.
                .or(() -> bean.findTarget()
                        .map(target -> ResolvableType.forClass(HandlerBean.resolveBeanClass(target)))
                        .flatMap(type -> PayloadTypeResolver.resolveTypeArgument(type, handlerInterface)))
                .orElseThrow(() -> new DelayQueueSetupException(
                        "The payload type of the handler bean '%s' (%s) cannot be resolved."
                                .formatted(bean.name(), bean.beanClass().getName()),
                        "Name the type, as in 'implements %s<Order>', or as the return type of its @Bean method. For any JSON, use Object or Map<String, Object>."
                                .formatted(handlerInterface.getSimpleName())));
    }

    @Override
    public HandlerDefinition createDefinition() {
        Object handler = bindHandler().get();
        Supplier<String> queueCodeSupplier = isBatchHandler()
                ? ((DelayQueueBatchHandler<?>) handler)::queueCode
                : ((DelayQueueHandler<?>) handler)::queueCode;
        String queueCode = QueueCodeResolver.validateQueueCode(queueCodeSupplier, "handler bean '" + bean.name() + "'");
        boolean overridesOnDead = HandlerDefinition.of(
                        queueCode, findImplementationClass().orElseThrow(), getPayloadType(), isBatchHandler())
                .hasDeadLetterCallback();
        return new HandlerDefinition(
                queueCode, "the bean '" + bean.name() + "'", getPayloadType(), isBatchHandler(), overridesOnDead);
    }

    @Override
    public HandlerInvoker createInvoker() {
        Supplier<Object> handlerSupplier = bindHandler();
        HandlerMethods handlerMethods =
                new HandlerMethods(bean.beanClass(), AsyncMethodValidator.getVoidMethods(handlerInterface));
        return new HandlerInvoker() {
            @Override
            public void execute(Batch<Object> messages) throws Exception {
                handlerMethods.runMarked(
                        () -> adaptHandler(handlerSupplier.get()).execute(messages));
            }

            @Override
            public void onDead(Object payload, Delivery delivery, String error) throws Exception {
                handlerMethods.runMarked(
                        () -> adaptHandler(handlerSupplier.get()).onDead(payload, delivery, error));
            }
        };
    }

    private Supplier<Object> bindHandler() {
        return bean.bindMethods(AsyncMethodValidator.getVoidMethods(handlerInterface));
    }

    private HandlerInvoker adaptHandler(Object handler) {
        return isBatchHandler()
                ? HandlerInvoker.of((DelayQueueBatchHandler<?>) handler)
                : HandlerInvoker.of((DelayQueueHandler<?>) handler);
    }

    private boolean isBatchHandler() {
        return handlerInterface == DelayQueueBatchHandler.class;
    }

    /** For a proxy that introduces the interface, only the proxy class has the methods. */
    private Optional<Class<?>> findImplementationClass() {
        return Stream.<Class<?>>concat(
                        Stream.of(bean.beanClass()),
                        Stream.ofNullable(bean.beanFactory().getType(bean.name(), false)))
                .filter(handlerInterface::isAssignableFrom)
                .findFirst();
    }
}
