package io.delayqueue.internal.spring.listener;

import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.autoproxy.AutoProxyUtils;
import org.springframework.aop.scope.ScopedProxyUtils;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.BeanFactoryUtils;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.beans.factory.support.RootBeanDefinition;
import org.springframework.util.ClassUtils;

/** Predicts which beans declare handlers, without instantiating any bean or {@code FactoryBean}. */
final class HandlerBeanPredictor {

    private final ConfigurableListableBeanFactory beanFactory;
    private final FactoryBytecodeScanner bytecodeScanner;

    private HandlerBeanPredictor(ConfigurableListableBeanFactory beanFactory) {
        this.beanFactory = beanFactory;
        this.bytecodeScanner = new FactoryBytecodeScanner(beanFactory.getBeanClassLoader());
    }

    /** Returns an element for each class that a bean may have and that declares handlers. */
    static List<HandlerBean> predictBeans(ConfigurableListableBeanFactory beanFactory) {
        HandlerBeanPredictor predictor = new HandlerBeanPredictor(beanFactory);
        return Stream.of(beanFactory.getBeanNamesForType(Object.class, true, false))
                .map(BeanFactoryUtils::transformedBeanName)
                .filter(name -> !ScopedProxyUtils.isScopedTarget(name))
                .flatMap(name -> beanFactory.isFactoryBean(name)
                        ? Stream.of(name, BeanFactory.FACTORY_BEAN_PREFIX + name)
                        : Stream.of(name))
                .flatMap(name -> predictor.predictClasses(HandlerBean.resolveTargetName(beanFactory, name)).stream()
                        .filter(HandlerDeclarations::isPresentOn)
                        .map(beanClass -> new HandlerBean(beanFactory, name, beanClass)))
                .toList();
    }

    private Set<Class<?>> predictClasses(String name) {
        boolean isFactoryBean = beanFactory.isFactoryBean(name);
        boolean isProduct = isFactoryBean && !BeanFactoryUtils.isFactoryDereference(name);
        Object singleton = !isProduct && beanFactory.containsSingleton(BeanFactoryUtils.transformedBeanName(name))
                ? beanFactory.getSingleton(BeanFactoryUtils.transformedBeanName(name))
                : null;
        if (singleton != null) {
            return Set.of(HandlerBean.resolveBeanClass(singleton));
        }
        // determineTargetClass would instantiate a FactoryBean.
        Class<?> type = isFactoryBean
                ? beanFactory.getType(name, false)
                : AutoProxyUtils.determineTargetClass(beanFactory, name);
        Class<?> declaredType = ClassUtils.getUserClass(Objects.requireNonNullElse(type, Object.class));
        Set<Class<?>> implementationClasses = bytecodeScanner.predictClasses(
                // The class of a JDK proxy is no supertype of its target's.
                Proxy.isProxyClass(declaredType) ? Object.class : declaredType,
                findFactoryMethod(name),
                isProduct ? beanFactory.getType(BeanFactory.FACTORY_BEAN_PREFIX + name, false) : null);
        return implementationClasses.stream().anyMatch(HandlerDeclarations::isPresentOn)
                ? implementationClasses
                : Set.of(declaredType);
    }

    private @Nullable Method findFactoryMethod(String name) {
        return beanFactory.containsBeanDefinition(name)
                        && beanFactory.getMergedBeanDefinition(name) instanceof RootBeanDefinition definition
                ? definition.getResolvedFactoryMethod()
                : null;
    }
}
