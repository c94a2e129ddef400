package io.delayqueue.internal.redis;

import static io.delayqueue.internal.redis.EngineFixture.createMessage;
import static io.delayqueue.internal.redis.EngineFixture.waitUntil;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import io.delayqueue.QueueSettings;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.feed.FeedSettings;
import io.delayqueue.feed.Feeds;
import io.delayqueue.redis.RedisSettings;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.testbed.RedisServer;
import io.delayqueue.testbed.TcpForwarder;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;

/** Tests a failover behind one TCP address, after which open connections stay with the demoted master. */
class SingleAddressFailoverTest {

    private static final Duration RECOVERY_TIMEOUT = Duration.ofSeconds(5);

    private final RedisServer master = RedisServer.start("--notify-keyspace-events", "Ex");
    private final RedisServer replica = master.startReplica("--notify-keyspace-events", "Ex");
    private final TcpForwarder forwarder = TcpForwarder.start(master);
    private final RedissonClient client = createClient();
    private final EngineFixture fixture = new EngineFixture();

    private RedissonClient createClient() {
        Config config = forwarder.createConfig();
        config.useSingleServer().setConnectionPoolSize(64).setConnectionMinimumIdleSize(24);
        return Redisson.create(config);
    }

    @AfterEach
    void closeResources() {
        fixture.close();
        client.shutdown();
        forwarder.close();
        replica.close();
        master.close();
    }

    private static Object countWakeupSubscribers(RedisServer server) {
        return ((List<?>) server.executeCommand("PUBSUB", "NUMSUB", "delayqueue:wake")).get(1);
    }

    private DelayQueueEngine startSubscribedEngine(RedisSettings settings) {
        DelayQueueEngine engine = fixture.startEngine(new RedisStore(client, settings), QueueSettings.DEFAULTS);
        engine.service().schedule(fixture.queueCode, createMessage("before"));
        fixture.awaitEmpty(engine);
        waitUntil(() -> countWakeupSubscribers(master).equals(1L));
        return engine;
    }

    private void assertRecovers(DelayQueueEngine engine) {
        engine.service().scheduleAsync(fixture.queueCode, createMessage("after"));
        await().atMost(RECOVERY_TIMEOUT)
                .until(() -> fixture.handler.getPayloads().contains("after"));
        waitUntil(() -> countWakeupSubscribers(replica).equals(1L));
        fixture.assertDeliveredOnce(engine, List.of("before", "after"));
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1})
    void callsDeliveryAndWakeupsResumeAfterFailover(int replicaCount) {
        DelayQueueEngine engine = startSubscribedEngine(
                RedisSettings.DEFAULTS.toBuilder().replicas(replicaCount).build());

        forwarder.failOverTo(replica);

        assertRecovers(engine);
    }

    @ParameterizedTest
    @ValueSource(strings = {"MASTERDOWN", "NOREPLICAS"})
    void callsResumeIfFormerMasterIsCutOff(String errorCode) {
        assumeFalse(
                errorCode.equals("NOREPLICAS")
                        && master.getInfoField("redis_version").startsWith("6."),
                "Redis 6 does not apply min-replicas-to-write to scripts");
        DelayQueueEngine engine = startSubscribedEngine(RedisSettings.DEFAULTS);
        forwarder.failOverTo(replica);

        if (errorCode.equals("MASTERDOWN")) {
            master.executeCommand("CONFIG", "SET", "replica-serve-stale-data", "no");
            master.executeCommand("CONFIG", "SET", "masterauth", "rejected by the new master");
            replica.executeCommand("CLIENT", "KILL", "TYPE", "replica");
        } else {
            master.executeCommand("CONFIG", "SET", "min-replicas-to-write", "1");
            master.executeCommand("REPLICAOF", "NO", "ONE");
        }

        assertRecovers(engine);
    }

    @Test
    void idleConsumerDeliversMessageFromAnotherInstance() {
        startSubscribedEngine(RedisSettings.DEFAULTS);
        DelayQueueEngine producer = fixture.addEngine(new RedisStore(replica.getClient()), QueueSettings.DEFAULTS);

        forwarder.failOverTo(replica);

        assertRecovers(producer);
    }

    @Test
    void keyExpiryFeedSubscribesToNewMaster() {
        FeedSettings feedSettings =
                FeedSettings.NONE.toBuilder().expiryPrefix("session:").build();
        try (DelayQueueEngine engine = DelayQueueEngine.builder(new RedisStore(client))
                .feeds(new Feeds(client, RedisSettings.DEFAULTS, queueCode -> feedSettings))
                .handler(String.class, fixture.handler)
                .build()) {
            engine.start();
            waitUntil(() -> master.executeCommand("PUBSUB", "NUMPAT").equals(1L));

            forwarder.failOverTo(replica);
            waitUntil(() -> replica.executeCommand("PUBSUB", "NUMPAT").equals(1L));
            replica.executeCommand("SET", "session:1", "", "PX", "1");

            assertThat(fixture.handler.awaitMessages(1).get(0).payload()).isEqualTo("session:1");
        }
    }
}
