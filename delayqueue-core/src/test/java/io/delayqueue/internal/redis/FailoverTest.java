package io.delayqueue.internal.redis;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.Outcome;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.testbed.RedisCluster;
import io.delayqueue.testbed.RedisSentinelGroup;
import io.delayqueue.testbed.RedisTopology;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Tests delivery across a Sentinel or Cluster failover. Unlike delayqueue-chaos, it runs on every server version. */
@Tag("slow")
class FailoverTest {

    private static final Duration LONG_DELAY = Duration.ofHours(1);

    private static void assertDeliversAcrossFailover(RedisTopology redis, int partitionCount, Runnable failover) {
        try (EngineFixture engineGroup = new EngineFixture()) {
            DelayQueueEngine engine = engineGroup.startEngine(
                    new RedisStore(redis.getClient(), ReplicaWaitTest.ONE_REPLICA),
                    EngineFixture.createPartitionedSettings(partitionCount));
            List<String> ids = EngineFixture.createIds("m", 1000);
            engine.service()
                    .scheduleAll(
                            engineGroup.queueCode,
                            IntStream.range(0, 900)
                                    .mapToObj(i -> EngineFixture.createMessage(ids.get(i))
                                            .after(Duration.ofMillis(4L * i)))
                                    .toList());
            engineGroup.scheduleAll(engine.service(), ids.subList(900, 1000), LONG_DELAY);
            engineGroup.handler.awaitMessages(1);

            failover.run();

            for (String id : ids.subList(900, 1000)) {
                assertThat(engine.service()
                                .schedule(engineGroup.queueCode, EngineFixture.createMessage(id))
                                .outcome())
                        .isEqualTo(Outcome.REPLACED);
            }
            engineGroup.assertDeliveredOnce(engine, ids);
            EngineFixture.waitUntil(() -> engine.status().get(0).healthy());
            assertThat(Thread.getAllStackTraces().keySet())
                    .filteredOn(thread -> thread.getName().contains(engineGroup.queueCode))
                    .hasSizeBetween(2, 3);
        }
    }

    @Test
    void deliveryContinuesAfterSentinelFailover() {
        try (RedisSentinelGroup redis = RedisSentinelGroup.start()) {
            assertDeliversAcrossFailover(redis, 1, redis::failover);
        }
    }

    @Test
    void deliveryContinuesAfterClusterFailover() {
        try (RedisCluster redis = RedisCluster.start(1)) {
            assertDeliversAcrossFailover(
                    redis, 6, () -> redis.failover(redis.getMasters().get(0)));
        }
    }
}
