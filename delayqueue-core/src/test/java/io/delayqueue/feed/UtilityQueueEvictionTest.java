package io.delayqueue.feed;

import static java.util.concurrent.TimeUnit.HOURS;
import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.internal.feed.redisson.RedissonDelayedQueue;
import io.delayqueue.internal.feed.redisson.TransferTaskRegistry;
import io.delayqueue.testbed.RedisServer;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.assertj.core.api.InstanceOfAssertFactories;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Tests the utility with more queue codes than it keeps state for. */
class UtilityQueueEvictionTest {

    @AutoClose
    static final RedisServer REDIS = RedisServer.start();

    private final String queueCode = FeedTestApplication.createQueueCode();

    @Test
    void cacheIsBoundedAndEvictedQueueStillDelivers() {
        try (FeedTestApplication app = new FeedTestApplication(
                REDIS.getClient(), queueCode, FeedTestApplication.createFeedSettingsBuilder())) {
            app.util.addDelayQueue("first", 0, HOURS, queueCode);
            for (int i = 0; i < 1100; i++) {
                app.util.addDelayQueue("value", 1, HOURS, "tenant-" + i);
            }
            app.util.addDelayQueue("second", 1, TimeUnit.MILLISECONDS, queueCode);

            assertThat(app.util)
                    .extracting("queues", InstanceOfAssertFactories.MAP)
                    .hasSizeLessThan(1000);
            assertThat(app.startHandler(String.class).awaitPayloads(2)).containsExactlyInAnyOrder("first", "second");
        }
    }

    @Test
    void onlyTransferTasksOfEmptyQueuesAreStopped() {
        try (FeedTestApplication app = new FeedTestApplication(
                        REDIS.getClient(),
                        queueCode,
                        FeedTestApplication.createFeedSettingsBuilder().redisson(true));
                TransferTaskRegistry registry = new TransferTaskRegistry(REDIS.getClient(), 3)) {
            REDIS.executeCommand("ZADD", "redisson_delay_queue_timeout:{shared-0}", "99999999999999", "element");
            for (int i = 0; i < 20; i++) {
                RedissonDelayedQueue queue = app.feeds.feedFactory.getUtilityQueue("shared-" + i);
                registry.ensureStarted(queue, queue.codec());
            }

            FeedTestApplication.waitUntil(() -> listChannels().size() <= 3);
            assertThat(listChannels()).contains("redisson_delay_queue_channel:{shared-0}");
        }
        FeedTestApplication.waitUntil(() -> listChannels().isEmpty());
    }

    private static List<String> listChannels() {
        return ((List<?>) REDIS.executeCommand("PUBSUB", "CHANNELS", "redisson_delay_queue_channel:*"))
                .stream().map(String::valueOf).toList();
    }
}
