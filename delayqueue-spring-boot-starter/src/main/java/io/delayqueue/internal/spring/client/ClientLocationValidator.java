package io.delayqueue.internal.spring.client;

import io.delayqueue.DelayQueueSetupException;
import java.util.Collection;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import lombok.extern.slf4j.Slf4j;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.api.redisnode.RedisNode;
import org.redisson.api.redisnode.RedisNodes;
import org.redisson.client.RedisException;
import org.redisson.config.Config;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.beans.factory.support.RootBeanDefinition;
import org.springframework.boot.context.properties.bind.Binder;

/**
 * Rejects an implicitly selected client bean whose server or database differs from an explicit {@code
 * spring.data.redis.*}. Otherwise a bean that is added for another purpose, such as locks, would move the queues and
 * leave their waiting messages undelivered.
 */
@Slf4j
final class ClientLocationValidator {

    private static final Pattern AUTO_CONFIGURATION_PATTERN =
            Pattern.compile("(io\\.delayqueue|org\\.redisson)\\..*AutoConfiguration\\w*");

    private ClientLocationValidator() {}

    static void validateLocation(
            Binder binder, ConfigurableListableBeanFactory beanFactory, String beanName, RedissonClient client) {
        if (isAutoConfigured(beanFactory, beanName)) {
            return;
        }
        boolean hasExplicitServer;
        Config expectedConfig;
        RedisLocation expected;
        try {
            hasExplicitServer = isPropertySet(binder, "port")
                    || binder.bindOrCreate(RedisProperties.PREFIX, RedisProperties.class)
                            .hasExplicitAddress();
            if (!hasExplicitServer && !isPropertySet(binder, "database")) {
                return;
            }
            expectedConfig = RedissonConfigFactory.from(binder, beanFactory);
            expected = RedisLocation.from(expectedConfig);
        } catch (RuntimeException e) {
            // The default client rejects these properties, so it cannot have stored any message.
            log.debug("Cannot derive a server from {}", RedisProperties.PREFIX, e);
            return;
        }
        RedisLocation actual = RedisLocation.from(client.getConfig());
        if (actual.database() != expected.database()
                || (hasExplicitServer
                        && !actual.sharesAddressWith(expected)
                        && !sharesMaster(client, expectedConfig))) {
            throw new DelayQueueSetupException(
                    "The RedissonClient bean '%s' uses %s, but %s specifies %s. Messages that wait in one are not delivered from the other."
                            .formatted(beanName, actual, RedisProperties.PREFIX, expected),
                    "Set delayqueue.redisson-client=%s to store the queues with that client. To store them in %s, define a RedissonClient bean for it, and set delayqueue.redisson-client to that bean's name."
                            .formatted(beanName, expected));
        }
    }

    /** Returns whether this starter or Redisson's has created the bean, from the application's properties. */
    private static boolean isAutoConfigured(ConfigurableListableBeanFactory beanFactory, String beanName) {
        return beanFactory.containsBeanDefinition(beanName)
                && beanFactory.getMergedBeanDefinition(beanName) instanceof RootBeanDefinition definition
                && definition.getResolvedFactoryMethod() != null
                && AUTO_CONFIGURATION_PATTERN
                        .matcher(definition
                                .getResolvedFactoryMethod()
                                .getDeclaringClass()
                                .getName())
                        .matches();
    }

    private static boolean isPropertySet(Binder binder, String propertyName) {
        return binder.bind(RedisProperties.PREFIX + "." + propertyName, Integer.class)
                .isBound();
    }

    /** Asks the servers, because a proxy, another seed node or another sentinel can lead to the same master. */
    private static boolean sharesMaster(RedissonClient client, Config expectedConfig) {
        Set<Object> actualMasterIds = getMasterIds(client);
        try {
            RedissonClient probeClient = Redisson.create(expectedConfig);
            try {
                return !Collections.disjoint(actualMasterIds, getMasterIds(probeClient));
            } finally {
                probeClient.shutdown(0, 5, TimeUnit.SECONDS);
            }
        } catch (RedisException e) {
            log.debug("Cannot connect to the server of {}", RedisProperties.PREFIX, e);
            return false;
        }
    }

    /** Returns each master's socket address and, if the server permits {@code INFO}, its {@code run_id}. */
    private static Set<Object> getMasterIds(RedissonClient client) {
        Set<Object> masterIds = new HashSet<>();
        for (RedisNode master : getMasters(client)) {
            masterIds.add(master.getAddr());
            try {
                String runId = master.info(RedisNode.InfoSection.SERVER).get("run_id");
                if (runId != null) {
                    masterIds.add(runId);
                }
            } catch (RedisException e) {
                log.debug("Cannot read the run_id of {}", master.getAddr(), e);
            }
        }
        return masterIds;
    }

    private static Collection<? extends RedisNode> getMasters(RedissonClient client) {
        if (client.getConfig().isClusterConfig()) {
            return client.getRedisNodes(RedisNodes.CLUSTER).getMasters();
        }
        return List.of(
                client.getConfig().isSentinelConfig()
                        ? client.getRedisNodes(RedisNodes.SENTINEL_MASTER_SLAVE).getMaster()
                        : client.getRedisNodes(RedisNodes.MASTER_SLAVE).getMaster());
    }
}
