package io.delayqueue.internal.feed;

import io.delayqueue.internal.producer.FeedWriter;
import java.lang.reflect.Type;
import java.util.List;
import java.util.function.Supplier;

/** Creates a queue's feeds without starting them. */
public interface FeedFactory {

    /** Returns the Redis client that the feeds use. */
    FeedClient getClient();

    /** Creates the feeds that the queue's settings enable, each with its own writer from {@code writerFactory}. */
    List<FeedThread> createConfiguredFeeds(String queueCode, Type payloadType, Supplier<FeedWriter> writerFactory);

    /** Creates the feed for the values that {@code RedisDelayQueueUtil} adds to the queue. */
    FeedThread createUtilityFeed(String queueCode, FeedWriter feedWriter);
}
