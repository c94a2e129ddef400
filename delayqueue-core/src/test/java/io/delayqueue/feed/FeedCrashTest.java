package io.delayqueue.feed;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.testbed.ChildJvm;
import io.delayqueue.testbed.RedisCluster;
import io.delayqueue.testbed.RedisServer;
import io.delayqueue.testbed.RedisTopology;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.redisson.Redisson;
import org.redisson.config.Config;

/** Kills child JVMs while their feeds are moving items. */
@Tag("slow")
class FeedCrashTest {

    private static final int ITEM_COUNT = 60_000;

    /** Runs a list feed in the child JVM until it is killed. Arguments: the Redis address, and "true" for Cluster. */
    public static void main(String[] arguments) throws InterruptedException {
        Config config = new Config().setNettyThreads(2);
        if (arguments[1].equals("true")) {
            config.useClusterServers().addNodeAddress(arguments[0]).setMasterConnectionMinimumIdleSize(1);
        } else {
            config.useSingleServer().setAddress(arguments[0]).setConnectionMinimumIdleSize(1);
        }
        new FeedTestApplication(
                        Redisson.create(config),
                        "killed",
                        FeedTestApplication.createFeedSettingsBuilder().listKey("source"),
                        FeedTestApplication.createShortLeaseSettings())
                .startHandler(Long.class);
        new CountDownLatch(1).await();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void jvmKillsLoseNoItems(boolean useCluster) {
        try (RedisTopology redis = useCluster ? RedisCluster.start(0) : RedisServer.start();
                FeedTestApplication app = new FeedTestApplication(
                        redis.getClient(),
                        "killed",
                        FeedTestApplication.createFeedSettingsBuilder().listKey("source"))) {
            String item = FeedTestApplication.createListItem(System.currentTimeMillis() + 3_600_000, "1");
            String fillScript = "for i = 1, ARGV[1] do redis.call('LPUSH', KEYS[1], ARGV[2]) end";
            FeedTestApplication.executeCommand(redis, "EVAL", fillScript, "1", "source", "" + ITEM_COUNT, item);
            for (int killCount = 0; killCount < 3; killCount++) {
                long initialLength = (Long) FeedTestApplication.executeCommand(redis, "LLEN", "source");
                try (ChildJvm child = ChildJvm.start(
                        FeedCrashTest.class, redis.getMasters().get(0).getAddress(), "" + useCluster)) {
                    FeedTestApplication.waitUntil(() ->
                            (Long) FeedTestApplication.executeCommand(redis, "LLEN", "source") < initialLength - 1000);
                    child.kill();
                }
            }
            assertThat((Long) FeedTestApplication.executeCommand(redis, "LLEN", "source"))
                    .isPositive();

            app.startHandler(Long.class);
            FeedTestApplication.waitUntil(() -> FeedTestApplication.executeCommand(
                            redis, "EXISTS", "source", "delayqueue:{source}:feed-batches")
                    .equals(0L));
            assertThat(app.getQueueCounts().waiting()).isEqualTo(ITEM_COUNT);
        }
    }
}
