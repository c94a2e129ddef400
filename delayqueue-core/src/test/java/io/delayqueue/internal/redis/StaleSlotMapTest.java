package io.delayqueue.internal.redis;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.QueueSettings;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.internal.redis.transport.KeyNamespace;
import io.delayqueue.internal.store.PartitionClient;
import io.delayqueue.internal.store.Store;
import io.delayqueue.internal.store.StoreException;
import io.delayqueue.internal.support.retry.Retrier;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.testbed.RedisCluster;
import io.delayqueue.testbed.RedisServer;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;

/** Tests slot migration and failover in a Cluster while the client's slot map is out of date. */
class StaleSlotMapTest {

    @AutoClose
    private final RedisCluster redis = RedisCluster.start(1);

    @AutoClose("shutdown")
    private final RedissonClient client = Redisson.create(disableTopologyScan(redis.createConfig()));

    private final EngineFixture engineGroup = new EngineFixture();
    private final int slot = redis.getSlot(
            KeyNamespace.ofPartition("delayqueue", engineGroup.queueCode, 0, 1).getKey("meta"));

    private static Config disableTopologyScan(Config config) {
        config.useClusterServers().setScanInterval(3_600_000);
        return config;
    }

    @AfterEach
    void tearDown() {
        engineGroup.close();
    }

    private RedisServer findOtherMaster() {
        return redis.getMasters().stream()
                .filter(master -> !master.equals(redis.getMaster(slot)))
                .findFirst()
                .orElseThrow();
    }

    @Test
    void deliveryContinuesAfterSlotMovesToMasterWithoutScripts() {
        DelayQueueEngine engine = engineGroup.startEngine(new RedisStore(client), QueueSettings.DEFAULTS);
        engineGroup.scheduleAll(engine.service(), List.of("before"), Duration.ZERO);
        engineGroup.awaitEmpty(engine);
        RedisServer targetMaster = findOtherMaster();
        targetMaster.executeCommand("SCRIPT", "FLUSH");

        redis.migrateSlot(slot, targetMaster);

        engineGroup.scheduleAll(engine.service(), List.of("after"), Duration.ZERO);
        engineGroup.assertDeliveredOnce(engine, List.of("before", "after"));
    }

    @Test
    @Tag("slow")
    void replicaWaitOnFormerMasterSucceedsOrFailsTransiently() {
        Store store = Store.unwrap(new RedisStore(client, ReplicaWaitTest.ONE_REPLICA));
        PartitionClient partitionClient =
                new PartitionClient(Retrier.retryAndWait(() -> store.openQueue(engineGroup.queueCode, null))
                        .get(0));

        redis.failover(redis.getMaster(slot));

        for (int i = 0; i < 3; i++) {
            StoreException storeException = partitionClient
                    .partition
                    .write(partitionClient.nextToken(), List.of(PartitionClient.scheduleNow("a", "")))
                    .handle((outcomes, error) -> error == null ? null : StoreException.of(error))
                    .join();
            assertThat(storeException)
                    .matches(exception -> exception == null || exception.getKind() == StoreException.Kind.TRANSIENT);
        }
    }

    @Test
    void replicasOfFormerSlotOwnerDoNotAcknowledgeWrite() {
        Store store = Store.unwrap(new RedisStore(client, ReplicaWaitTest.ONE_REPLICA));
        PartitionClient partitionClient =
                new PartitionClient(Retrier.retryAndWait(() -> store.openQueue(engineGroup.queueCode, null))
                        .get(0));
        RedisServer targetMaster = findOtherMaster();
        redis.migrateSlot(slot, targetMaster);
        partitionClient.write(PartitionClient.scheduleNow("a", ""));

        redis.getNodes().stream()
                .filter(node -> node.getInfoField("master_port").equals(Integer.toString(targetMaster.getPort())))
                .toList()
                .forEach(RedisServer::suspend);

        ReplicaWaitTest.assertFailsWithTooFewReplicas(partitionClient.partition.write(
                partitionClient.nextToken(), List.of(PartitionClient.scheduleNow("b", ""))));
    }
}
