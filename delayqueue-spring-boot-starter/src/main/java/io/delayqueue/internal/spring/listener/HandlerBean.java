package io.delayqueue.internal.spring.listener;

import io.delayqueue.DelayQueueSetupException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.aop.scope.ScopedProxyUtils;
import org.springframework.aop.support.AopUtils;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.beans.factory.support.ScopeNotActiveException;
import org.springframework.core.ResolvableType;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/**
 * A bean that implements a handler interface or has annotated handler methods.
 *
 * @param name the name by which the application refers to the bean, which is that of its scoped proxy if it has one
 * @param beanClass the class that declares the handlers, behind any proxies
 */
record HandlerBean(ConfigurableListableBeanFactory beanFactory, String name, Class<?> beanClass) {

    /** Returns the name of the bean behind the scoped proxy {@code name}, or {@code name} if it is no such proxy. */
    static String resolveTargetName(ConfigurableListableBeanFactory beanFactory, String name) {
        String targetName = ScopedProxyUtils.getTargetBeanName(name);
        return beanFactory.containsBeanDefinition(targetName) ? targetName : name;
    }

    /** Returns the target class of {@code instance}, or its proxy class if only that can declare handlers. */
    static Class<?> resolveBeanClass(Object instance) {
        // A ProxyFactoryBean or a TargetSource also has a target class, but does not delegate calls to it.
        Class<?> targetClass = ClassUtils.getUserClass(
                AopUtils.isAopProxy(instance) ? AopProxyUtils.ultimateTargetClass(instance) : instance.getClass());
        return HandlerDeclarations.isPresentOn(targetClass) ? targetClass : instance.getClass();
    }

    String getTargetName() {
        return resolveTargetName(beanFactory, name);
    }

    /** Instantiates the bean behind any scoped proxy. Returns empty if its scope is not active on this thread. */
    Optional<Object> findTarget() {
        try {
            return Optional.of(beanFactory.getBean(getTargetName()));
        } catch (ScopeNotActiveException e) {
            // An interceptor may activate the scope for each message.
            return Optional.empty();
        }
    }

    /**
     * Validates handler methods of any kind, and returns the supplier of the object to invoke them on. That object has
     * the bean's advice, and is or delegates to the current instance in the bean's scope.
     *
     * @throws DelayQueueSetupException if a method is asynchronous, or the bean's proxy cannot delegate it
     */
    Supplier<Object> bindMethods(List<Method> methods) {
        Object bean = beanFactory.getBean(name);
        String targetName = getTargetName();
        boolean hasScopedProxy = !targetName.equals(name);
        Object target = hasScopedProxy ? findTarget().orElse(bean) : bean;
        for (Method method : methods) {
            if (!BlockingMethodInvoker.isAwaitableCompletionStage(
                    ResolvableType.forMethodReturnType(method, beanClass))) {
                AsyncMethodValidator.rejectAsyncMethod(name, target, method);
            }
            selectInvocableMethod(method, target);
        }
        // A scoped proxy has only the methods of the bean's declared type. Where it has them it is preferred, because
        // the refresh scope's proxy defers the destruction of an instance until its calls return.
        boolean isBeanReusable = hasScopedProxy
                ? methods.stream()
                        .allMatch(method -> findInvocableMethod(method, bean).isPresent())
                : beanFactory.isSingleton(name) || beanFactory.isPrototype(name);
        return isBeanReusable ? () -> bean : () -> beanFactory.getBean(targetName);
    }

    /** Returns the method of {@code instance}, which may be a proxy, that leads to {@code method} of the target. */
    Method selectInvocableMethod(Method method, Object instance) {
        Method invocableMethod = findInvocableMethod(method, instance)
                .orElseThrow(
                        () -> new DelayQueueSetupException(
                                describeMethod(method) + " cannot be called through the bean's proxy.",
                                "Make the method public and not final. For a JDK proxy, declare it in one of the bean's interfaces."));
        ReflectionUtils.makeAccessible(invocableMethod);
        return invocableMethod;
    }

    /** Returns the description of {@code method} for error messages. */
    String describeMethod(Method method) {
        return "%s.%s() of the bean '%s'".formatted(beanClass.getSimpleName(), method.getName(), name);
    }

    private Optional<Method> findInvocableMethod(Method method, Object instance) {
        if (Modifier.isStatic(method.getModifiers())) {
            return Optional.of(method);
        }
        Method targetMethod = AopUtils.getMostSpecificMethod(method, beanClass);
        if (targetMethod.getDeclaringClass().isInstance(instance)) {
            return Optional.of(targetMethod).filter(candidate -> !bypassesProxy(candidate, instance));
        }
        // The parameter types in a generic interface are erased, so they may differ from those of the implementation.
        return Stream.of(ClassUtils.getAllInterfaces(instance))
                .flatMap(type -> Stream.of(type.getMethods()))
                .filter(candidate -> candidate.getName().equals(method.getName())
                        && AopUtils.getMostSpecificMethod(candidate, beanClass).equals(targetMethod))
                .findFirst()
                // A scope may replace the instance with one of another class.
                .or(() -> Optional.ofNullable(
                        ReflectionUtils.findMethod(instance.getClass(), method.getName(), method.getParameterTypes())))
                .filter(candidate -> !bypassesProxy(candidate, instance));
    }

    /** A method that a CGLIB proxy cannot override would run without advice, on the proxy's uninitialized fields. */
    private static boolean bypassesProxy(Method method, Object instance) {
        int modifiers = method.getModifiers();
        boolean isVisible = Modifier.isPublic(modifiers)
                || Modifier.isProtected(modifiers)
                || (!Modifier.isPrivate(modifiers)
                        && method.getDeclaringClass()
                                .getPackageName()
                                .equals(instance.getClass().getPackageName()));
        return AopUtils.isCglibProxy(instance)
                && method.getDeclaringClass() != instance.getClass()
                && (!isVisible || Modifier.isFinal(modifiers));
    }
}
