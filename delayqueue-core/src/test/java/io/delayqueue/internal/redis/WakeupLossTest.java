package io.delayqueue.internal.redis;

import static io.delayqueue.internal.redis.EngineFixture.createIds;
import static io.delayqueue.internal.redis.EngineFixture.createMessage;
import static io.delayqueue.internal.redis.IdleQueueFixture.WAKEUP_TIMEOUT;
import static io.delayqueue.internal.redis.IdleQueueFixture.awaitPayload;
import static io.delayqueue.internal.redis.IdleQueueFixture.waitUntilIdle;
import static org.awaitility.Awaitility.await;

import io.delayqueue.QueueSettings;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.internal.store.PartitionClient;
import io.delayqueue.redis.RedisSettings;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.testbed.RedisCluster;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.redisson.api.RedissonClient;

/** Tests that idle consumers poll again when they could miss a wake-up. */
class WakeupLossTest {

    @AutoClose
    private final IdleQueueFixture server = new IdleQueueFixture();

    private final EngineFixture queue = server.createQueue();

    private DelayQueueEngine startIdleEngine() {
        DelayQueueEngine engine = queue.startEngine(server.createStore(), QueueSettings.DEFAULTS);
        waitUntilIdle(server.redis);
        return engine;
    }

    @Test
    void idleConsumerResumesPollingWhenPublishIsDenied() {
        DelayQueueEngine engine = startIdleEngine();
        server.redis.executeCommand("ACL", "SETUSER", "default", "-publish");
        for (String id : createIds("id", 2)) {
            engine.service().schedule(queue.queueCode, createMessage(id));
            awaitPayload(queue, id);
        }
    }

    @Test
    void idleConsumerResumesPollingWhenPublishIsDeniedOnlyToProducer() {
        startIdleEngine();
        RedissonClient client =
                MinimalAclUser.connect(server.redis.createConfig(), List.of(server.redis), "resetchannels");
        try (DelayQueueEngine producer =
                DelayQueueEngine.builder(server.createStore(client)).build()) {
            for (String id : createIds("id", 2)) {
                producer.service().schedule(queue.queueCode, createMessage(id));
                awaitPayload(queue, id);
            }
        } finally {
            client.shutdown();
        }
    }

    @Test
    void idleConsumerPollsAfterItsSubscriptionReconnects() {
        DelayQueueEngine engine = startIdleEngine();
        engine.service().schedule(queue.queueCode, createMessage("unannounced").after(Duration.ofDays(1)));
        server.resetDueTime(queue, "unannounced");
        server.redis.executeCommand("CLIENT", "KILL", "TYPE", "pubsub");
        awaitPayload(queue, "unannounced");
    }

    @Test
    @Tag("slow")
    void idleConsumerRecoversEqualLeaseOfCrashedInstanceWithoutWakeup() {
        Duration lease = Duration.ofSeconds(3);
        DelayQueueEngine engine = queue.startEngine(
                server.createStore(),
                QueueSettings.DEFAULTS.toBuilder().lease(lease).build());
        engine.service().schedule(queue.queueCode, createMessage("claimed").after(Duration.ofDays(1)));
        PartitionClient crashingClient = new PartitionClient(server.openPartition(queue));
        waitUntilIdle(server.redis);
        server.resetDueTime(queue, "claimed");
        crashingClient.claim(1, lease);
        awaitPayload(queue, "claimed");
    }

    @Test
    @Tag("slow")
    void clusterConsumerIsIdleOnlyWhileEveryMasterPublishes() {
        try (RedisCluster cluster = RedisCluster.start(0);
                EngineFixture clusterFixture = new EngineFixture()) {
            DelayQueueEngine engine = clusterFixture.startEngine(
                    new RedisStore(cluster.getClient(), RedisSettings.DEFAULTS),
                    EngineFixture.createPartitionedSettings(3));
            waitUntilIdle(cluster);
            cluster.getMasters().get(1).executeCommand("ACL", "SETUSER", "default", "-publish");
            clusterFixture.scheduleAll(engine.service(), createIds("id", 30), Duration.ZERO);
            await().atMost(WAKEUP_TIMEOUT)
                    .until(() -> clusterFixture.handler.getPayloads().size() == 30);
        }
    }
}
