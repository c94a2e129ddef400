package io.delayqueue.spring;

import io.delayqueue.DelayQueueInterceptor;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayQueueStore;
import io.delayqueue.PayloadCodec;
import io.delayqueue.TypedQueue;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.engine.EngineBuilder;
import io.delayqueue.internal.spring.client.RedissonClientRef;
import io.delayqueue.internal.spring.listener.BatchInterceptorAdapter;
import io.delayqueue.internal.spring.listener.ConsumerLifecycle;
import io.delayqueue.internal.spring.listener.HandlerBeanDetector;
import io.delayqueue.internal.spring.listener.HandlerRegistrar;
import io.delayqueue.internal.spring.listener.HandlerTransactionPostProcessor;
import io.delayqueue.internal.spring.listener.ThreadLocalResetInterceptor;
import io.delayqueue.internal.spring.listener.TypedQueueFactoryBean;
import io.delayqueue.internal.spring.settings.DelayQueueProperties;
import io.delayqueue.internal.spring.settings.PayloadCodecFactory;
import io.delayqueue.internal.spring.settings.SettingsResolver;
import io.delayqueue.internal.spring.transaction.DefaultReactiveDelayQueueService;
import io.delayqueue.internal.spring.transaction.ReactiveCallRouter;
import io.delayqueue.redis.RedisStore;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBooleanProperty;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Lazy;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.task.VirtualThreadTaskExecutor;

/** Configures the engine, its service and its consumers. */
@AutoConfiguration
@ConditionalOnBooleanProperty(name = "delayqueue.enabled", matchIfMissing = true)
@EnableConfigurationProperties(DelayQueueProperties.class)
public final class DelayQueueAutoConfiguration {

    @Bean
    SettingsResolver delayQueueSettings(DelayQueueProperties properties, ConfigurableEnvironment environment) {
        return new SettingsResolver(properties, environment);
    }

    @Bean
    @ConditionalOnMissingBean
    PayloadCodec delayQueuePayloadCodec(ConfigurableListableBeanFactory beanFactory) {
        return PayloadCodecFactory.from(beanFactory);
    }

    @Bean
    DelayQueueEngine delayQueueEngine(
            SettingsResolver settingsResolver,
            DelayQueueStore store,
            PayloadCodec codec,
            ObjectProvider<DelayQueueInterceptor> interceptors,
            ObjectProvider<EngineCustomizer> customizers,
            ApplicationContext context) {
        EngineBuilder builder = DelayQueueEngine.builder(store)
                .settings(settingsResolver::resolveQueueSettings)
                .codec(codec)
                .interceptor(new ThreadLocalResetInterceptor(context))
                .listener(context::publishEvent);
        if (Runtime.version().feature() >= 21
                && context.getEnvironment().getProperty("spring.threads.virtual.enabled", Boolean.class, false)) {
            builder.workerThreads(new VirtualThreadTaskExecutor().getVirtualThreadFactory());
        }
        customizers.orderedStream().forEach(customizer -> customizer.customize(builder));
        interceptors.orderedStream().map(BatchInterceptorAdapter::adaptIfNeeded).forEach(builder::interceptor);
        return builder.build();
    }

    @Bean
    @ConditionalOnMissingBean
    DelayQueueService delayQueueService(DelayQueueEngine engine) {
        return engine.service();
    }

    @Bean
    static HandlerBeanDetector delayQueueHandlerBeanDetector(ConfigurableListableBeanFactory beanFactory) {
        return new HandlerBeanDetector(beanFactory);
    }

    @Bean
    HandlerRegistrar delayQueueHandlerRegistrar(
            ConfigurableListableBeanFactory beanFactory,
            HandlerBeanDetector beanDetector,
            DelayQueueEngine engine,
            SettingsResolver settingsResolver) {
        return new HandlerRegistrar(beanFactory, beanDetector, engine, settingsResolver);
    }

    @Bean(TypedQueueFactoryBean.BEAN_NAME)
    static TypedQueueFactoryBean<TypedQueue<?>> delayQueueTypedQueue(ConfigurableListableBeanFactory beanFactory) {
        return new TypedQueueFactoryBean<>(beanFactory);
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = "reactor.core.publisher.Mono")
    static final class ReactiveServiceConfiguration {

        @Bean
        @ConditionalOnMissingBean
        ReactiveDelayQueueService reactiveDelayQueueService(
                DelayQueueEngine engine, ObjectProvider<ReactiveCallRouter> router) {
            return new DefaultReactiveDelayQueueService(engine.service(), router.getIfAvailable());
        }
    }

    /** Applies regardless of {@code delayqueue.transactions.enabled}, which concerns only calls to the service. */
    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = "org.springframework.transaction.TransactionExecutionListener")
    static final class HandlerTransactionConfiguration {

        @Bean
        static HandlerTransactionPostProcessor delayQueueHandlerTransactionPostProcessor(
                ConfigurableListableBeanFactory beanFactory) {
            return new HandlerTransactionPostProcessor(beanFactory);
        }
    }

    /** Backs off if another store is defined, such as the test kit's, which also controls when handlers run. */
    @Configuration(proxyBeanMethods = false)
    @ConditionalOnMissingBean(DelayQueueStore.class)
    static final class RedisStoreConfiguration {

        @Bean
        RedissonClientRef delayQueueClient(
                ConfigurableListableBeanFactory beanFactory, SettingsResolver settingsResolver) {
            RedissonClientRef clientRef = RedissonClientRef.from(
                    beanFactory, settingsResolver.getProperties().getRedissonClient());
            // Makes Spring destroy the client bean after the engine.
            beanFactory.registerDependentBean(clientRef.beanName(), "delayQueueClient");
            return clientRef;
        }

        // Eager, since key names are mapped on the creating thread, which must not be a request's with a tenant.
        @Lazy(false)
        @Bean(destroyMethod = "")
        RedisStore delayQueueStore(RedissonClientRef clientRef, SettingsResolver settingsResolver) {
            return new RedisStore(clientRef.client(), settingsResolver.getRedisSettings());
        }

        @Bean
        @ConditionalOnBooleanProperty(name = "delayqueue.consumers-enabled", matchIfMissing = true)
        ConsumerLifecycle delayQueueLifecycle(ConfigurableApplicationContext context, DelayQueueEngine engine) {
            return ConsumerLifecycle.of(context, engine);
        }
    }
}
