package io.delayqueue.spring.feed;

import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.feed.Feeds;
import io.delayqueue.feed.RedisDelayQueueUtil;
import io.delayqueue.feed.RedissonMigration;
import io.delayqueue.internal.spring.client.RedissonClientRef;
import io.delayqueue.internal.spring.settings.FeedSettingsResolver;
import io.delayqueue.internal.spring.settings.SettingsResolver;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.spring.DelayQueueAutoConfiguration;
import io.delayqueue.spring.EngineCustomizer;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBooleanProperty;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Lazy;

/** Configures the feeds, {@link RedisDelayQueueUtil} and {@link RedissonMigration}, if the store is Redis. */
@AutoConfiguration(after = DelayQueueAutoConfiguration.class)
@ConditionalOnBooleanProperty(name = "delayqueue.enabled", matchIfMissing = true)
@ConditionalOnBean({RedisStore.class, RedissonClientRef.class})
public final class FeedAutoConfiguration {

    @Bean
    FeedSettingsResolver delayQueueFeedSettings(SettingsResolver settingsResolver, BeanFactory beanFactory) {
        return new FeedSettingsResolver(settingsResolver, beanFactory);
    }

    // Eager, since key names are mapped on the creating thread, which must not be a request's with a tenant.
    @Lazy(false)
    @Bean
    Feeds delayQueueFeeds(
            RedissonClientRef clientRef, SettingsResolver settingsResolver, FeedSettingsResolver feedSettingsResolver) {
        return new Feeds(
                clientRef.client(), settingsResolver.getRedisSettings(), feedSettingsResolver::resolveFeedSettings);
    }

    @Bean
    EngineCustomizer delayQueueFeedCustomizer(Feeds feeds) {
        return builder -> builder.feeds(feeds);
    }

    // Not named redisDelayQueueUtil, because many applications already define a bean of that name.
    @Bean
    @ConditionalOnMissingBean
    RedisDelayQueueUtil delayQueueRedissonUtility(Feeds feeds, DelayQueueEngine engine) {
        return new RedisDelayQueueUtil(feeds, engine::intake);
    }

    @Bean
    @ConditionalOnMissingBean
    RedissonMigration delayQueueRedissonMigration(Feeds feeds, DelayQueueEngine engine) {
        return new RedissonMigration(feeds, engine::intake);
    }
}
