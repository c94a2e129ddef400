package io.delayqueue.internal.spring.client;

import java.util.Iterator;
import java.util.ServiceConfigurationError;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import javax.cache.CacheException;
import javax.cache.Caching;
import javax.cache.spi.CachingProvider;
import lombok.extern.slf4j.Slf4j;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.beans.factory.support.AbstractBeanFactory;

/**
 * Removes Redisson's provider from the registry of {@link Caching}. A look-up by class name still finds it.
 *
 * <p>The registry has one entry for each thread context class loader, and an embedded Tomcat has a class loader of its
 * own. Tomcat creates beans under that loader as it starts, so this post-processor sees it before any request does.
 */
@Slf4j
final class JCacheProviderFilter implements BeanPostProcessor {

    static final String REDISSON_PROVIDER_CLASS_NAME = "org.redisson.jcache.JCachingProvider";

    private final Set<ClassLoader> filteredClassLoaders = ConcurrentHashMap.newKeySet();
    private volatile boolean keepsOnlyProvider;

    static void install(ConfigurableListableBeanFactory beanFactory, ClassLoader classLoader) {
        JCacheProviderFilter filter = new JCacheProviderFilter();
        filter.filterOnce(classLoader);
        filter.filterOnce(Caching.getDefaultClassLoader());
        beanFactory.addBeanPostProcessor(filter);
    }

    /** Restores Redisson's provider, and keeps it from now on, wherever there is no other provider. */
    static void keepOnlyProvider(ConfigurableListableBeanFactory beanFactory) {
        for (BeanPostProcessor postProcessor : ((AbstractBeanFactory) beanFactory).getBeanPostProcessors()) {
            if (postProcessor instanceof JCacheProviderFilter filter) {
                filter.keepsOnlyProvider = true;
                filter.filteredClassLoaders.forEach(filter::filterProviders);
            }
        }
    }

    @Override
    public Object postProcessBeforeInitialization(Object bean, String beanName) {
        filterOnce(Caching.getDefaultClassLoader());
        return bean;
    }

    private void filterOnce(@Nullable ClassLoader classLoader) {
        if (classLoader != null && filteredClassLoaders.add(classLoader)) {
            filterProviders(classLoader);
        }
    }

    private void filterProviders(ClassLoader classLoader) {
        try {
            // The result is a live view of the registry.
            Iterable<CachingProvider> providers = Caching.getCachingProviders(classLoader);
            for (Iterator<CachingProvider> iterator = providers.iterator(); iterator.hasNext(); ) {
                if (iterator.next().getClass().getName().equals(REDISSON_PROVIDER_CLASS_NAME)) {
                    iterator.remove();
                }
            }
            if (keepsOnlyProvider && !providers.iterator().hasNext()) {
                Caching.getCachingProvider(REDISSON_PROVIDER_CLASS_NAME, classLoader);
            }
        } catch (CacheException | ServiceConfigurationError e) {
            // An application that uses JCache gets the same error from its own look-up; any other must still start.
            log.debug("Cannot load the JCache providers of {}", classLoader, e);
        }
    }
}
