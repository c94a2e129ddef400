package io.delayqueue.feed;

import static io.delayqueue.feed.FeedTestApplication.createFeedSettingsBuilder;
import static io.delayqueue.feed.FeedTestApplication.waitUntil;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.delayqueue.DelayQueueSetupException;
import io.delayqueue.internal.feed.batch.BatchTransfer;
import io.delayqueue.internal.feed.batch.FeedSource;
import io.delayqueue.internal.feed.batch.SourcePoller;
import io.delayqueue.internal.feed.redisson.RedissonDelayedQueue;
import io.delayqueue.internal.feed.redisson.RedissonItemDecoder;
import io.delayqueue.internal.producer.FeedWriter;
import io.delayqueue.testbed.RedisServer;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.redisson.client.codec.StringCodec;

class RedissonMigrationTest {

    @AutoClose
    static final RedisServer REDIS = RedisServer.start();

    private static final String OLD_LAYOUT = "struct.pack('dLc0', i, #value, value)";
    private static final String NEW_LAYOUT = "struct.pack('Bc0Lc0', 8, string.format('%08d', i), #value, value)";

    private final String queueCode = FeedTestApplication.createQueueCode();
    private final String sortedSetKey = "redisson_delay_queue_timeout:{" + queueCode + "}";
    private final String offerListKey = "redisson_delay_queue:{" + queueCode + "}";

    @ParameterizedTest
    @CsvSource({"3.15.4,json", "3.21.1,default", "current,default"})
    void migratesValuesAndDueTimesOfEachRedissonVersion(String redissonVersion, String codec) throws Exception {
        String codecName = (String) RedissonVersionRunner.invokeWithVersion(
                redissonVersion, "offerValues", REDIS.getAddress(), queueCode, codec);
        List<Object> dueTimes = readScores(sortedSetKey);
        try (FeedTestApplication app =
                new FeedTestApplication(REDIS.getClient(), queueCode, createFeedSettingsBuilder())) {
            assertThat(app.migration.migrate(queueCode, queueCode, codecName))
                    .isEqualTo(new RedissonMigration.Result(3, 0));
            assertMigrated(app, dueTimes);
        }
    }

    @Test
    void defaultCodecOfRedisson315IsRejectedByNameAndReadableWithRedisson3() throws Exception {
        String codec = (String) RedissonVersionRunner.invokeWithVersion(
                "3.15.4", "offerValues", REDIS.getAddress(), queueCode, "default");
        List<Object> dueTimes = readScores(sortedSetKey);
        try (FeedTestApplication app =
                new FeedTestApplication(REDIS.getClient(), queueCode, createFeedSettingsBuilder())) {
            assertThatThrownBy(() -> app.migration.migrate(queueCode, queueCode, "org.redisson.codec.NoSuchCodec"))
                    .hasMessageContaining("NoSuchCodec");
            assertThatThrownBy(() -> app.migration.migrate(queueCode, queueCode, codec))
                    .isInstanceOf(DelayQueueSetupException.class)
                    .hasMessageContaining("MarshallingCodec");
            assertThatThrownBy(() -> app.migration.migrate(queueCode))
                    .isInstanceOf(DelayQueueSetupException.class)
                    .hasMessageContaining("Kryo5Codec");
            assertThat(readScores(sortedSetKey)).isEqualTo(dueTimes);

            assertThat(RedissonVersionRunner.invokeWithVersion(
                            "3.52.0", "migrateQueue", REDIS.getAddress(), queueCode, codec))
                    .isEqualTo(3L);
            assertMigrated(app, dueTimes);
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void bothElementLayoutsAreDeliveredOnceAndInvalidElementIsDeadLettered(boolean useMigration) {
        long dueMillis = System.currentTimeMillis() - 60_000;
        insertElements(OLD_LAYOUT, 0, 2, dueMillis, 1);
        REDIS.executeCommand("ZADD", sortedSetKey, "" + (dueMillis + 1), "garbage");
        REDIS.executeCommand("RPUSH", offerListKey, "garbage");
        insertElements(NEW_LAYOUT, 2, 4, dueMillis, 1);
        REDIS.executeCommand("RPUSH", queueCode, "already moved");
        try (FeedTestApplication app = new FeedTestApplication(
                REDIS.getClient(),
                queueCode,
                createFeedSettingsBuilder().redisson(!useMigration).redissonCodec(StringCodec.INSTANCE))) {
            if (useMigration) {
                assertThat(app.migration.migrate(queueCode)).isEqualTo(new RedissonMigration.Result(5, 1));
            }
            assertThat(app.startHandler(String.class).awaitPayloads(5))
                    .containsExactly("already moved", "value-0", "value-1", "value-2", "value-3");
            assertThat(app.getReceivedMessages().get(4).delivery().dueAt().toEpochMilli())
                    .isEqualTo(dueMillis + 3);
            waitUntil(() -> app.getQueueCounts().dead() == 1);
            assertThat(REDIS.executeCommand("EXISTS", queueCode, sortedSetKey, offerListKey))
                    .isEqualTo(0L);
        }
    }

    @Test
    void codecMismatchKeepsRawBytesInDeadLetter() {
        insertElements(NEW_LAYOUT, 0, 1, System.currentTimeMillis(), 1);
        try (FeedTestApplication app = new FeedTestApplication(
                        REDIS.getClient(),
                        queueCode,
                        createFeedSettingsBuilder().redisson(true))
                .startHandler(String.class)) {
            waitUntil(() -> app.getQueueCounts().dead() == 1);
            assertThat(REDIS.executeCommand("HVALS", "delayqueue:{" + queueCode + "}:dead-records")
                            .toString())
                    .contains("value-0");
        }
    }

    @Test
    void interruptedMigrationResumesWithoutDuplicates() {
        // The due times are not in insertion order, which is the worst case for removal from Redisson's list.
        insertElements(NEW_LAYOUT, 0, 20_000, System.currentTimeMillis() + 3_600_000, 7919);
        try (FeedTestApplication app = new FeedTestApplication(
                REDIS.getClient(), queueCode, createFeedSettingsBuilder().redissonCodec(StringCodec.INSTANCE))) {
            FeedWriter feedWriter = app.createFeedWriter();
            FeedSource source = RedissonDelayedQueue.ofSharedQueue(
                            app.feeds.feedFactory.getClient(), queueCode, StringCodec.INSTANCE)
                    .source();
            SourcePoller abandonedPoller =
                    app.createPoller(source, SourcePoller.PollMode.MIGRATE, Duration.ofSeconds(1));
            assertThat(new BatchTransfer(
                                    abandonedPoller,
                                    new RedissonItemDecoder(StringCodec.INSTANCE, feedWriter.getCodec()),
                                    feedWriter)
                            .transferBatch())
                    .isEqualTo(1000);

            assertThat(app.migration.migrate(queueCode).moved()).isEqualTo(20_000);
            assertThat(app.getQueueCounts().waiting()).isEqualTo(20_000);
            assertThat(app.migration.migrate(queueCode).moved()).isZero();
            assertThat(REDIS.executeCommand(
                            "EXISTS", sortedSetKey, offerListKey, "delayqueue:{" + queueCode + "}:feed-batches"))
                    .isEqualTo(0L);
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 7919})
    void dueBacklogIsDeliveredOnceForAnyOfferOrder(int strideMillis) {
        insertElements(NEW_LAYOUT, 0, 5000, System.currentTimeMillis() - 300_000, strideMillis);
        insertElements(NEW_LAYOUT, 5000, 5010, System.currentTimeMillis() + 3_600_000, strideMillis);
        try (FeedTestApplication app = new FeedTestApplication(
                REDIS.getClient(),
                queueCode,
                createFeedSettingsBuilder().redisson(true).redissonCodec(StringCodec.INSTANCE))) {
            assertThat(Set.copyOf(app.startHandler(String.class).awaitPayloads(5000)))
                    .hasSize(5000);
            app.awaitDrained();
            assertThat(app.getPayloads()).hasSize(5000);
            assertThat(REDIS.executeCommand("ZCARD", sortedSetKey)).isEqualTo(10L);
            assertThat(REDIS.executeCommand("LLEN", offerListKey)).isEqualTo(10L);
        }
    }

    private void assertMigrated(FeedTestApplication app, List<Object> dueTimes) {
        assertThat(REDIS.executeCommand("EXISTS", sortedSetKey, offerListKey)).isEqualTo(0L);
        String waitingKey = "delayqueue:{" + queueCode + "}:waiting";
        assertThat(readScores(waitingKey)).hasSize(3).isEqualTo(dueTimes);
        app.startHandler(FeedTestApplication.Order.class);
        List<?> ids = (List<?>) REDIS.executeCommand("ZRANGE", waitingKey, "0", "-1");
        for (int i = 0; i < 3; i++) {
            app.engine.service().reschedule(queueCode, (String) ids.get(i), Duration.ZERO);
            assertThat(app.awaitPayloads(i + 1).get(i)).isEqualTo(new FeedTestApplication.Order(i + 1, "订单"));
        }
    }

    private static List<Object> readScores(String key) {
        List<?> entries = (List<?>) REDIS.executeCommand("ZRANGE", key, "0", "-1", "WITHSCORES");
        return IntStream.range(0, entries.size() / 2)
                .<Object>mapToObj(i -> entries.get(2 * i + 1))
                .toList();
    }

    private void insertElements(String layout, int fromIndex, int toIndex, long dueMillis, int strideMillis) {
        String script = """
                for i = ARGV[1], ARGV[2] - 1 do
                  local value = 'value-' .. i
                  local element = %s
                  redis.call('ZADD', KEYS[1], string.format('%%.0f', ARGV[3] + (i * ARGV[4]) %% 200003), element)
                  redis.call('RPUSH', KEYS[2], element)
                end""".formatted(layout);
        REDIS.executeCommand(
                "EVAL",
                script,
                "2",
                sortedSetKey,
                offerListKey,
                "" + fromIndex,
                "" + toIndex,
                "" + dueMillis,
                "" + strideMillis);
    }
}
