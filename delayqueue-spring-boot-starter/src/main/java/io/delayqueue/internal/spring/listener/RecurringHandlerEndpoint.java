package io.delayqueue.internal.spring.listener;

import io.delayqueue.DelayQueueSetupException;
import io.delayqueue.Delivery;
import io.delayqueue.internal.consumer.execution.HandlerDefinition;
import io.delayqueue.internal.consumer.execution.HandlerInvoker;
import io.delayqueue.internal.spring.support.RecurringJob;
import io.delayqueue.spring.Recurring;
import java.lang.reflect.Method;
import java.lang.reflect.Type;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.springframework.beans.factory.config.EmbeddedValueResolver;

/**
 * The endpoint of a method annotated with {@link Recurring}. The method handles a dedicated queue and takes no payload.
 *
 * @param rule the rule at start-up; empty if the method is suspended with {@link Recurring#OFF}
 */
record RecurringHandlerEndpoint(
        AnnotatedBeanMethod<Recurring> beanMethod,
        String queueCode,
        boolean hasExplicitName,
        Optional<RecurringJob.Rule> rule)
        implements HandlerEndpoint {

    /**
     * Returns an endpoint for each annotated method.
     *
     * @throws DelayQueueSetupException if a method's parameters or an annotation attribute is invalid
     */
    static List<RecurringHandlerEndpoint> findAll(List<HandlerBean> beans) {
        return AnnotatedBeanMethod.findAll(beans, Recurring.class).stream()
                .map(RecurringHandlerEndpoint::of)
                .toList();
    }

    /** Returns whether {@code bean} declares only {@link Recurring} methods, all of which are suspended. */
    static boolean hasOnlySuspendedMethods(HandlerBean bean) {
        return HandlerDeclarations.findAll(bean.beanClass()).stream().allMatch(Recurring.class::isInstance)
                && findAll(List.of(bean)).stream().allMatch(RecurringHandlerEndpoint::isSuspended);
    }

    private static RecurringHandlerEndpoint of(AnnotatedBeanMethod<Recurring> beanMethod) {
        return parseAttributes(beanMethod, attributes -> {
            validateParameters(beanMethod.method());
            Optional<String> explicitName = attributes.parseName();
            String queueCode = explicitName.orElseGet(() -> RecurringAttributes.createDefaultName(
                    beanMethod.bean().name(), beanMethod.method().getName()));
            return new RecurringHandlerEndpoint(
                    beanMethod, queueCode, explicitName.isPresent(), attributes.parseRule());
        });
    }

    private static <T> T parseAttributes(
            AnnotatedBeanMethod<Recurring> beanMethod, Function<RecurringAttributes, T> parser) {
        try {
            return parser.apply(new RecurringAttributes(
                    beanMethod.annotation(),
                    new EmbeddedValueResolver(beanMethod.bean().beanFactory())));
        } catch (IllegalArgumentException | IllegalStateException e) {
            throw new DelayQueueSetupException(
                    "@Recurring on %s is not valid: %s.".formatted(beanMethod, e.getMessage()),
                    "Correct it, for example: @Recurring(cron = \"0 30 2 * * *\", zone = \"Europe/Berlin\") void"
                            + " nightlyReport(). To suspend a job, set its cron, every or fixedDelay to \"-\".");
        }
    }

    private static void validateParameters(Method method) {
        List<Class<?>> parameterTypes = List.of(method.getParameterTypes())
                .subList(0, method.getParameterCount() - (BlockingMethodInvoker.isSuspendFunction(method) ? 1 : 0));
        if (!parameterTypes.isEmpty() && !parameterTypes.equals(List.of(Delivery.class))) {
            throw new IllegalArgumentException(
                    "the method must take no parameter or one Delivery, but takes " + parameterTypes);
        }
    }

    boolean isSuspended() {
        return rule.isEmpty();
    }

    RecurringJob createJob(RecurringJob.HandlerToggle handlerToggle) {
        return new RecurringJob(
                queueCode,
                hasExplicitName,
                beanMethod.bean().beanClass(),
                rule,
                () -> parseAttributes(beanMethod, RecurringAttributes::parseRule),
                handlerToggle);
    }

    @Override
    public Type getPayloadType() {
        return Object.class;
    }

    @Override
    public HandlerDefinition createDefinition() {
        return new HandlerDefinition(queueCode, beanMethod.toString(), getPayloadType(), false, false);
    }

    @Override
    public HandlerInvoker createInvoker() {
        return new MethodHandlerInvoker(
                BlockingMethodInvoker.of(beanMethod), ListenerArgumentResolver.ofListener(beanMethod));
    }
}
