package io.delayqueue.test;

import java.util.List;
import org.jspecify.annotations.Nullable;
import org.redisson.api.RedissonClient;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.BeanFactoryAware;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.autoconfigure.AutoConfigurationImportFilter;
import org.springframework.boot.autoconfigure.AutoConfigurationMetadata;

/**
 * Excludes the Redis auto-configurations from a context with {@link AutoConfigureDelayQueueTester}. Unlike setting
 * {@code spring.autoconfigure.exclude}, a filter does not override the user's own exclusions.
 */
final class NoRedisFilter implements AutoConfigurationImportFilter, BeanFactoryAware {
    private static final List<String> EXCLUDED_PACKAGES = List.of(
            "io.delayqueue.internal.spring.client.",
            "org.redisson.spring.starter.",
            "org.springframework.boot.data.redis.autoconfigure.",
            "org.springframework.boot.autoconfigure.data.redis.",
            "org.springframework.boot.actuate.autoconfigure.data.redis.");

    private boolean active;

    /** Makes the application's Redisson clients lazy, because a client connects as soon as it is created. */
    static void makeRedissonClientsLazy(ConfigurableListableBeanFactory beanFactory) {
        for (String beanName : beanFactory.getBeanNamesForType(RedissonClient.class, true, false)) {
            if (beanFactory.containsBeanDefinition(beanName)) {
                beanFactory.getBeanDefinition(beanName).setLazyInit(true);
            }
        }
    }

    @Override
    public void setBeanFactory(BeanFactory beanFactory) {
        active = beanFactory.containsBean(TesterCustomizer.BEAN_NAME)
                && !beanFactory
                        .getBean(TesterCustomizer.BEAN_NAME, TesterCustomizer.class)
                        .keepRedis();
    }

    @Override
    public boolean[] match(@Nullable String[] classNames, AutoConfigurationMetadata metadata) {
        boolean[] matches = new boolean[classNames.length];
        for (int i = 0; i < classNames.length; i++) {
            String className = classNames[i];
            matches[i] =
                    !active || className == null || EXCLUDED_PACKAGES.stream().noneMatch(className::startsWith);
        }
        return matches;
    }
}
