package io.delayqueue.internal.spring.listener;

import io.delayqueue.DelayQueueInterceptor;
import io.delayqueue.DelayQueueSetupException;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.internal.consumer.execution.HandlerDefinition;
import io.delayqueue.internal.spring.settings.SettingsResolver;
import io.delayqueue.internal.spring.support.RecurringJob;
import io.delayqueue.spring.DelayQueueDeadListener;
import java.lang.reflect.Type;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import lombok.RequiredArgsConstructor;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;

/**
 * Finds the application's handler endpoints and registers them with the engine. This happens after all singletons are
 * instantiated, so that a handler bean can depend on {@code DelayQueueService}.
 */
@RequiredArgsConstructor
public final class HandlerRegistrar implements SmartInitializingSingleton {

    private final ConfigurableListableBeanFactory beanFactory;
    private final HandlerBeanDetector beanDetector;
    private final DelayQueueEngine engine;
    private final SettingsResolver settingsResolver;
    /** Null until {@link #afterSingletonsInstantiated} has registered the handlers. */
    private volatile @Nullable List<HandlerDefinition> registeredDefinitions;

    private volatile List<RecurringJob> recurringJobs = List.of();

    @Override
    public void afterSingletonsInstantiated() {
        List<HandlerBean> beans = beanDetector.detectBeans(RecurringHandlerEndpoint::hasOnlySuspendedMethods);
        Map<String, HandlerEndpoint> endpointsByQueueCode = new LinkedHashMap<>();
        findPayloadEndpoints(beans).forEach(endpoint -> addEndpoint(endpoint, endpointsByQueueCode));
        Map<String, RecurringHandlerEndpoint> jobEndpoints = addJobEndpoints(beans, endpointsByQueueCode);
        AnnotatedBeanMethod.findAll(beans, DelayQueueDeadListener.class)
                .forEach(listenerMethod -> addDeadLetterListener(listenerMethod, endpointsByQueueCode));
        beanFactory
                .getBeansOfType(DelayQueueInterceptor.class)
                .forEach((beanName, bean) ->
                        AsyncMethodValidator.rejectAsyncMethods(beanName, bean, DelayQueueInterceptor.class));
        settingsResolver.registerJobQueues(jobEndpoints.keySet());
        settingsResolver.registerHandledQueues(endpointsByQueueCode.keySet());
        List<RecurringJob> jobs = new ArrayList<>();
        endpointsByQueueCode.forEach((queueCode, endpoint) -> {
            RecurringHandlerEndpoint jobEndpoint = jobEndpoints.get(queueCode);
            EndpointToggle toggle = new EndpointToggle(engine, endpoint);
            toggle.setEnabled(jobEndpoint == null || !jobEndpoint.isSuspended());
            if (jobEndpoint != null) {
                jobs.add(jobEndpoint.createJob(toggle));
            }
        });
        registeredDefinitions = endpointsByQueueCode.values().stream()
                .map(HandlerEndpoint::createDefinition)
                .toList();
        recurringJobs = List.copyOf(jobs);
    }

    /** Returns the {@code @Recurring} methods, including suspended ones; empty until the handlers are registered. */
    public List<RecurringJob> getRecurringJobs() {
        return recurringJobs;
    }

    /**
     * Returns the codes of the queues whose handler has exactly {@code payloadType}. May be called during bean
     * creation, before the handlers are registered; {@code @Recurring} methods are then not considered.
     */
    List<String> findQueueCodesByPayloadType(Type payloadType) {
        List<HandlerDefinition> cachedDefinitions = registeredDefinitions;
        Stream<HandlerDefinition> definitions = cachedDefinitions != null
                ? cachedDefinitions.stream()
                : findPayloadEndpoints(HandlerBeanPredictor.predictBeans(beanFactory)).stream()
                        .filter(endpoint -> endpoint.getPayloadType().equals(payloadType))
                        .map(HandlerEndpoint::createDefinition);
        return definitions
                .filter(definition -> definition.payloadType().equals(payloadType))
                .map(HandlerDefinition::queueCode)
                .distinct()
                .toList();
    }

    /** Returns the endpoints that declare a payload type, which are all but the {@code @Recurring} methods. */
    private static List<HandlerEndpoint> findPayloadEndpoints(List<HandlerBean> beans) {
        List<HandlerEndpoint> endpoints = new ArrayList<>(BeanHandlerEndpoint.findAll(beans));
        endpoints.addAll(MethodHandlerEndpoint.findAll(beans));
        return endpoints;
    }

    /** Adds the {@code @Recurring} methods and returns them. A suspended one yields its queue to any other handler. */
    private static Map<String, RecurringHandlerEndpoint> addJobEndpoints(
            List<HandlerBean> beans, Map<String, HandlerEndpoint> endpointsByQueueCode) {
        List<RecurringHandlerEndpoint> candidates = new ArrayList<>(RecurringHandlerEndpoint.findAll(beans));
        candidates.sort(Comparator.comparing(RecurringHandlerEndpoint::isSuspended));
        Map<String, RecurringHandlerEndpoint> jobEndpoints = new LinkedHashMap<>();
        for (RecurringHandlerEndpoint endpoint : candidates) {
            if (!endpoint.isSuspended() || !endpointsByQueueCode.containsKey(endpoint.queueCode())) {
                addEndpoint(endpoint, endpointsByQueueCode);
                jobEndpoints.put(endpoint.queueCode(), endpoint);
            }
        }
        return jobEndpoints;
    }

    private static void addEndpoint(HandlerEndpoint endpoint, Map<String, HandlerEndpoint> endpointsByQueueCode) {
        HandlerDefinition definition = endpoint.createDefinition();
        HandlerEndpoint existingEndpoint = endpointsByQueueCode.put(definition.queueCode(), endpoint);
        if (existingEndpoint != null) {
            throw new DelayQueueSetupException(
                    "Queue '%s' has two handlers: %s and %s."
                            .formatted(
                                    definition.queueCode(),
                                    existingEndpoint.createDefinition().name(),
                                    definition.name()),
                    "Remove one of them, or give it another queue code. For several kinds of message in one queue, let"
                            + " one handler take a sealed interface.");
        }
    }

    private void addDeadLetterListener(
            AnnotatedBeanMethod<DelayQueueDeadListener> listenerMethod,
            Map<String, HandlerEndpoint> endpointsByQueueCode) {
        String queueCode = QueueCodeResolver.resolveQueueCode(
                listenerMethod.annotation().value(), beanFactory, "dead listener " + listenerMethod);
        HandlerEndpoint endpoint = endpointsByQueueCode.get(queueCode);
        if (endpoint == null) {
            throw new DelayQueueSetupException(
                    "The dead listener %s would never run, since queue '%s' has no handler in this application."
                            .formatted(listenerMethod, queueCode),
                    "Correct the queue code, or move the method to the application that handles the queue.");
        }
        endpointsByQueueCode.put(queueCode, new DeadLetterListenerEndpoint(listenerMethod, endpoint));
    }
}
