package io.delayqueue.internal.spring.client;

import io.delayqueue.DelayQueueSetupException;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.redisson.api.RedissonClient;
import org.springframework.beans.factory.BeanFactoryUtils;
import org.springframework.beans.factory.NoUniqueBeanDefinitionException;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.core.env.Environment;

/**
 * The Redisson client bean that the queues use.
 *
 * @param beanName the name of the bean
 * @param client the bean instance, which the engine never shuts down
 */
public record RedissonClientRef(String beanName, RedissonClient client) {

    /**
     * Selects the bean named {@code configuredBeanName} or, if that is null or blank, the unique or primary one.
     *
     * @throws DelayQueueSetupException if there is no such bean, or if no name is configured and the bean's server or
     *     database differs from an explicit {@code spring.data.redis.*}
     */
    public static RedissonClientRef from(
            ConfigurableListableBeanFactory beanFactory, @Nullable String configuredBeanName) {
        List<String> candidateBeanNames =
                List.of(BeanFactoryUtils.beanNamesForTypeIncludingAncestors(beanFactory, RedissonClient.class));
        if (candidateBeanNames.isEmpty()) {
            throw new DelayQueueSetupException(
                    "delayqueue needs a RedissonClient bean, and there is none.",
                    "Define one. To run without Redis, set delayqueue.enabled=false.");
        }
        String suggestedFix =
                "Set delayqueue.redisson-client to one of " + candidateBeanNames + ", or mark one @Primary.";
        if (configuredBeanName != null && !configuredBeanName.isBlank()) {
            String requestedBeanName = configuredBeanName.strip();
            if (!beanFactory.containsBean(requestedBeanName)
                    || !beanFactory.isTypeMatch(requestedBeanName, RedissonClient.class)) {
                throw new DelayQueueSetupException(
                        "There is no RedissonClient bean named '" + requestedBeanName + "'.", suggestedFix);
            }
            return new RedissonClientRef(
                    requestedBeanName, beanFactory.getBean(requestedBeanName, RedissonClient.class));
        }
        try {
            var uniqueBean = beanFactory.resolveNamedBean(RedissonClient.class);
            ClientLocationValidator.validateLocation(
                    Binder.get(beanFactory.getBean(
                            ConfigurableApplicationContext.ENVIRONMENT_BEAN_NAME, Environment.class)),
                    beanFactory,
                    uniqueBean.getBeanName(),
                    uniqueBean.getBeanInstance());
            return new RedissonClientRef(uniqueBean.getBeanName(), uniqueBean.getBeanInstance());
        } catch (NoUniqueBeanDefinitionException e) {
            throw new DelayQueueSetupException(
                    "There are several RedissonClient beans, and delayqueue needs one.", suggestedFix);
        }
    }
}
