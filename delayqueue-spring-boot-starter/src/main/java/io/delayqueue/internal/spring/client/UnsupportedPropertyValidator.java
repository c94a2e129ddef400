package io.delayqueue.internal.spring.client;

import io.delayqueue.DelayQueueSetupException;
import java.util.List;
import java.util.stream.Stream;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.util.ClassUtils;

/**
 * Rejects properties and beans that specify a Redis address but that the auto-configured client does not read. Ignoring
 * them would store the queues on an unintended server.
 */
final class UnsupportedPropertyValidator {

    private static final List<String> REDISSON_STARTER_PROPERTIES = List.of("redisson.config", "redisson.file");
    private static final List<String> BOOT_2_ADDRESS_PROPERTIES =
            List.of("host", "url", "sentinel.master", "cluster.nodes", "cluster.nodes[0]");
    private static final List<String> SPRING_DATA_TOPOLOGY_NAMES =
            List.of("Standalone", "Sentinel", "Cluster", "StaticMasterReplica");

    private UnsupportedPropertyValidator() {}

    static void validateProperties(
            Binder binder,
            ConfigurableListableBeanFactory beanFactory,
            RedisProperties properties,
            RedisConnectionSettings connectionSettings) {
        for (String propertyName : REDISSON_STARTER_PROPERTIES) {
            if (isPropertySet(binder, propertyName)) {
                throw new DelayQueueSetupException(
                        "spring.redis." + propertyName + " is read by Redisson's starter, which is not active.",
                        "Add the dependency org.redisson:redisson-spring-boot-starter, or use spring.data.redis.*.");
            }
        }
        boolean usesDefaultAddress = !properties.hasExplicitAddress()
                && connectionSettings
                        .nodes()
                        .equals(List.of(RedisConnectionSettings.formatAddress("localhost", properties.port())));
        for (String propertyName : BOOT_2_ADDRESS_PROPERTIES) {
            if (usesDefaultAddress && isPropertySet(binder, propertyName)) {
                throw new DelayQueueSetupException(
                        "spring.redis.%s is a Spring Boot 2 setting. It would be ignored, and queues stored on localhost:%d."
                                .formatted(propertyName, properties.port()),
                        "Rename it to spring.data.redis.%s, and likewise port, password and the others."
                                .formatted(propertyName));
            }
        }
        for (String topologyName : SPRING_DATA_TOPOLOGY_NAMES) {
            if (hasUserDefinedBean(beanFactory, "Redis" + topologyName + "Configuration")) {
                throw new DelayQueueSetupException(
                        "A Redis" + topologyName
                                + "Configuration bean specifies the Redis address, and delayqueue cannot use it.",
                        "Define a RedissonClient bean for the queues, or replace that bean by spring.data.redis.*.");
            }
        }
        if (usesDefaultAddress && hasUserDefinedBean(beanFactory, "RedisConnectionFactory")) {
            throw new DelayQueueSetupException(
                    "The application builds its own RedisConnectionFactory, and delayqueue cannot determine its address.",
                    "Set spring.data.redis.host or url for the queues, or define a RedissonClient bean.");
        }
    }

    /** Returns whether an application {@code @Bean} method produces the Spring Data Redis type {@code simpleName}. */
    private static boolean hasUserDefinedBean(ConfigurableListableBeanFactory beanFactory, String simpleName) {
        String className = "org.springframework.data.redis.connection." + simpleName;
        return ClassUtils.isPresent(className, null)
                && Stream.of(beanFactory.getBeanNamesForType(ClassUtils.resolveClassName(className, null)))
                        .filter(beanFactory::containsBeanDefinition)
                        .map(beanName -> beanFactory.getBeanDefinition(beanName).getFactoryBeanName())
                        .anyMatch(factoryBeanName ->
                                factoryBeanName != null && !factoryBeanName.startsWith("org.springframework."));
    }

    private static boolean isPropertySet(Binder binder, String propertyName) {
        return !binder.bind("spring.redis." + propertyName, String.class)
                .orElseGet(() -> "")
                .isBlank();
    }
}
