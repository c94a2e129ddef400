package io.delayqueue.admin;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.delayqueue.DelayQueueException;
import io.delayqueue.Overview;
import io.delayqueue.internal.store.PartitionClient;
import io.delayqueue.internal.support.retry.Retrier;
import io.delayqueue.testbed.RedisCluster;
import io.delayqueue.testbed.RedisServer;
import java.time.Duration;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ShardOutageTest {

    @Test
    void overviewReturnsPartialResultsFromAvailableShards() {
        try (RedisCluster cluster = RedisCluster.start(0, "--cluster-require-full-coverage", "no")) {
            AdminFixture fixture = new AdminFixture(cluster.getClient(), 3);
            IntStream.range(0, 30).forEach(i -> fixture.applyCommand(PartitionClient.scheduleLater("m" + i, "1")));
            // The first calls also connect to the shards and load scripts.
            await().atMost(Duration.ofSeconds(30))
                    .ignoreExceptions()
                    .until(() -> fixture.getQueueOverview().counts().waiting() == 30);
            RedisServer registryMaster = cluster.getMaster(cluster.getSlot("{*}"));
            String secondQueueCode = IntStream.range(0, 100)
                    .mapToObj(i -> "z" + i)
                    .filter(queueCode -> cluster.getMaster(cluster.getSlot(queueCode)) != registryMaster)
                    .findFirst()
                    .orElseThrow();
            new PartitionClient(Retrier.retryAndWait(() -> fixture.store.openQueue(secondQueueCode, 1))
                            .get(0))
                    .write(PartitionClient.scheduleLater("a", "1"));
            assertThat(fixture.admin.overview().queues()).hasSize(2);

            RedisServer frozenMaster = cluster.getMaster(cluster.getSlot(secondQueueCode));
            frozenMaster.suspend();
            assertThat(fixture.admin.overview().queues())
                    .satisfiesExactly(
                            partialQueue -> {
                                assertThat(partialQueue.problem()).startsWith("1 of 3 partitions");
                                assertThat(partialQueue.counts().waiting()).isBetween(1L, 29L);
                            },
                            unavailableQueue ->
                                    assertThat(unavailableQueue.problem()).isNotBlank());
            assertThat(fixture.admin.find("a").problems()).anyMatch(error -> error.contains(secondQueueCode));
            frozenMaster.resume();
            await().atMost(Duration.ofSeconds(30))
                    .until(() -> fixture.admin.overview().queues().stream().allMatch(queue -> queue.problem() == null));

            registryMaster.suspend();
            Overview overview = fixture.admin.overview();
            assertThat(overview.problem()).contains("this instance's cache");
            assertThat(overview.queues().get(1).counts().waiting()).isEqualTo(1);

            cluster.getMasters().forEach(RedisServer::kill);
            assertThatThrownBy(fixture.admin::overview).isInstanceOf(DelayQueueException.class);
        }
    }
}
