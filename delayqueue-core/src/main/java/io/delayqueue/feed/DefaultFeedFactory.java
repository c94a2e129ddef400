package io.delayqueue.feed;

import io.delayqueue.internal.feed.FeedClient;
import io.delayqueue.internal.feed.FeedFactory;
import io.delayqueue.internal.feed.FeedThread;
import io.delayqueue.internal.feed.collection.ListAndSortedSetFeeds;
import io.delayqueue.internal.feed.expiry.ExpiryFeed;
import io.delayqueue.internal.feed.redisson.RedissonDelayedQueue;
import io.delayqueue.internal.producer.FeedWriter;
import java.lang.reflect.Type;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import org.redisson.client.codec.Codec;

/** Creates the feeds that a queue's {@link FeedSettings} enable. A new kind of feed is added here. */
record DefaultFeedFactory(FeedClient client, Codec defaultCodec, Function<String, FeedSettings> settingsResolver)
        implements FeedFactory {

    @Override
    public FeedClient getClient() {
        return client;
    }

    @Override
    public List<FeedThread> createConfiguredFeeds(
            String queueCode, Type payloadType, Supplier<FeedWriter> writerFactory) {
        FeedSettings feedSettings = settingsResolver.apply(queueCode);
        List<FeedThread> feeds = new ArrayList<>();
        if (feedSettings.redisson()) {
            feeds.add(
                    createSharedQueue(queueCode, feedSettings).createFeed(queueCode, "redisson", writerFactory.get()));
        }
        if (feedSettings.listKey() != null) {
            feeds.add(ListAndSortedSetFeeds.createListFeed(
                    client, queueCode, feedSettings.listKey(), payloadType, writerFactory.get()));
        }
        if (feedSettings.sortedSetKey() != null) {
            feeds.add(ListAndSortedSetFeeds.createSortedSetFeed(
                    client, queueCode, feedSettings.sortedSetKey(), payloadType, writerFactory.get()));
        }
        if (feedSettings.expiryPrefix() != null) {
            feeds.add(new ExpiryFeed(
                    queueCode,
                    client,
                    feedSettings.expiryPrefix(),
                    feedSettings.configureRedis(),
                    writerFactory.get()));
        }
        return feeds;
    }

    @Override
    public FeedThread createUtilityFeed(String queueCode, FeedWriter feedWriter) {
        return RedissonDelayedQueue.ofUtilityQueue(client, queueCode).createFeed(queueCode, "utility", feedWriter);
    }

    /** Returns the RDelayedQueue that {@link RedisDelayQueueUtil} uses for {@code queueCode}. */
    RedissonDelayedQueue getUtilityQueue(String queueCode) {
        FeedSettings feedSettings = settingsResolver.apply(queueCode);
        return feedSettings.redisson()
                ? createSharedQueue(queueCode, feedSettings)
                : RedissonDelayedQueue.ofUtilityQueue(client, queueCode);
    }

    /** Returns the configured codec, or the client's default one. */
    Codec resolveCodec(FeedSettings feedSettings) {
        return feedSettings.redissonCodec() != null ? feedSettings.redissonCodec() : defaultCodec;
    }

    private RedissonDelayedQueue createSharedQueue(String queueCode, FeedSettings feedSettings) {
        return RedissonDelayedQueue.ofSharedQueue(client, queueCode, resolveCodec(feedSettings));
    }
}
