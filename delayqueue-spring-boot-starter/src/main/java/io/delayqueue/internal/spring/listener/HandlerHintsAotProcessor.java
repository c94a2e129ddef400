package io.delayqueue.internal.spring.listener;

import io.delayqueue.TypedQueue;
import io.delayqueue.internal.json.SealedType;
import io.delayqueue.spring.DelayQueueDeadListener;
import io.delayqueue.spring.Recurring;
import java.lang.reflect.Type;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.aot.hint.BindingReflectionHintsRegistrar;
import org.springframework.aot.hint.ExecutableMode;
import org.springframework.aot.hint.MemberCategory;
import org.springframework.aot.hint.ReflectionHints;
import org.springframework.beans.factory.aot.BeanFactoryInitializationAotContribution;
import org.springframework.beans.factory.aot.BeanFactoryInitializationAotProcessor;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.core.ResolvableType;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/** Registers AOT reflection hints for listener methods, and for the payload types of handlers and typed queues. */
final class HandlerHintsAotProcessor implements BeanFactoryInitializationAotProcessor {

    @Override
    public @Nullable BeanFactoryInitializationAotContribution processAheadOfTime(
            ConfigurableListableBeanFactory beanFactory) {
        if (beanFactory.getBeanNamesForType(HandlerRegistrar.class, true, false).length == 0) {
            return null;
        }
        return (generationContext, initializationCode) ->
                registerReflectionHints(generationContext.getRuntimeHints().reflection(), beanFactory);
    }

    private static void registerReflectionHints(ReflectionHints hints, ConfigurableListableBeanFactory beanFactory) {
        hints.registerType(
                TypedQueueFactoryBean.InjectionPointHolder.class, MemberCategory.INVOKE_DECLARED_CONSTRUCTORS);
        List<HandlerBean> beans = HandlerBeanPredictor.predictBeans(beanFactory);
        Set<Type> payloadTypes = new HashSet<>();
        for (MethodHandlerEndpoint endpoint : MethodHandlerEndpoint.findAll(beans)) {
            hints.registerMethod(endpoint.listenerMethod().method(), ExecutableMode.INVOKE);
            payloadTypes.add(endpoint.getPayloadType());
        }
        Stream.of(DelayQueueDeadListener.class, Recurring.class)
                .flatMap(annotationType -> AnnotatedBeanMethod.findAll(beans, annotationType).stream())
                .forEach(listenerMethod -> hints.registerMethod(listenerMethod.method(), ExecutableMode.INVOKE));
        for (BeanHandlerEndpoint endpoint : BeanHandlerEndpoint.findAll(beans)) {
            hints.registerType(endpoint.handlerInterface(), MemberCategory.INVOKE_PUBLIC_METHODS);
            endpoint.findDeclaredPayloadType().ifPresent(payloadTypes::add);
        }
        for (String beanName : beanFactory.getBeanDefinitionNames()) {
            Class<?> type = beanFactory.getType(beanName, false);
            if (type != null && !type.getName().startsWith("org.springframework.")) {
                ReflectionUtils.doWithFields(
                        type,
                        field -> PayloadTypeResolver.resolveTypeArgument(
                                        ResolvableType.forField(field, type), TypedQueue.class)
                                .ifPresent(payloadTypes::add),
                        field -> field.getType() == TypedQueue.class);
            }
        }
        addPermittedSubclasses(payloadTypes, beanFactory.getBeanClassLoader());
        new BindingReflectionHintsRegistrar().registerReflectionHints(hints, payloadTypes.toArray(Type[]::new));
    }

    /** Adds permitted subclasses recursively, because Spring's registrar follows only properties and type arguments. */
    private static void addPermittedSubclasses(Set<Type> payloadTypes, @Nullable ClassLoader classLoader) {
        ReflectionHints reachableTypeHints = new ReflectionHints();
        new BindingReflectionHintsRegistrar()
                .registerReflectionHints(reachableTypeHints, payloadTypes.toArray(Type[]::new));
        List<Class<?>> permittedSubclasses = reachableTypeHints
                .typeHints()
                .map(hint -> hint.getType().getName())
                .filter(className -> ClassUtils.isPresent(className, classLoader))
                .<Class<?>>map(className -> ClassUtils.resolveClassName(className, classLoader))
                .filter(SealedType::isSealed)
                .flatMap(type -> Stream.of(type.getPermittedSubclasses()))
                .toList();
        if (payloadTypes.addAll(permittedSubclasses)) {
            addPermittedSubclasses(payloadTypes, classLoader);
        }
    }
}
