package io.delayqueue.feed;

import static io.delayqueue.feed.FeedTestApplication.createFeedSettingsBuilder;
import static io.delayqueue.feed.FeedTestApplication.createListItem;
import static io.delayqueue.feed.FeedTestApplication.waitUntil;
import static java.util.concurrent.TimeUnit.HOURS;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.delayqueue.QueueSettings;
import io.delayqueue.internal.feed.batch.BatchTransfer;
import io.delayqueue.internal.feed.batch.SourcePoller;
import io.delayqueue.internal.feed.collection.JsonItemParser;
import io.delayqueue.internal.producer.FeedWriter;
import io.delayqueue.internal.store.StoreException;
import io.delayqueue.testbed.DroppedReply;
import io.delayqueue.testbed.FaultProxy;
import io.delayqueue.testbed.RedisServer;
import io.delayqueue.testbed.RedisTopology;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;

class StandaloneFeedsTest extends FeedContract {

    @AutoClose
    static final RedisServer REDIS = RedisServer.start();

    @Override
    RedisTopology getRedis() {
        return REDIS;
    }

    @Test
    void itemsStayInSourceWhileRedisIsOutOfMemory() {
        pushDueItems(100);
        try (FeedTestApplication app = new FeedTestApplication(
                getClient(), queueCode, createFeedSettingsBuilder().listKey(sourceKey))) {
            executeCommand("CONFIG", "SET", "maxmemory", "1");
            try {
                app.startHandler(Long.class);
                waitUntil(() -> app.getFeedError().contains("maxmemory"));
                assertThat(executeCommand("LLEN", sourceKey)).isEqualTo(100L);
            } finally {
                executeCommand("CONFIG", "SET", "maxmemory", "0");
            }
            assertThat(app.awaitPayloads(100)).hasSize(100);
            waitUntil(() -> app.getFeedError().isEmpty());
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"feed-batches", ":messages"})
    void lostReplyNeitherLosesNorDuplicatesItems(String commandSubstring) {
        try (FaultProxy proxy = FaultProxy.start(REDIS)) {
            RedissonClient client = createShortTimeoutClient(proxy);
            try (FeedTestApplication app = new FeedTestApplication(
                    client, queueCode, createFeedSettingsBuilder().listKey(sourceKey))) {
                // The first transfer loads the scripts, so that the dropped reply is not NOSCRIPT.
                SourcePoller poller = app.createPoller(
                        app.createListSource(sourceKey), SourcePoller.PollMode.FEED, Duration.ofSeconds(30));
                FeedWriter feedWriter = app.createFeedWriter();
                BatchTransfer batchTransfer = new BatchTransfer(
                        poller, new JsonItemParser(Long.class, feedWriter.getCodec())::parseListItem, feedWriter);
                pushDueItems(1);
                assertThat(batchTransfer.transferBatch()).isOne();

                pushDueItems(10);
                DroppedReply droppedReply = proxy.dropNextReply(commandSubstring);
                try {
                    batchTransfer.transferBatch();
                } catch (StoreException lostReplyError) {
                    batchTransfer.transferBatch();
                }
                assertThat(droppedReply.isDropped()).isTrue();
                assertThat(batchTransfer.transferBatch()).isZero();
                assertThat(app.getQueueCounts().waiting()).isEqualTo(11);
                assertThat(findKeys("*" + sourceKey + "*")).isEmpty();
            } finally {
                client.shutdown();
            }
        }
    }

    @Test
    void getDelayQueueSurvivesUnresponsiveConnection() throws Exception {
        try (FaultProxy proxy = FaultProxy.start(REDIS);
                FeedTestApplication producer =
                        new FeedTestApplication(getClient(), queueCode, createFeedSettingsBuilder())) {
            RedissonClient client = createShortTimeoutClient(proxy);
            ExecutorService executor = Executors.newSingleThreadExecutor();
            try (FeedTestApplication consumerApp =
                    new FeedTestApplication(client, queueCode, createFeedSettingsBuilder())) {
                Future<String> valueFuture =
                        executor.submit(() -> consumerApp.util.getDelayQueue(queueCode, String.class));
                proxy.blackHoleOpenConnections();
                producer.util.addDelayQueue("through", 500, MILLISECONDS, queueCode);
                assertThat(valueFuture.get(60, SECONDS)).isEqualTo("through");
            } finally {
                executor.shutdownNow();
                client.shutdown();
            }
        }
    }

    @Test
    void itemWithOnlyUnknownFieldsIsDeadLettered() {
        executeCommand("LPUSH", sourceKey, createListItem(System.currentTimeMillis(), "{\"order_id\":\"secret\"}"));
        try (FeedTestApplication app = new FeedTestApplication(
                        getClient(),
                        queueCode,
                        createFeedSettingsBuilder().listKey(sourceKey),
                        QueueSettings.DEFAULTS.toBuilder().retryDelays(List.of()))
                .startHandler(FeedTestApplication.Order.class)) {
            waitUntil(() -> app.getQueueCounts().dead() == 1);
            assertThat(app.getDeadLetterErrors().get(0))
                    .contains("none of the fields of " + FeedTestApplication.Order.class.getName())
                    .doesNotContain("secret");
            assertThat(app.getPayloads()).isEmpty();
        }
    }

    @Test
    void itemWithSameIdReplacesMessageAndOversizedItemIsDeadLettered() {
        long dueMillis = System.currentTimeMillis();
        executeCommand("LPUSH", sourceKey, "{\"id\":7,\"delayTime\":" + (dueMillis + 60_000) + ",\"content\":\"old\"}");
        executeCommand("LPUSH", sourceKey, createListItem(dueMillis, "\"" + "x".repeat(200) + "\""));
        executeCommand("LPUSH", sourceKey, "{\"id\":\"7\",\"delayTime\":" + dueMillis + ",\"content\":\"new\"}");
        QueueSettings.QueueSettingsBuilder smallPayloadSettings =
                QueueSettings.DEFAULTS.toBuilder().maxPayloadSize(100);
        try (FeedTestApplication app = new FeedTestApplication(
                        getClient(), queueCode, createFeedSettingsBuilder().listKey(sourceKey), smallPayloadSettings)
                .startHandler(String.class)) {
            assertThat(app.awaitPayloads(1)).containsExactly("new");
            assertThat(app.getReceivedMessages().get(0).delivery().id()).isEqualTo("7");
            waitUntil(() -> app.getQueueCounts().dead() == 1);
            assertThat(app.getQueueCounts().waiting()).isZero();
            assertThat(app.getDeadLetterErrors().toString()).contains("max-payload-size");
        }
    }

    @Test
    void groupedItemsAreDeliveredInListOrder() {
        String itemTemplate =
                "{\"delayTime\":" + System.currentTimeMillis() + ",\"id\":\"%s\",\"group\":%s,\"content\":%d}";
        executeCommand(
                "LPUSH", sourceKey, itemTemplate.formatted("c", "7", 1), itemTemplate.formatted("b", "\"7\"", 2));
        executeCommand(
                "LPUSH", sourceKey, itemTemplate.formatted("a", "7.0", 3), itemTemplate.formatted("bad", "[7]", 4));
        QueueSettings.QueueSettingsBuilder concurrentSettings =
                QueueSettings.DEFAULTS.toBuilder().concurrency(8);
        try (FeedTestApplication app = new FeedTestApplication(
                        getClient(), queueCode, createFeedSettingsBuilder().listKey(sourceKey), concurrentSettings)
                .startHandler(Long.class)) {
            assertThat(app.awaitPayloads(3)).containsExactly(1L, 2L, 3L);
            assertThat(app.getReceivedMessages())
                    .allSatisfy(
                            message -> assertThat(message.delivery().group()).contains("7"));
            waitUntil(() -> app.getQueueCounts().dead() == 1);
            assertThat(app.getDeadLetterErrors()).singleElement().asString().contains("The group is neither");
        }
    }

    @Test
    void groupedItemForPartitionedQueueIsDeadLetteredAndOtherItemsAreDelivered() {
        long dueMillis = System.currentTimeMillis();
        executeCommand(
                "LPUSH",
                sourceKey,
                "{\"delayTime\":" + dueMillis + ",\"group\":\"g\",\"content\":1}",
                createListItem(dueMillis, "2"));
        try (FeedTestApplication partitionedApp = new FeedTestApplication(
                        getClient(),
                        queueCode,
                        createFeedSettingsBuilder(),
                        QueueSettings.DEFAULTS.toBuilder().partitions(2));
                FeedTestApplication app = new FeedTestApplication(
                        getClient(), queueCode, createFeedSettingsBuilder().listKey(sourceKey))) {
            // Only partitionedApp configures partitions, so app must read the partition count from Redis.
            partitionedApp.engine.service().cancel(queueCode, "none");
            assertThat(app.startHandler(Long.class).awaitPayloads(1)).containsExactly(2L);
            waitUntil(() -> app.getQueueCounts().dead() == 1);
            assertThat(app.getDeadLetterErrors()).singleElement().asString().contains("2 partitions");
        }
    }

    @Test
    void wrongKeyTypeIsReportedInStatusAndFeedRestartsAfterStop() {
        executeCommand("SET", sourceKey, "text");
        try (FeedTestApplication app = new FeedTestApplication(
                        getClient(), queueCode, createFeedSettingsBuilder().listKey(sourceKey))
                .startHandler(Long.class)) {
            waitUntil(() -> app.getFeedError().contains("WRONGTYPE"));
            app.engine.stop(Duration.ofSeconds(30)).join();
            assertThat(app.engine.feedStatus()).isEmpty();

            executeCommand("DEL", sourceKey);
            pushDueItems(1);
            app.engine.start();
            assertThat(app.awaitPayloads(1)).containsExactly(0L);
        }
    }

    @Test
    void utilityRejectsInvalidInputAndStoresNothing() {
        try (FeedTestApplication app = new FeedTestApplication(getClient(), queueCode, createFeedSettingsBuilder())) {
            assertThatThrownBy(() -> app.util.addDelayQueue(null, 1, SECONDS, queueCode))
                    .hasMessageContaining("value");
            assertThatThrownBy(() -> app.util.addDelayQueue("a", Long.MAX_VALUE, HOURS, queueCode))
                    .hasMessageContaining("100 years");
            assertThatThrownBy(() -> app.util.addDelayQueue("a", 1, SECONDS, "a b"))
                    .hasMessageContaining("queue code");
            assertThatThrownBy(() -> app.util.addDelayQueue("a".repeat(1 << 20), 1, SECONDS, queueCode))
                    .hasMessageContaining("max-payload-size");
            assertThat(findKeys("*" + queueCode + "}*")).isEmpty();
        }
    }

    @Test
    void idleQueueWithTwoFeedsSendsAtMost20CommandsPerSecond() {
        try (FeedTestApplication app = new FeedTestApplication(
                getClient(),
                queueCode,
                createFeedSettingsBuilder().listKey(sourceKey).sortedSetKey(sourceKey + ":times"),
                // With an expiry, each poll also reads the group keys.
                QueueSettings.DEFAULTS.toBuilder().expireAfter(Duration.ofHours(1)))) {
            app.startHandler(Long.class);
            // Skip the fast polling after start-up. The BLPOP that waits and one INFO add 2 to the count.
            executeCommand("BLPOP", "nothing", "2");
            long startNanos = System.nanoTime();
            long initialCommandCount = Long.parseLong(REDIS.getInfoField("total_commands_processed"));
            executeCommand("BLPOP", "nothing", "9");
            long commandCount =
                    Long.parseLong(REDIS.getInfoField("total_commands_processed")) - initialCommandCount - 2;
            assertThat(commandCount * 1e9 / (System.nanoTime() - startNanos)).isBetween(1.0, 20.0);
        }
    }

    private static RedissonClient createShortTimeoutClient(FaultProxy proxy) {
        Config config = proxy.createConfig();
        config.useSingleServer().setTimeout(1000);
        return Redisson.create(config);
    }
}
