package io.delayqueue.internal.spring.client;

import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.beans.factory.support.BeanDefinitionRegistry;
import org.springframework.context.annotation.ImportBeanDefinitionRegistrar;
import org.springframework.core.type.AnnotationMetadata;

/** Restores Redisson's JCache provider. Unlike a bean, a registrar runs before later configurations' conditions. */
final class JCacheProviderRegistrar implements ImportBeanDefinitionRegistrar {

    @Override
    public void registerBeanDefinitions(AnnotationMetadata metadata, BeanDefinitionRegistry registry) {
        if (registry instanceof ConfigurableListableBeanFactory beanFactory) {
            JCacheProviderFilter.keepOnlyProvider(beanFactory);
        }
    }
}
