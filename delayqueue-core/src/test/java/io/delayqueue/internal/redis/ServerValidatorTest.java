package io.delayqueue.internal.redis;

import static io.delayqueue.internal.redis.ServerAssertions.assertQueueWorks;
import static io.delayqueue.internal.redis.ServerAssertions.assertStartupFails;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatNoException;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.redis.RedisSettings;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.testbed.RedisCluster;
import io.delayqueue.testbed.RedisServer;
import java.time.Duration;
import java.util.List;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.redisson.api.RedissonClient;

class ServerValidatorTest {

    private static final RedisSettings ONE_REPLICA = RedisSettings.DEFAULTS.toBuilder()
            .replicas(1)
            .replicaTimeout(Duration.ofMillis(100))
            .build();

    private static void assertStartupSucceeds(RedisStore store) {
        assertThatNoException()
                .isThrownBy(() -> DelayQueueEngine.builder(store).build().close());
    }

    private static void assertNoKeys(RedisServer redis) {
        assertThat(redis.executeCommand("DBSIZE")).isEqualTo(0L);
    }

    private static void runAsAclUser(RedisServer redis, String additionalRule, Consumer<RedissonClient> action) {
        RedissonClient client = MinimalAclUser.connect(redis.createConfig(), List.of(redis), additionalRule);
        try {
            action.accept(client);
        } finally {
            client.shutdown();
        }
    }

    @Test
    void serverWithoutRedis62CommandsFailsStartup() {
        RedisSettings acceptEvictionSettings =
                RedisSettings.DEFAULTS.toBuilder().acceptEviction(true).build();
        try (RedisServer oldServer = RedisServer.start("--rename-command", "ZMSCORE", "")) {
            assertStartupFails(
                    new RedisStore(oldServer.getClient(), acceptEvictionSettings),
                    "needs Redis 6.2 or later",
                    oldServer.getInfoField("redis_version"));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"EVALSHA", "TIME", "HDEL", "HINCRBY", "ZREM", "ZRANGE"})
    void missingCommandFailsStartupAndLeavesNoKey(String command) {
        try (RedisServer redis = RedisServer.start("--rename-command", command, "")) {
            assertStartupFails(new RedisStore(redis.getClient()), "cannot run delayqueue's Lua scripts", "nknown");
            assertNoKeys(redis);
        }
    }

    @Test
    void queueWorksWithoutScriptCommand() {
        try (RedisServer redis = RedisServer.start("--rename-command", "SCRIPT", "")) {
            assertQueueWorks(new RedisStore(redis.getClient()));
        }
    }

    @Test
    void verbatimScriptReplicationFailsStartup() {
        try (RedisServer redis = RedisServer.start("--lua-replicate-commands", "no")) {
            assumeTrue(redis.getInfoField("redis_version").startsWith("6."), "Redis 7 ignores lua-replicate-commands");

            assertStartupFails(
                    new RedisStore(redis.getClient()),
                    "Write commands not allowed after non deterministic commands",
                    "lua-replicate-commands yes");
        }
    }

    @Test
    void deniedWaitFailsStartupOnlyIfReplicasAreRequired() {
        try (RedisServer redis = RedisServer.start()) {
            runAsAclUser(redis, "-wait", client -> {
                assertStartupFails(new RedisStore(client, ONE_REPLICA), "NOPERM", "durability.replicas=0");
                assertStartupSucceeds(new RedisStore(client));
            });
        }
    }

    @Test
    void deniedWaitOnOneClusterShardFailsStartup() {
        try (RedisCluster cluster = RedisCluster.start(0)) {
            assertStartupSucceeds(new RedisStore(cluster.getClient(), ONE_REPLICA));
            cluster.getMasters().get(1).executeCommand("ACL", "SETUSER", "default", "-wait");

            assertStartupFails(new RedisStore(cluster.getClient(), ONE_REPLICA), "NOPERM", "durability.replicas=0");
            cluster.getMasters().forEach(ServerValidatorTest::assertNoKeys);
        }
    }

    @Test
    void clusterShardThatIsDownDoesNotFailStartup() {
        try (RedisCluster cluster = RedisCluster.start(0)) {
            RedisStore store = new RedisStore(cluster.getClient(), ONE_REPLICA);
            cluster.getMasters().get(1).kill();

            assertStartupSucceeds(store);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"resetchannels", "-publish", "-info"})
    void queueWorksWithoutOptionalAclPermission(String rule) {
        try (RedisServer redis = RedisServer.start()) {
            runAsAclUser(redis, rule, client -> assertQueueWorks(new RedisStore(client)));
        }
    }

    @ParameterizedTest
    @CsvSource({"maxmemory, 0", "maxmemory, 1", "min-replicas-to-write, 1"})
    void fullMemoryOrMissingReplicaDoesNotFailStartup(String parameter, String value) {
        try (RedisServer redis = RedisServer.start("--" + parameter, value)) {
            assertStartupSucceeds(new RedisStore(redis.getClient(), ONE_REPLICA));
            assertNoKeys(redis);
        }
    }

    @Test
    void readOnlyServerDoesNotFailStartup() {
        try (RedisServer master = RedisServer.start();
                RedisServer replica = master.startReplica()) {
            assertStartupSucceeds(new RedisStore(replica.getClient(), ONE_REPLICA));
        }
    }
}
