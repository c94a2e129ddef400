package io.delayqueue.feed;

import static io.delayqueue.feed.FeedTestApplication.createFeedSettingsBuilder;
import static io.delayqueue.feed.FeedTestApplication.createListItem;
import static io.delayqueue.feed.FeedTestApplication.waitUntil;
import static java.util.concurrent.TimeUnit.HOURS;
import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.internal.feed.batch.BatchTransfer;
import io.delayqueue.internal.feed.batch.ItemReader;
import io.delayqueue.internal.feed.batch.SourcePoller;
import io.delayqueue.internal.feed.collection.JsonItemParser;
import io.delayqueue.internal.producer.FeedWriter;
import io.delayqueue.testbed.ChildJvm;
import io.delayqueue.testbed.RedisServer;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.redisson.Redisson;
import org.redisson.client.codec.StringCodec;
import org.redisson.config.Config;

class FeedFailureTest {

    @AutoClose
    static final RedisServer REDIS = RedisServer.start("--notify-keyspace-events", "Ex");

    private static final long OVERSIZED_ITEM_BYTES = 9 << 20;
    private static final long DAY_MILLIS = Duration.ofDays(1).toMillis();

    private final String queueCode = FeedTestApplication.createQueueCode();
    private final String sourceKey = "source:" + queueCode;
    private final long pastDueMillis = System.currentTimeMillis() - 1000;

    /** Runs a list feed in a child JVM until it is killed. Arguments: the Redis address, queue code and list key. */
    public static void main(String[] args) throws InterruptedException {
        Config config = new Config().setNettyThreads(2);
        config.useSingleServer().setAddress(args[0]).setConnectionMinimumIdleSize(1);
        new FeedTestApplication(
                        Redisson.create(config),
                        args[1],
                        createFeedSettingsBuilder().listKey(args[2]))
                .startHandler(Long.class);
        new CountDownLatch(1).await();
    }

    @ParameterizedTest
    @ValueSource(strings = {"list", "sorted-set", "redisson"})
    void oversizedItemIsStoredIntactAndOtherItemsAreDelivered(String feedName) {
        String feedSourceKey = feedName.equals("redisson") ? queueCode : sourceKey;
        String insertScript = switch (feedName) {
            case "list" ->
                "redis.call('LPUSH', KEYS[1], '%s', huge, '%s')"
                        .formatted(createListItem(pastDueMillis, "1"), createListItem(pastDueMillis, "2"));
            case "sorted-set" -> "redis.call('ZADD', KEYS[1], ARGV[2], '1', ARGV[2] + 1, huge, ARGV[2] + 2, '2')";
            default -> "redis.call('RPUSH', KEYS[1], '1', huge, '2')";
        };
        REDIS.executeCommand(
                "EVAL",
                "local huge = string.rep('x', ARGV[1]) " + insertScript,
                "1",
                feedSourceKey,
                "" + OVERSIZED_ITEM_BYTES,
                "" + pastDueMillis);
        FeedSettings.FeedSettingsBuilder settings = switch (feedName) {
            case "list" -> createFeedSettingsBuilder().listKey(sourceKey);
            case "sorted-set" -> createFeedSettingsBuilder().sortedSetKey(sourceKey);
            default -> createFeedSettingsBuilder().redisson(true).redissonCodec(StringCodec.INSTANCE);
        };
        try (FeedTestApplication app =
                new FeedTestApplication(REDIS.getClient(), queueCode, settings).startHandler(Long.class)) {
            assertThat(app.awaitPayloads(2)).containsExactly(1L, 2L);
            assertStoredAsOversized(app, feedSourceKey, OVERSIZED_ITEM_BYTES);
        }
    }

    @Test
    void oversizedItemInBatchFromOlderReleaseIsStoredIntact() {
        String setupScript = """
                local function packed(item) return struct.pack('>BdI4', 0, 0, #item) .. item end
                local name = string.rep('b', 22)
                redis.call('HSET', KEYS[1], name, packed(ARGV[2]) .. packed(string.rep('x', ARGV[1])))
                redis.call('ZADD', KEYS[2], 0, name .. string.rep('o', 22))""";
        REDIS.executeCommand(
                "EVAL",
                setupScript,
                "2",
                buildFeedKey(sourceKey, "batches"),
                buildFeedKey(sourceKey, "leases"),
                "" + OVERSIZED_ITEM_BYTES,
                createListItem(pastDueMillis, "1"));
        try (FeedTestApplication app = new FeedTestApplication(
                        REDIS.getClient(),
                        queueCode,
                        createFeedSettingsBuilder().listKey(sourceKey))
                .startHandler(Long.class)) {
            assertThat(app.awaitPayloads(1)).containsExactly(1L);
            assertStoredAsOversized(app, sourceKey, OVERSIZED_ITEM_BYTES);
        }
    }

    @Tag("slow")
    @Test
    void itemOf100MegabytesDoesNotBlockFeedWithSmallHeap() {
        long sizeBytes = 100 << 20;
        String pushScript = "redis.call('LPUSH', KEYS[1], string.rep('x', ARGV[1]), ARGV[2])";
        REDIS.executeCommand(
                "EVAL", pushScript, "1", sourceKey, "" + sizeBytes, createListItem(pastDueMillis + DAY_MILLIS, "1"));
        try (ChildJvm child = ChildJvm.start(
                        List.of("-Xmx256m"), FeedFailureTest.class, REDIS.getAddress(), queueCode, sourceKey);
                FeedTestApplication observer =
                        new FeedTestApplication(REDIS.getClient(), queueCode, createFeedSettingsBuilder())) {
            waitUntil(() -> observer.getQueueCounts().waiting() == 1);
            assertStoredAsOversized(observer, sourceKey, sizeBytes);
            assertThat(child.getOutput()).noneMatch(line -> line.contains("OutOfMemoryError"));
        }
    }

    private void assertStoredAsOversized(FeedTestApplication app, String feedSourceKey, long sizeBytes) {
        waitUntil(() -> app.getQueueCounts().dead() == 1);
        String oversizedKey = buildFeedKey(feedSourceKey, "oversized");
        List<?> fields = (List<?>) REDIS.executeCommand("HKEYS", oversizedKey);
        assertThat(fields).hasSize(1);
        String field = (String) fields.get(0);
        assertThat(REDIS.executeCommand("HSTRLEN", oversizedKey, field)).isEqualTo(sizeBytes);
        assertThat(app.getDeadLetterErrors())
                .singleElement()
                .asString()
                .contains(sizeBytes + " bytes", oversizedKey, field);
        REDIS.executeCommand("DEL", oversizedKey);
    }

    @Test
    void errorFailsOnlyOneStepEvenIfLoggingFails() {
        REDIS.executeCommand("RPUSH", queueCode, "1", "2", "3");
        AtomicInteger serializationCount = new AtomicInteger();
        FeedTestApplication.SerializationHook serializationHook = payload -> {
            if (payload.equals("2") && serializationCount.incrementAndGet() <= 2) {
                throw serializationCount.get() == 1 ? new OutOfMemoryError() : new UnprintableError();
            }
        };
        try (FeedTestApplication app = new FeedTestApplication(
                REDIS.getClient(),
                queueCode,
                createFeedSettingsBuilder().redisson(true).redissonCodec(StringCodec.INSTANCE),
                serializationHook)) {
            assertThat(app.startHandler(Long.class).awaitPayloads(3)).containsExactly(1L, 2L, 3L);
            waitUntil(() -> app.getFeedError().isEmpty());
            assertThat(serializationCount).hasValue(3);
            assertThat(app.getQueueCounts().dead()).isZero();
        }
    }

    @Test
    void itemThatAlwaysFailsReaderIsDeadLetteredAndOtherItemsAreDelivered() {
        REDIS.executeCommand("RPUSH", queueCode, "1", "2", "3");
        FeedTestApplication.SerializationHook serializationHook = payload -> {
            if (payload.equals("2")) {
                throw new StackOverflowError();
            }
        };
        FeedSettings.FeedSettingsBuilder settings =
                createFeedSettingsBuilder().redisson(true).redissonCodec(StringCodec.INSTANCE);
        try (FeedTestApplication app = new FeedTestApplication(
                        REDIS.getClient(), queueCode, settings, serializationHook)
                .startHandler(Long.class)) {
            assertThat(app.awaitPayloads(2)).containsExactly(1L, 3L);
            waitUntil(() -> app.getQueueCounts().dead() == 1);
            assertThat(app.getDeadLetterErrors()).singleElement().asString().contains("StackOverflowError");
        }
    }

    @Test
    void ownerWithExpiredLeaseDoesNotOverwriteNewerItem() {
        String itemTemplate = "{\"id\":\"x\",\"delayTime\":" + (pastDueMillis + DAY_MILLIS) + ",\"content\":%d}";
        REDIS.executeCommand("LPUSH", sourceKey, itemTemplate.formatted(1));
        try (FeedTestApplication app =
                new FeedTestApplication(REDIS.getClient(), queueCode, createFeedSettingsBuilder())) {
            BatchTransfer otherTransfer = createBatchTransfer(app, () -> {});
            BatchTransfer stallingTransfer = createBatchTransfer(app, () -> {
                REDIS.executeCommand("LPUSH", sourceKey, itemTemplate.formatted(2));
                waitUntil(() -> otherTransfer.transferBatch() == 1);
                waitUntil(() -> otherTransfer.transferBatch() == 1);
            });
            assertThat(stallingTransfer.transferBatch()).isZero();

            app.engine.service().reschedule(queueCode, "x", Duration.ZERO);
            assertThat(app.startHandler(Long.class).awaitPayloads(1)).containsExactly(2L);
        }
    }

    @Test
    void ownerWithExpiredLeaseContinuesWithoutContention() {
        REDIS.executeCommand("LPUSH", sourceKey, createListItem(pastDueMillis, "1"));
        try (FeedTestApplication app =
                new FeedTestApplication(REDIS.getClient(), queueCode, createFeedSettingsBuilder())) {
            assertThat(createBatchTransfer(app, () -> REDIS.executeCommand("BLPOP", "nothing", "1.1"))
                            .transferBatch())
                    .isOne();
            assertThat(app.getQueueCounts().waiting()).isOne();
        }
    }

    /** Creates a transfer with a 1 s lease that runs {@code stallAction} between leasing and storing each item. */
    private BatchTransfer createBatchTransfer(FeedTestApplication app, Runnable stallAction) {
        FeedWriter feedWriter = app.createFeedWriter();
        JsonItemParser parser = new JsonItemParser(Long.class, feedWriter.getCodec());
        ItemReader reader = item -> {
            stallAction.run();
            return parser.parseListItem(item);
        };
        return new BatchTransfer(
                app.createPoller(app.createListSource(sourceKey), SourcePoller.PollMode.FEED, Duration.ofSeconds(1)),
                reader,
                feedWriter);
    }

    @Test
    void farFutureBatchLeaseExpiresAfterLeaseDuration() {
        REDIS.executeCommand("LPUSH", sourceKey, createListItem(pastDueMillis, "1"));
        try (FeedTestApplication app = new FeedTestApplication(
                REDIS.getClient(),
                queueCode,
                createFeedSettingsBuilder().listKey(sourceKey),
                FeedTestApplication.createShortLeaseSettings())) {
            app.createPoller(app.createListSource(sourceKey), SourcePoller.PollMode.FEED, Duration.ofSeconds(1))
                    .pollBatch();
            String leaseMember = (String)
                    ((List<?>) REDIS.executeCommand("ZRANGE", buildFeedKey(sourceKey, "leases"), "0", "0")).get(0);
            REDIS.executeCommand(
                    "ZADD", buildFeedKey(sourceKey, "leases"), "" + (pastDueMillis + DAY_MILLIS), leaseMember);
            REDIS.executeCommand("LPUSH", sourceKey, createListItem(pastDueMillis, "2"));

            assertThat(app.startHandler(Long.class).awaitPayloads(2)).containsExactly(1L, 2L);
        }
    }

    @Test
    void farFutureLeaderLeaseExpiresAfterLeaseDuration() {
        REDIS.executeCommand("SET", "delayqueue:{" + queueCode + "}:expiry-lease", "dead", "PX", "" + DAY_MILLIS);
        try (FeedTestApplication app = new FeedTestApplication(
                        REDIS.getClient(),
                        queueCode,
                        createFeedSettingsBuilder().expiryPrefix(sourceKey))
                .startHandler(String.class)) {
            waitUntil(() -> app.getFeedError().isEmpty());
            REDIS.executeCommand("SET", sourceKey, "", "PX", "1");
            assertThat(app.awaitPayloads(1)).containsExactly(sourceKey);
        }
    }

    /** Redisson's transfer task uses the JVM's clock. It is detected by its subscription to the queue's channel. */
    @Test
    void transferTaskStartsOnlyForSharedQueue() {
        String channelPattern = "redisson_delay_queue_channel:*" + queueCode + "}*";
        try (FeedTestApplication utilityApp =
                        new FeedTestApplication(REDIS.getClient(), queueCode, createFeedSettingsBuilder());
                FeedTestApplication sharedQueueApp = new FeedTestApplication(
                        REDIS.getClient(),
                        queueCode,
                        createFeedSettingsBuilder().redisson(true))) {
            utilityApp.util.addDelayQueue("a", 1, HOURS, queueCode);
            assertThat((List<?>) REDIS.executeCommand("PUBSUB", "CHANNELS", channelPattern))
                    .isEmpty();

            sharedQueueApp.util.addDelayQueue("a", 1, HOURS, queueCode);
            assertThat((List<?>) REDIS.executeCommand("PUBSUB", "CHANNELS", channelPattern))
                    .hasSize(1);
        }
    }

    private static String buildFeedKey(String feedSourceKey, String name) {
        return "delayqueue:{" + feedSourceKey + "}:feed-" + name;
    }

    /** Simulates a heap that is still exhausted when the failure is logged. */
    private static final class UnprintableError extends OutOfMemoryError {
        private static final long serialVersionUID = 1L;

        @Override
        public String getMessage() {
            throw new OutOfMemoryError();
        }
    }
}
