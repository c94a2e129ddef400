package io.delayqueue.internal.spring.client;

import io.delayqueue.DelayQueueSetupException;
import java.util.List;
import lombok.RequiredArgsConstructor;
import org.redisson.config.BaseConfig;
import org.redisson.config.Config;
import org.redisson.spring.starter.RedissonAutoConfigurationCustomizer;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.core.env.Environment;

/**
 * Corrects two differences between Redisson's starter and Spring Boot that prevent a connection. The starter sends an
 * empty user name or password, as from {@code redis://:password@host}. It also ignores the {@code rediss://} scheme,
 * and would send the password in plain text.
 */
@RequiredArgsConstructor
final class RedissonStarterCustomizer implements RedissonAutoConfigurationCustomizer {

    private final Environment environment;
    private final BeanFactory beanFactory;

    @Override
    public void customize(Config config) {
        // A native Redisson configuration takes precedence over spring.data.redis.*.
        if (environment.containsProperty("spring.redis.redisson.config")
                || environment.containsProperty("spring.redis.redisson.file")) {
            return;
        }
        ConnectionDetailsAdapter.findConnectionSettings(beanFactory)
                .ifPresent(connectionSettings ->
                        RedissonConfigFactory.applyCredentials(config, getServerConfig(config), connectionSettings));
        if (environment.getProperty("spring.data.redis.url", "").strip().startsWith("rediss://")) {
            requireTls(config);
        }
    }

    private static BaseConfig<?> getServerConfig(Config config) {
        if (config.isSingleConfig()) {
            return config.useSingleServer();
        }
        return config.isClusterConfig() ? config.useClusterServers() : config.useSentinelServers();
    }

    private static void requireTls(Config config) {
        if (config.isSingleConfig()) {
            String address = config.useSingleServer().getAddress();
            config.useSingleServer().setAddress(address.replaceFirst("^redis://", "rediss://"));
            return;
        }
        List<String> nodes = config.isClusterConfig()
                ? config.useClusterServers().getNodeAddresses()
                : config.useSentinelServers().getSentinelAddresses();
        if (nodes.stream().anyMatch(node -> node.startsWith("redis://"))) {
            throw new DelayQueueSetupException(
                    "spring.data.redis.url requires TLS, but the Sentinel or Cluster nodes would be reached in plain text.",
                    "Set spring.data.redis.ssl.enabled=true.");
        }
    }
}
