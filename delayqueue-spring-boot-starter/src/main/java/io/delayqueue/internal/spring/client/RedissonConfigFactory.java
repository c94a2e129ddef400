package io.delayqueue.internal.spring.client;

import io.delayqueue.DelayQueueSetupException;
import io.delayqueue.internal.spring.client.RedisConnectionSettings.Credentials;
import java.time.Duration;
import java.util.Objects;
import java.util.function.IntConsumer;
import lombok.AccessLevel;
import lombok.RequiredArgsConstructor;
import org.jspecify.annotations.Nullable;
import org.redisson.config.BaseConfig;
import org.redisson.config.BaseMasterSlaveServersConfig;
import org.redisson.config.Config;
import org.redisson.config.EqualJitterDelay;
import org.redisson.config.ReadMode;
import org.redisson.config.SentinelServersConfig;
import org.redisson.config.SslVerificationMode;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.ssl.SslBundle;
import org.springframework.util.ClassUtils;
import org.springframework.util.StringUtils;

/** Creates the Redisson {@link Config} for an application that defines no client bean. */
@RequiredArgsConstructor(access = AccessLevel.PRIVATE)
public final class RedissonConfigFactory {

    /** Redisson detects a failover only at a topology scan; 500 ms leaves time to reconnect within 1 s. */
    private static final int TOPOLOGY_SCAN_INTERVAL_MILLIS = 500;

    /** Redisson's default of 24 per server would exceed the connection limit of a small managed Redis. */
    private static final int MIN_IDLE_CONNECTIONS = 4;

    /** Redisson 4 moved the credential and TLS setters to {@link Config}, and warns if the old ones are used. */
    private static final boolean IS_REDISSON_4 = ClassUtils.hasMethod(Config.class, "setPassword", String.class);

    private final Config config = new Config();
    private final RedisProperties properties;
    private final RedisConnectionSettings connectionSettings;

    /**
     * Reads Spring Boot's connection details bean if there is one, and {@code spring.data.redis.*} otherwise.
     *
     * @throws DelayQueueSetupException if a property is invalid or unsupported
     */
    public static Config from(Binder binder, ConfigurableListableBeanFactory beanFactory) {
        RedisProperties properties = binder.bindOrCreate(RedisProperties.PREFIX, RedisProperties.class);
        RedisConnectionSettings connectionSettings = ConnectionDetailsAdapter.findConnectionSettings(beanFactory)
                .orElseGet(() -> properties.toConnectionSettings(beanFactory));
        UnsupportedPropertyValidator.validateProperties(binder, beanFactory, properties, connectionSettings);
        return new RedissonConfigFactory(properties, connectionSettings).createConfig();
    }

    private Config createConfig() {
        BaseConfig<?> serverConfig = configureServers();
        serverConfig.setReconnectionDelay(new EqualJitterDelay(Duration.ofMillis(100), Duration.ofSeconds(1)));
        setMillisIfPositive(properties.timeout(), serverConfig::setTimeout);
        setMillisIfPositive(properties.connectTimeout(), serverConfig::setConnectTimeout);
        if (StringUtils.hasText(properties.clientName())) {
            serverConfig.setClientName(properties.clientName().strip());
        }
        applyCredentials(config, serverConfig, connectionSettings);
        configureTls(serverConfig);
        return config;
    }

    private BaseConfig<?> configureServers() {
        String scheme = connectionSettings.bundle() != null || properties.hasTlsUrl() ? "rediss://" : "redis://";
        String[] addresses =
                connectionSettings.nodes().stream().map(node -> scheme + node).toArray(String[]::new);
        return switch (connectionSettings.topology()) {
            case STANDALONE ->
                config.useSingleServer()
                        .setAddress(addresses[0])
                        .setDatabase(connectionSettings.database())
                        .setConnectionMinimumIdleSize(MIN_IDLE_CONNECTIONS);
            case SENTINEL -> restrictReadsToMasters(configureSentinelServers().addSentinelAddress(addresses));
            case CLUSTER ->
                restrictReadsToMasters(config.useClusterServers()
                        .addNodeAddress(addresses)
                        // The server's cluster-require-full-coverage decides whether the other shards stay usable.
                        .setCheckSlotsCoverage(false)
                        .setScanInterval(TOPOLOGY_SCAN_INTERVAL_MILLIS));
            case MASTER_REPLICA ->
                restrictReadsToMasters(config.useReplicatedServers()
                        .addNodeAddress(addresses)
                        .setDatabase(connectionSettings.database())
                        .setScanInterval(TOPOLOGY_SCAN_INTERVAL_MILLIS));
        };
    }

    private SentinelServersConfig configureSentinelServers() {
        String masterName = connectionSettings.master();
        if (masterName == null || masterName.isBlank()) {
            throw new DelayQueueSetupException(
                    "spring.data.redis.sentinel.master is not set.",
                    "Set it to the master name that the sentinels monitor.");
        }
        Credentials credentials = Objects.requireNonNull(connectionSettings.sentinelLogin());
        return config.useSentinelServers()
                .setMasterName(masterName.strip())
                .setSentinelUsername(credentials.username())
                .setSentinelPassword(credentials.password())
                .setDatabase(connectionSettings.database())
                // By default Redisson requires at least two sentinels.
                .setCheckSentinelsList(false)
                .setScanInterval(TOPOLOGY_SCAN_INTERVAL_MILLIS);
    }

    private static BaseConfig<?> restrictReadsToMasters(BaseMasterSlaveServersConfig<?> serverConfig) {
        return serverConfig.setReadMode(ReadMode.MASTER).setMasterConnectionMinimumIdleSize(MIN_IDLE_CONNECTIONS);
    }

    @SuppressWarnings("deprecation")
    static void applyCredentials(
            Config config, BaseConfig<?> serverConfig, RedisConnectionSettings connectionSettings) {
        Credentials credentials = connectionSettings.login();
        Credentials sentinelCredentials = connectionSettings.sentinelLogin();
        if (credentials.password() == null && sentinelCredentials != null && sentinelCredentials.password() != null) {
            // Redisson authenticates to sentinels only if a server password is set. A server without authentication
            // accepts any password for the user "default".
            credentials = new Credentials("default", "none");
        }
        if (credentials.password() != null) {
            config.setNettyHook(new OptionalPasswordHook());
        }
        if (IS_REDISSON_4) {
            config.setUsername(credentials.username()).setPassword(credentials.password());
        } else {
            serverConfig.setUsername(credentials.username()).setPassword(credentials.password());
        }
    }

    @SuppressWarnings("deprecation")
    private void configureTls(BaseConfig<?> serverConfig) {
        SslVerificationMode verificationMode =
                properties.ssl().verifyHostname() ? SslVerificationMode.STRICT : SslVerificationMode.CA_ONLY;
        if (connectionSettings.bundle() == null && !properties.hasTlsUrl()) {
            return;
        }
        SslBundle sslBundle = Objects.requireNonNullElseGet(connectionSettings.bundle(), SslBundle::systemDefault);
        if (IS_REDISSON_4) {
            config.setSslVerificationMode(verificationMode)
                    .setSslCiphers(sslBundle.getOptions().getCiphers())
                    .setSslProtocols(sslBundle.getOptions().getEnabledProtocols())
                    .setSslTrustManagerFactory(sslBundle.getManagers().getTrustManagerFactory())
                    .setSslKeyManagerFactory(sslBundle.getManagers().getKeyManagerFactory());
        } else {
            serverConfig
                    .setSslVerificationMode(verificationMode)
                    .setSslCiphers(sslBundle.getOptions().getCiphers())
                    .setSslProtocols(sslBundle.getOptions().getEnabledProtocols())
                    .setSslTrustManagerFactory(sslBundle.getManagers().getTrustManagerFactory())
                    .setSslKeyManagerFactory(sslBundle.getManagers().getKeyManagerFactory());
        }
    }

    /** In Spring Boot a zero timeout means unlimited. Redisson requires a limit, so its default is kept. */
    private static void setMillisIfPositive(@Nullable Duration duration, IntConsumer setter) {
        if (duration != null && duration.toMillis() > 0) {
            setter.accept((int) Math.min(duration.toMillis(), Integer.MAX_VALUE));
        }
    }
}
