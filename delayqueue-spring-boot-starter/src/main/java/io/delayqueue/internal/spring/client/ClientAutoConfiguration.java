package io.delayqueue.internal.spring.client;

import io.delayqueue.internal.redis.RedissonVersionValidator;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;
import org.redisson.spring.starter.RedissonAutoConfigurationCustomizer;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.AutoConfigureOrder;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Lazy;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.Order;
import org.springframework.core.env.Environment;

/**
 * Creates a Redisson client if the application defines none. Ordered last, so that the bean does not affect the
 * conditions of other auto-configurations.
 */
@AutoConfiguration
@AutoConfigureOrder(Ordered.LOWEST_PRECEDENCE)
public final class ClientAutoConfiguration {

    @Lazy
    @Bean(destroyMethod = "shutdown")
    @ConditionalOnMissingBean
    RedissonClient delayQueueRedisson(Environment environment, ConfigurableListableBeanFactory beanFactory) {
        // With delayqueue.enabled=false this is the first validation.
        RedissonVersionValidator.validateVersion(Redisson.class.getClassLoader());
        Config config = RedissonConfigFactory.from(Binder.get(environment), beanFactory);
        // With delayqueue.enabled=false the application must start without Redis, even if it injects this client.
        config.setLazyInitialization(!environment.getProperty("delayqueue.enabled", Boolean.class, true));
        RedissonClient client = Redisson.create(config);
        TopologyScanLogger.install(client);
        return client;
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(RedissonAutoConfigurationCustomizer.class)
    static final class RedissonStarterConfiguration {

        /** Ordered first, so that the application's customizers can override it. */
        @Bean
        @Order(Ordered.HIGHEST_PRECEDENCE)
        RedissonAutoConfigurationCustomizer delayQueueRedissonStarterCustomizer(
                Environment environment, BeanFactory beanFactory) {
            RedissonVersionValidator.validateVersion(Redisson.class.getClassLoader());
            return new RedissonStarterCustomizer(environment, beanFactory);
        }
    }
}
