package io.delayqueue.internal.spring.client;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatException;

import io.delayqueue.DelayQueueSetupException;
import io.delayqueue.spring.TestApplications;
import io.delayqueue.testbed.FaultProxy;
import io.delayqueue.testbed.RedisCluster;
import io.delayqueue.testbed.RedisSentinelGroup;
import io.delayqueue.testbed.RedisServer;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;
import org.redisson.spring.starter.RedissonAutoConfigurationV4;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;

class ClientLocationValidatorTest {
    @AutoClose
    static final RedisServer REDIS = RedisServer.start();

    @AutoClose
    static final RedisServer OTHER_REDIS = RedisServer.start("--requirepass", "secret");

    private static void startApplication(Config clientConfig, String... settings) {
        RedissonClient client = Redisson.create(clientConfig);
        try {
            TestApplications.createWithoutClient()
                    .initializers(context -> context.getBeanFactory().registerSingleton("locks", client))
                    .properties(Stream.of(settings)
                            .map(setting ->
                                    setting.startsWith("delayqueue.") ? setting : "spring.data.redis." + setting)
                            .toArray(String[]::new))
                    .run()
                    .close();
        } finally {
            client.shutdown(0, 5, TimeUnit.SECONDS);
        }
    }

    private static void assertStartupFails(String expectedLocation, Config clientConfig, String... settings) {
        assertThatException()
                .isThrownBy(() -> startApplication(clientConfig, settings))
                .havingRootCause()
                .isInstanceOf(DelayQueueSetupException.class)
                .withMessageContainingAll(expectedLocation, "delayqueue.redisson-client=locks")
                .withMessageNotContaining("secret");
    }

    private static Config createConfig(String url, int database) {
        Config config = new Config();
        config.useSingleServer().setAddress(url).setDatabase(database).setConnectionMinimumIdleSize(1);
        return config;
    }

    private static String formatAddress(RedisServer server) {
        return "127.0.0.1:" + server.getPort();
    }

    @Test
    void otherDatabaseFailsStartupUnlessClientIsNamed() {
        Config config = createConfig(REDIS.getAddress(), 3);
        String url = "url=" + REDIS.getAddress();
        assertStartupFails("'locks' uses database 3 of " + formatAddress(REDIS), config, url);
        assertStartupFails("specifies database 1", config, "database=1");
        startApplication(config, url, "delayqueue.redisson-client=locks");
    }

    @Test
    void otherServerFailsStartup() {
        Config config = createConfig("redis://:secret@" + formatAddress(OTHER_REDIS), 0);
        assertStartupFails("specifies database 0 of localhost:" + REDIS.getPort(), config, "port=" + REDIS.getPort());
    }

    @Test
    void clientIsAcceptedWithoutExplicitServer() {
        startApplication(createConfig(REDIS.getAddress(), 3));
        startApplication(createConfig(REDIS.getAddress(), 3), "database=3");
    }

    @Test
    void clientIsAcceptedIfUnusedPropertiesAreInvalid() {
        startApplication(createConfig(REDIS.getAddress(), 3), "port=${UNDEFINED_REDIS_PORT}");
    }

    @Test
    void otherAddressOfSameServerIsAccepted() {
        startApplication(
                createConfig("redis://:secret@" + formatAddress(OTHER_REDIS), 0),
                "host=localhost",
                "port=" + OTHER_REDIS.getPort());
        try (FaultProxy proxy = FaultProxy.start(REDIS)) {
            startApplication(createConfig(proxy.getAddress(), 0), "url=" + REDIS.getAddress());
        }
    }

    @Test
    void sentinelsAreComparedByMaster() {
        try (RedisSentinelGroup group = RedisSentinelGroup.start()) {
            RedisServer sentinel = group.getSentinels().get(0);
            sentinel.executeCommand("SENTINEL", "MONITOR", "other", "127.0.0.1", "" + REDIS.getPort(), "1");
            String nodes = "sentinel.nodes=" + formatAddress(sentinel);
            String master = "sentinel.master=" + RedisSentinelGroup.MASTER_NAME;
            assertStartupFails("the Sentinel master 'other'", group.createConfig(), nodes, "sentinel.master=other");
            startApplication(group.createConfig(), nodes, master);
            startApplication(createConfig(group.getMaster().getAddress(), 0), nodes, master);
        }
    }

    @Test
    void clustersAreComparedByMasters() {
        try (RedisCluster cluster = RedisCluster.start(0)) {
            Config config = new Config();
            config.useClusterServers()
                    .addNodeAddress(cluster.getMasters().get(0).getAddress())
                    .setMasterConnectionMinimumIdleSize(1);
            String nodes = "cluster.nodes=" + formatAddress(cluster.getMasters().get(1));
            startApplication(config, nodes);
            assertStartupFails(formatAddress(REDIS), config, "url=" + REDIS.getAddress());
            assertStartupFails(formatAddress(REDIS), createConfig(REDIS.getAddress(), 0), nodes);
        }
    }

    @ImportAutoConfiguration(RedissonAutoConfigurationV4.class)
    static class RedissonStarterConfiguration {}

    @Test
    void clientOfRedissonStarterIsAccepted() {
        try (ConfigurableApplicationContext context = TestApplications.createWithoutClient(
                        RedissonStarterConfiguration.class)
                .run(
                        "--spring.data.redis.url=" + REDIS.getAddress(),
                        "--spring.redis.redisson.config={singleServerConfig: {address: '%s', database: 3}}"
                                .formatted(REDIS.getAddress()))) {
            assertThat(context.getBean(RedissonClientRef.class).beanName()).isEqualTo("redisson");
        }
    }
}
