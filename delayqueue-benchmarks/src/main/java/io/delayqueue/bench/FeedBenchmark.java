package io.delayqueue.bench;

import static io.delayqueue.bench.ResultRow.Target.atLeast;
import static io.delayqueue.bench.ResultRow.Target.atMost;

import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.feed.FeedSettings;
import io.delayqueue.feed.Feeds;
import io.delayqueue.feed.RedisDelayQueueUtil;
import io.delayqueue.feed.RedissonMigration;
import io.delayqueue.redis.RedisSettings;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.redisson.client.codec.StringCodec;

/** Measures each feed from its source key to the acknowledgement, and the migration from RDelayedQueue. */
final class FeedBenchmark {

    private static final FeedSettings REDISSON_FEED_SETTINGS = FeedSettings.NONE.toBuilder()
            .redisson(true)
            .redissonCodec(StringCodec.INSTANCE)
            .build();

    private static final FeedSettings EXPIRY_FEED_SETTINGS =
            FeedSettings.NONE.toBuilder().expiryPrefix("order:").build();

    private FeedBenchmark() {}

    static List<ResultRow> measureFeeds(BenchmarkContext context) {
        MessageSet messageSet = MessageSet.of(50_000);
        QueueAdapter baseline = context.adapters.get(1);
        String json = "\"" + messageSet.createPayload() + "\"";
        String pastEpochMillis = Long.toString(System.currentTimeMillis());
        FeedSettings listSettings =
                FeedSettings.NONE.toBuilder().listKey("source").build();
        FeedSettings sortedSetSettings =
                FeedSettings.NONE.toBuilder().sortedSetKey("source").build();
        return List.of(
                context.measureInterleaved(
                                "Redisson feed to 16 workers, or 16 threads in `take()`, per second",
                                List.of(context.delayQueue, baseline),
                                3,
                                adapter -> {
                                    baseline.createDueBacklog(messageSet);
                                    return adapter == baseline
                                            ? context.measureRate(
                                                    messageSet.count(),
                                                    () -> baseline.timeDrain(messageSet.count(), 16, 0))
                                            : measureFeedRate(context, REDISSON_FEED_SETTINGS, messageSet);
                                })
                        .compareWith(RDelayedQueueAdapter.NAME, atLeast(1)),
                context.measureSingleAdapter("List feed to 16 workers, per second", context.delayQueue, delayQueue -> {
                    fillSource(
                            context,
                            messageSet,
                            "LPUSH",
                            i -> Stream.of("{\"delayTime\":" + pastEpochMillis + ",\"content\":" + json + "}"));
                    return measureFeedRate(context, listSettings, messageSet);
                }),
                context.measureSingleAdapter(
                        "Sorted-set feed to 16 workers, per second", context.delayQueue, delayQueue -> {
                            fillSource(
                                    context,
                                    messageSet,
                                    "ZADD",
                                    i -> Stream.of(pastEpochMillis, "\"" + messageSet.getId(i) + json.substring(16)));
                            return measureFeedRate(context, sortedSetSettings, messageSet);
                        }),
                context.measureSingleAdapter(
                        "Key-expiry feed to 16 workers, per second",
                        context.delayQueue,
                        delayQueue -> measureExpiryFeedRate(context)));
    }

    private static void fillSource(
            BenchmarkContext context, MessageSet messageSet, String command, IntFunction<Stream<String>> itemFactory) {
        for (int startIndex = 0; startIndex < messageSet.count(); startIndex += 1000) {
            Stream<String> items =
                    IntStream.range(startIndex, startIndex + 1000).boxed().flatMap(itemFactory::apply);
            context.redis.executeCommand(
                    Stream.concat(Stream.of(command, "source"), items).toArray(String[]::new));
        }
    }

    private static Feeds createFeeds(BenchmarkContext context, FeedSettings settings) {
        return new Feeds(context.client, RedisSettings.DEFAULTS, queueCode -> settings);
    }

    private static DelayQueueEngine createEngine(
            BenchmarkContext context, FeedSettings settings, LongAdder handledCount) {
        return context.delayQueue
                .createEngineBuilder(16)
                .feeds(createFeeds(context, settings))
                .handler(String.class, CountingHandler.of(DelayQueueAdapter.QUEUE, handledCount, 0))
                .build();
    }

    private static Measurement measureFeedRate(BenchmarkContext context, FeedSettings settings, MessageSet messageSet) {
        LongAdder handledCount = new LongAdder();
        List<DelayQueueEngine> engines = List.of(createEngine(context, settings, handledCount));
        return context.measureRate(
                messageSet.count(),
                () -> DelayQueueAdapter.timeDrain(engines, () -> handledCount.sum() >= messageSet.count()));
    }

    /** Times from the moment at which all keys expire, so Redis's active expiry cycle is included. */
    private static Measurement measureExpiryFeedRate(BenchmarkContext context) {
        int keyCount = 50_000;
        return withExpiryFeed(context, handledCount -> {
            long expiryEpochMillis = System.currentTimeMillis() + 1000;
            createExpiringKeys(context, "order:", keyCount, expiryEpochMillis);
            LoadGenerator.sleepMillis(expiryEpochMillis - System.currentTimeMillis());
            return context.measureRate(
                    keyCount,
                    () -> LoadGenerator.measureDuration(
                            () -> LoadGenerator.waitUntil(() -> handledCount.sum() >= keyCount)));
        });
    }

    /** Redis finds expired keys by sampling keys with a TTL, so many keys with a long TTL delay the notifications. */
    static List<ResultRow> measureExpiryLag(BenchmarkContext context) {
        context.flushRedis();
        createExpiringKeys(context, "other:", 100_000, System.currentTimeMillis() + MessageSet.HOUR_MILLIS);
        LongAdder reportedCount = withExpiryFeed(context, handledCount -> {
            createExpiringKeys(context, "order:", 1000, System.currentTimeMillis() + 1000);
            LoadGenerator.sleepMillis(21_000);
            return handledCount;
        });
        return List.of(
                new ResultRow(
                        "Expiries reported within 20 s, among 100,000 other keys with a TTL, %",
                        Measurement.of(reportedCount.sum() / 10.0)),
                new ResultRow(
                        "Lateness p99 of `schedule` among the same keys, ms",
                        Measurement.of(context.delayQueue.measureLatenessP99Millis(1000))));
    }

    /** Runs {@code action} while a key-expiry feed is active, and passes it the counter of handled expiries. */
    private static <T> T withExpiryFeed(BenchmarkContext context, Function<LongAdder, T> action) {
        LongAdder handledCount = new LongAdder();
        context.redis.executeCommand("CONFIG", "SET", "notify-keyspace-events", "Ex");
        try (DelayQueueEngine engine = createEngine(context, EXPIRY_FEED_SETTINGS, handledCount)) {
            engine.start();
            return action.apply(handledCount);
        } finally {
            context.redis.executeCommand("CONFIG", "SET", "notify-keyspace-events", "");
        }
    }

    private static void createExpiringKeys(
            BenchmarkContext context, String prefix, int keyCount, long expiryEpochMillis) {
        String script = "for i = 1, ARGV[2] do redis.call('SET', ARGV[1] .. i, '', 'PXAT', ARGV[3]) end";
        context.redis.executeCommand("EVAL", script, "0", prefix, "" + keyCount, "" + expiryEpochMillis);
    }

    static List<ResultRow> measureMigration(BenchmarkContext context) {
        Feeds feeds = createFeeds(context, REDISSON_FEED_SETTINGS);
        QueueAdapter baseline = context.adapters.get(1);
        List<Measurement> scriptDurations = new ArrayList<>();
        ResultRow migrationRow = context.measureInterleaved(
                "Migrate 200,000 from an RDelayedQueue, s", List.of(context.delayQueue), 1, delayQueue -> {
                    baseline.timeBulkSchedule(MessageSet.of(200_000));
                    RedissonMigration migration = new RedissonMigration(feeds, delayQueue.getEngine()::intake);
                    return measureSeconds(
                            context,
                            scriptDurations,
                            () -> Comparisons.requireTrue(
                                    migration.migrate(DelayQueueAdapter.QUEUE).moved() == 200_000,
                                    "the migration moved 200,000 messages"));
                });
        ResultRow removalRow = context.measureInterleaved(
                "`removeDelayQueue` of the newest among 100,000, s", List.of(context.delayQueue), 1, delayQueue -> {
                    baseline.timeBulkSchedule(MessageSet.of(100_000));
                    try (RedisDelayQueueUtil utility = new RedisDelayQueueUtil(feeds, delayQueue.getEngine()::intake)) {
                        utility.addDelayQueue("newest", 2, TimeUnit.HOURS, DelayQueueAdapter.QUEUE);
                        return measureSeconds(
                                context,
                                scriptDurations,
                                () -> Comparisons.requireTrue(
                                        utility.removeDelayQueue("newest", DelayQueueAdapter.QUEUE),
                                        "removeDelayQueue returned true"));
                    }
                });
        return List.of(
                migrationRow.checkTarget(atMost(30)),
                removalRow,
                new ResultRow("Longest script in the two rows above, ms", Measurement.computeMax(scriptDurations))
                        .checkTarget(atMost(50)));
    }

    private static Measurement measureSeconds(
            BenchmarkContext context, List<Measurement> scriptDurations, Runnable action) {
        List<Duration> durations = new ArrayList<>();
        scriptDurations.add(Measurement.of(
                context.measureMaxScriptMillis(() -> durations.add(LoadGenerator.measureDuration(action)))));
        return Measurement.of(durations.get(0).toNanos() / 1e9);
    }
}
