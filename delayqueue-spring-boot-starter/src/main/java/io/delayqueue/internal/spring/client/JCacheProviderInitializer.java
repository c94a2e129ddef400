package io.delayqueue.internal.spring.client;

import java.util.Locale;
import java.util.Objects;
import java.util.stream.Stream;
import org.springframework.context.ApplicationContextInitializer;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.core.env.Environment;
import org.springframework.util.ClassUtils;

/**
 * Installs a {@link JCacheProviderFilter} before any condition or bean looks up a JCache provider. Redisson's jar
 * registers one, which would make Spring Boot select a different cache manager, and Hibernate fail to start.
 */
final class JCacheProviderInitializer implements ApplicationContextInitializer<ConfigurableApplicationContext> {

    @Override
    public void initialize(ConfigurableApplicationContext context) {
        ClassLoader classLoader =
                Objects.requireNonNullElse(context.getClassLoader(), getClass().getClassLoader());
        if (ClassUtils.isPresent("javax.cache.Caching", classLoader)
                && !isRedissonProviderConfigured(context, classLoader)) {
            JCacheProviderFilter.install(context.getBeanFactory(), classLoader);
            if (requiresProvider(context.getEnvironment())) {
                JCacheProviderFilter.keepOnlyProvider(context.getBeanFactory());
            }
        }
    }

    /** Returns whether the application configures JCache, which means Redisson's provider if it has no other. */
    private static boolean requiresProvider(Environment environment) {
        return environment.containsProperty("spring.cache.jcache.config")
                || Stream.of("spring.cache.type", "spring.jpa.properties.hibernate.cache.region.factory_class")
                        .map(propertyName -> environment.getProperty(propertyName, ""))
                        .anyMatch(value -> value.toLowerCase(Locale.ROOT).contains("jcache"));
    }

    private static boolean isRedissonProviderConfigured(
            ConfigurableApplicationContext context, ClassLoader classLoader) {
        return ClassUtils.isPresent("org.redisson.spring.starter.RedissonProperties", classLoader)
                || Stream.of("spring.cache.jcache.provider", "javax.cache.spi.CachingProvider")
                        .map(context.getEnvironment()::getProperty)
                        .anyMatch(JCacheProviderFilter.REDISSON_PROVIDER_CLASS_NAME::equals)
                || Stream.of("redisson-jcache.yaml", "redisson-jcache.json")
                        .anyMatch(fileName -> classLoader.getResource(fileName) != null);
    }
}
