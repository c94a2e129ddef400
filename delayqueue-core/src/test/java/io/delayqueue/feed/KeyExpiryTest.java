package io.delayqueue.feed;

import static io.delayqueue.feed.FeedTestApplication.createFeedSettingsBuilder;
import static io.delayqueue.feed.FeedTestApplication.waitUntil;
import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.testbed.FaultProxy;
import io.delayqueue.testbed.RedisCluster;
import io.delayqueue.testbed.RedisSentinelGroup;
import io.delayqueue.testbed.RedisServer;
import io.delayqueue.testbed.RedisTopology;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;

class KeyExpiryTest {

    private static final String NOTIFY_KEYSPACE_EVENTS = "notify-keyspace-events";

    private final String queueCode = FeedTestApplication.createQueueCode();

    @Test
    void eachExpiryIsDeliveredOnceAcrossThreeInstancesAndLeaderChange() {
        try (RedisServer redis = RedisServer.start("--" + NOTIFY_KEYSPACE_EVENTS, "Ex");
                FeedTestApplication firstApp = startExpiryFeedApp(redis.getClient(), "order:");
                FeedTestApplication secondApp = startExpiryFeedApp(redis.getClient(), "order:*");
                FeedTestApplication thirdApp = startExpiryFeedApp(redis.getClient(), "order:")) {
            Supplier<List<Object>> allPayloads = () -> Stream.of(firstApp, secondApp, thirdApp)
                    .flatMap(app -> app.getPayloads().stream())
                    .toList();
            setExpiringKeys(redis, "other:", 10);
            List<Object> expectedKeys = new ArrayList<>(setExpiringKeys(redis, "order:", 100));
            waitUntil(() -> allPayloads.get().size() >= 100);

            expectedKeys.addAll(setExpiringKeys(redis, "order:", 1));
            waitUntil(() -> allPayloads.get().size() >= 101);
            firstApp.engine.stop(Duration.ofSeconds(30)).join();
            expectedKeys.addAll(setExpiringKeys(redis, "order:late:", 5));
            waitUntil(() -> allPayloads.get().size() >= 106);
            secondApp.awaitDrained();
            assertThat(allPayloads.get()).containsExactlyInAnyOrderElementsOf(expectedKeys);
        }
    }

    @Test
    void newLeaderForwardsExpiriesMissedByCrashedLeader() {
        try (RedisServer redis = RedisServer.start("--" + NOTIFY_KEYSPACE_EVENTS, "Ex")) {
            redis.executeCommand("SET", "delayqueue:{" + queueCode + "}:expiry-lease", "dead", "PX", "2500");
            try (FeedTestApplication app = startExpiryFeedApp(redis.getClient(), "*")) {
                List<String> keys = setExpiringKeys(redis, "order:", 20);
                assertThat(app.awaitPayloads(20)).containsExactlyInAnyOrderElementsOf(keys);
                app.awaitDrained();
                assertThat(app.getPayloads()).hasSize(20);
            }
        }
    }

    @Test
    void missingFlagsAreReportedAndNotModified() {
        try (RedisServer redis = RedisServer.start("--" + NOTIFY_KEYSPACE_EVENTS, "Kl");
                FeedTestApplication app = new FeedTestApplication(
                                redis.getClient(),
                                queueCode,
                                createFeedSettingsBuilder().expiryPrefix("order:"))
                        .startHandler(String.class)) {
            waitUntil(() -> app.getFeedError().contains("Set it to 'lKEx'"));
            assertThat(redis.executeCommand("CONFIG", "GET", NOTIFY_KEYSPACE_EVENTS))
                    .isEqualTo(List.of(NOTIFY_KEYSPACE_EVENTS, "lK"));
        }
    }

    @Test
    void configureRedisKeepsOtherFlagsAndReappliesAfterRestart() {
        try (RedisServer redis = RedisServer.start("--" + NOTIFY_KEYSPACE_EVENTS, "Kl");
                FeedTestApplication app = startExpiryFeedApp(redis.getClient(), "order:")) {
            assertThat(redis.executeCommand("CONFIG", "GET", NOTIFY_KEYSPACE_EVENTS))
                    .isEqualTo(List.of(NOTIFY_KEYSPACE_EVENTS, "lxKE"));
            redis.restart();
            waitUntil(() -> redis.executeCommand("CONFIG", "GET", NOTIFY_KEYSPACE_EVENTS)
                    .equals(List.of(NOTIFY_KEYSPACE_EVENTS, "lxKE")));
            List<String> keys = setExpiringKeys(redis, "order:", 1);
            assertThat(app.awaitPayloads(1)).isEqualTo(keys);
        }
    }

    @Test
    void feedUsesClientDatabaseWhenConfigCommandIsDenied() {
        try (RedisServer redis = RedisServer.start("--" + NOTIFY_KEYSPACE_EVENTS, "Ex")) {
            redis.executeCommand("ACL", "SETUSER", "default", "-config");
            Config config = redis.createConfig();
            config.useSingleServer().setDatabase(3);
            RedissonClient client = Redisson.create(config);
            try (FeedTestApplication app = startExpiryFeedApp(client, "*")) {
                setExpiringKeys(redis, "in-database-0:", 1);
                client.getBucket("订单:1").set("x", Duration.ofMillis(300));
                assertThat(app.awaitPayloads(1)).containsExactly("订单:1");
            } finally {
                client.shutdown();
            }
        }
    }

    @Test
    void missingNotificationsAreReportedWhenConfigCommandIsDenied() {
        try (RedisServer redis = RedisServer.start()) {
            redis.executeCommand("ACL", "SETUSER", "default", "-config");
            try (FeedTestApplication app = new FeedTestApplication(
                            redis.getClient(),
                            queueCode,
                            createFeedSettingsBuilder().expiryPrefix("order:"))
                    .startHandler(String.class)) {
                waitUntil(() -> app.getFeedError().contains("Add the flags E and x"));
                assertThat(app.engine.feedStatus().get(0).healthy()).isFalse();
            }
        }
    }

    @Test
    void feedReceivesExpiriesWithRedisson3() throws Exception {
        try (RedisServer redis = RedisServer.start()) {
            assertThat(RedissonVersionRunner.invokeWithVersion(
                            "3.52.0", "receiveExpiry", redis.getAddress(), queueCode))
                    .isEqualTo("old:1");
        }
    }

    @Test
    void expiryBurstIsFullyDeliveredWithBoundedThreadCount() {
        try (RedisServer redis = RedisServer.start("--" + NOTIFY_KEYSPACE_EVENTS, "Ex");
                FeedTestApplication app = startExpiryFeedApp(redis.getClient(), "order:")) {
            long initialThreadCount = countQueueThreads();
            redis.executeCommand("EVAL", "for i = 1, 50000 do redis.call('SET', 'order:' .. i, '', 'PX', 1) end", "0");
            assertThat(Set.copyOf(app.awaitPayloads(50_000))).hasSize(50_000);
            assertThat(countQueueThreads()).isLessThanOrEqualTo(initialThreadCount + 2);
        }
    }

    @Test
    void scheduledMessageSurvivesDowntimeButExpiryEventIsLost() {
        try (RedisServer redis = RedisServer.start("--" + NOTIFY_KEYSPACE_EVENTS, "Ex")) {
            redis.executeCommand(
                    "EVAL", "for i = 1, 100000 do redis.call('SET', 'other:' .. i, '', 'EX', 3600) end", "0");
            try (FeedTestApplication producer =
                    new FeedTestApplication(redis.getClient(), queueCode, createFeedSettingsBuilder())) {
                producer.engine.service().schedule(queueCode, "scheduled", Duration.ofMillis(1));
            }
            setExpiringKeys(redis, "order:missed", 1);
            waitUntil(() -> redis.executeCommand("EXISTS", "order:missed0").equals(0L));
            try (FeedTestApplication app = startExpiryFeedApp(redis.getClient(), "order:")) {
                setExpiringKeys(redis, "order:received", 1);
                waitUntil(
                        () -> redis.executeCommand("EXISTS", "order:received0").equals(0L));
                assertThat(app.awaitPayloads(2)).containsExactly("scheduled", "order:received0");
            }
        }
    }

    @Tag("slow")
    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void expiriesFromAllMastersAreReceivedBeforeAndAfterFailover(boolean useCluster) {
        try (RedisTopology redis = useCluster ? RedisCluster.start(1) : RedisSentinelGroup.start();
                FeedTestApplication app = startExpiryFeedApp(redis.getClient(), "order:")) {
            List<String> keysBeforeFailover = setExpiringKeys(redis, "order:a", 300);
            assertThat(app.awaitPayloads(300)).containsExactlyInAnyOrderElementsOf(keysBeforeFailover);
            app.awaitDrained();
            redis.getMasters().forEach(master -> master.executeCommand("WAIT", "1", "1000"));

            RedisServer promotedMaster = redis instanceof RedisCluster redisCluster
                    ? redisCluster.failover(redisCluster.getMasters().get(0))
                    : ((RedisSentinelGroup) redis).failover();
            waitUntil(() -> promotedMaster
                    .executeCommand("CONFIG", "GET", NOTIFY_KEYSPACE_EVENTS)
                    .equals(List.of(NOTIFY_KEYSPACE_EVENTS, "xE")));
            List<String> keysAfterFailover = setExpiringKeys(redis, "order:b", 300);
            waitUntil(() -> app.getPayloads().containsAll(keysAfterFailover));
            assertThat(app.getPayloads())
                    .filteredOn(keysAfterFailover::contains)
                    .hasSize(300);
        }
    }

    @Tag("slow")
    @Test
    void unresponsiveConnectionIsReplaced() {
        try (RedisServer redis = RedisServer.start("--" + NOTIFY_KEYSPACE_EVENTS, "Ex");
                FaultProxy proxy = FaultProxy.start(redis);
                FeedTestApplication app = startExpiryFeedApp(proxy.getClient(), "order:")) {
            proxy.blackHoleOpenConnections();
            waitUntil(() -> !setExpiringKeys(redis, "order:", 1).isEmpty()
                    && !app.getPayloads().isEmpty());
            assertThat(app.getPayloads()).contains("order:0");
        }
    }

    @Tag("slow")
    @Test
    void unsubscribedLeaderReleasesLeaseToSubscribedInstance() {
        try (RedisServer redis = RedisServer.start("--" + NOTIFY_KEYSPACE_EVENTS, "Ex");
                FaultProxy proxy = FaultProxy.start(redis)) {
            proxy.blockSubscribe();
            try (FeedTestApplication unsubscribedApp = new FeedTestApplication(
                            proxy.getClient(),
                            queueCode,
                            createFeedSettingsBuilder().expiryPrefix("order:"))
                    .startHandler(String.class)) {
                waitUntil(() -> redis.executeCommand("EXISTS", "delayqueue:{" + queueCode + "}:expiry-lease")
                        .equals(1L));
                try (FeedTestApplication subscribedApp = startExpiryFeedApp(redis.getClient(), "order:")) {
                    setExpiringKeys(redis, "order:", 5);
                    waitUntil(() -> unsubscribedApp.getPayloads().size()
                                    + subscribedApp.getPayloads().size()
                            == 5);
                    assertThat(unsubscribedApp.getFeedError()).contains("Not subscribed to expiry events");
                }
            }
        }
    }

    private FeedTestApplication startExpiryFeedApp(RedissonClient client, String prefix) {
        FeedTestApplication app = new FeedTestApplication(
                        client,
                        queueCode,
                        createFeedSettingsBuilder().expiryPrefix(prefix).configureRedis(true))
                .startHandler(String.class);
        waitUntil(() -> app.getFeedError().isEmpty());
        return app;
    }

    private long countQueueThreads() {
        return Thread.getAllStackTraces().keySet().stream()
                .filter(thread -> thread.getName().contains(queueCode))
                .count();
    }

    private static List<String> setExpiringKeys(RedisTopology redis, String prefix, int keyCount) {
        List<String> keys =
                IntStream.range(0, keyCount).mapToObj(i -> prefix + i).toList();
        keys.forEach(key -> FeedTestApplication.executeCommand(redis, "SET", key, "", "PX", "1"));
        return keys;
    }
}
