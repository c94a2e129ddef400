package io.delayqueue.feed;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.internal.feed.batch.LeasedBatch;
import io.delayqueue.internal.feed.batch.SourcePoller;
import io.delayqueue.testbed.RedisCluster;
import io.delayqueue.testbed.RedisServer;
import io.delayqueue.testbed.RedisTopology;
import java.time.Duration;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;
import org.redisson.config.NameMapper;

/** Runs the feed contract on Redis Cluster with a NameMapper, which must not apply to list and sorted set keys. */
class ClusterFeedsTest extends FeedContract {

    @AutoClose
    static final RedisCluster REDIS = RedisCluster.start(0);

    @AutoClose("shutdown")
    static final RedissonClient NAME_MAPPING_CLIENT = Redisson.create(createNameMapperConfig());

    private static Config createNameMapperConfig() {
        Config config = REDIS.createConfig();
        config.setNameMapper(new NameMapper() {
            @Override
            public String map(String name) {
                return "app:" + name;
            }

            @Override
            public String unmap(String name) {
                return name.substring("app:".length());
            }
        });
        return config;
    }

    @Override
    RedisTopology getRedis() {
        return REDIS;
    }

    @Override
    RedissonClient getClient() {
        return NAME_MAPPING_CLIENT;
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void batchLeasedAgainDuringSlotMigrationIsNotLost(boolean bySameOwner) {
        pushDueItems(1500);
        try (FeedTestApplication app = new FeedTestApplication(
                getClient(),
                queueCode,
                FeedTestApplication.createFeedSettingsBuilder().listKey(sourceKey),
                FeedTestApplication.createShortLeaseSettings())) {
            SourcePoller firstPoller = app.createPoller(
                    app.createListSource(sourceKey), SourcePoller.PollMode.FEED, Duration.ofSeconds(1));
            String batchId = firstPoller.pollBatch().batchId();
            // Redis runs a script in a migrating slot only if all of its keys exist on the node.
            executeCommand("HSET", "app:delayqueue:{" + sourceKey + "}:feed-oversized", "earlier", "item");
            int slot = REDIS.getSlot(sourceKey);
            RedisServer sourceNode = REDIS.getMaster(slot);
            RedisServer targetNode =
                    REDIS.getMasters().get(REDIS.getMasters().get(0).equals(sourceNode) ? 1 : 0);
            targetNode.executeCommand("CLUSTER", "SETSLOT", "" + slot, "IMPORTING", (String)
                    sourceNode.executeCommand("CLUSTER", "MYID"));
            sourceNode.executeCommand("CLUSTER", "SETSLOT", "" + slot, "MIGRATING", (String)
                    targetNode.executeCommand("CLUSTER", "MYID"));
            try {
                SourcePoller nextPoller = bySameOwner
                        ? firstPoller
                        : app.createPoller(
                                app.createListSource(sourceKey), SourcePoller.PollMode.FEED, Duration.ofSeconds(1));
                FeedTestApplication.waitUntil(() -> {
                    LeasedBatch polledBatch = nextPoller.pollBatch();
                    return polledBatch != null && polledBatch.batchId().equals(batchId);
                });
            } finally {
                REDIS.migrateSlot(slot, targetNode);
            }
            assertThat(app.startHandler(Integer.class).awaitPayloads(1500))
                    .isEqualTo(IntStream.range(0, 1500).boxed().toList());
        }
    }
}
