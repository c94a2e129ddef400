package io.delayqueue.internal.spring.client;

import org.redisson.api.RedissonClient;
import org.springframework.beans.factory.config.BeanFactoryPostProcessor;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.AutoConfigureOrder;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;
import org.springframework.core.Ordered;

/**
 * Keeps Redisson's JCache provider for an application that has no other and defines a Redisson client: it has that
 * provider without this starter too. Ordered first, so that it precedes the conditions that select a cache manager.
 */
@AutoConfiguration
@AutoConfigureOrder(Ordered.HIGHEST_PRECEDENCE)
@ConditionalOnClass(name = "javax.cache.Caching")
@ConditionalOnBean(RedissonClient.class)
@Import(JCacheProviderRegistrar.class)
public final class JCacheProviderAutoConfiguration {

    /** Repeats the registrar's call, because an AOT-processed application runs no registrar. */
    @Bean
    static BeanFactoryPostProcessor delayQueueJCacheProviderRestorer() {
        return JCacheProviderFilter::keepOnlyProvider;
    }
}
