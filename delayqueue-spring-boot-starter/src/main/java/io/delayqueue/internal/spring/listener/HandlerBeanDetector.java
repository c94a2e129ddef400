package io.delayqueue.internal.spring.listener;

import io.delayqueue.DelayQueueSetupException;
import java.util.Collections;
import java.util.Comparator;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import java.util.stream.Stream;
import lombok.RequiredArgsConstructor;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.aop.scope.ScopedObject;
import org.springframework.aop.scope.ScopedProxyUtils;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.FactoryBean;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.util.ClassUtils;

/**
 * Detects the beans that declare handlers, by the class of each instance that Spring creates. At start-up it
 * instantiates the lazy and scoped beans that are predicted to declare one. After that, it fails the creation of a bean
 * that the prediction missed, because its handlers would never run.
 */
@RequiredArgsConstructor
public final class HandlerBeanDetector implements BeanPostProcessor {

    private final ConfigurableListableBeanFactory beanFactory;
    private final Map<String, HandlerBean> beansByName = new ConcurrentHashMap<>();
    /** The handler instances and their proxies that were created until the detection completed. */
    private final Map<Object, String> namesByInstance = Collections.synchronizedMap(new IdentityHashMap<>());

    private final Set<String> exposingBeanNames = ConcurrentHashMap.newKeySet();

    /** Null until the detection is complete. */
    private volatile @Nullable Set<String> startupDefinitionNames;

    /** Sees the instance before another post-processor replaces it with a proxy that hides its class. */
    @Override
    public Object postProcessBeforeInitialization(Object bean, String beanName) {
        return postProcessAfterInitialization(bean, beanName);
    }

    /** Also sees the product of a {@link FactoryBean}. */
    @Override
    public Object postProcessAfterInitialization(Object bean, String beanName) {
        if (!(bean instanceof ScopedObject) && isDefinedAtStartup(beanName)) {
            String name = ScopedProxyUtils.isScopedTarget(beanName)
                    ? ScopedProxyUtils.getOriginalBeanName(beanName)
                    : beanName;
            recordInstance(bean instanceof FactoryBean<?> ? BeanFactory.FACTORY_BEAN_PREFIX + name : name, bean);
        }
        return bean;
    }

    /**
     * Completes the detection, and returns the beans sorted by name.
     *
     * @param isDisabled tests whether none of a bean's handlers will run, so that it need not be instantiated
     */
    List<HandlerBean> detectBeans(Predicate<HandlerBean> isDisabled) {
        List<HandlerBean> predictedBeans = HandlerBeanPredictor.predictBeans(beanFactory);
        for (HandlerBean bean : predictedBeans) {
            if (!beansByName.containsKey(bean.name()) && !isDisabled.test(bean)) {
                bean.findTarget()
                        .ifPresentOrElse(
                                target -> recordInstance(bean.name(), target),
                                () -> beansByName.put(bean.name(), bean));
            }
        }
        predictedBeans.stream().filter(isDisabled).forEach(bean -> beansByName.putIfAbsent(bean.name(), bean));
        startupDefinitionNames = Set.of(beanFactory.getBeanDefinitionNames());
        return beansByName.values().stream()
                .sorted(Comparator.comparing(HandlerBean::name))
                .toList();
    }

    /**
     * Excludes inner beans and objects that are only autowired, such as test instances. Also excludes beans that the
     * application defines at run time, whose handlers it registers with the engine itself.
     */
    private boolean isDefinedAtStartup(String beanName) {
        Set<String> definitionNames = startupDefinitionNames;
        return definitionNames == null
                ? beanFactory.containsBeanDefinition(beanName)
                : definitionNames.contains(beanName);
    }

    /**
     * Returns whether the bean {@code name} only exposes another handler bean, as a {@code @Bean} method that returns
     * one of its parameters does. A proxy of another bean counts, unless the proxy's class declares the handlers too.
     */
    private boolean exposesOtherBean(String name, Object instance) {
        Stream<Object> instances = HandlerDeclarations.isPresentOn(instance.getClass())
                ? Stream.of(instance)
                : Stream.iterate(instance, Objects::nonNull, AopProxyUtils::getSingletonTarget);
        if (instances.anyMatch(
                candidate -> !namesByInstance.getOrDefault(candidate, name).equals(name))) {
            // Remembered by name, because a post-processor may then wrap the instance in another proxy.
            exposingBeanNames.add(name);
        }
        return exposingBeanNames.contains(name);
    }

    private void recordInstance(String name, Object instance) {
        Class<?> beanClass = HandlerBean.resolveBeanClass(instance);
        if (!HandlerDeclarations.isPresentOn(beanClass) || exposesOtherBean(name, instance)) {
            return;
        }
        if (startupDefinitionNames == null) {
            namesByInstance.put(instance, name);
            beansByName.putIfAbsent(name, new HandlerBean(beanFactory, name, beanClass));
            return;
        }
        HandlerBean detectedBean = beansByName.get(name);
        if (detectedBean == null
                || !HandlerDeclarations.findAll(detectedBean.beanClass())
                        .containsAll(HandlerDeclarations.findAll(beanClass))) {
            throw new DelayQueueSetupException(
                    "The bean '%s' (%s) declares a handler that would never run, because the bean's class was not known at start-up."
                            .formatted(name, beanClass.getName()),
                    "Declare %s as the bean's type, for example as the return type of its @Bean method, or make the bean a singleton that is not lazy."
                            .formatted(ClassUtils.getShortName(beanClass)));
        }
    }
}
