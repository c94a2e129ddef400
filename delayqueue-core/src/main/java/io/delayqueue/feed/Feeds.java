package io.delayqueue.feed;

import io.delayqueue.internal.feed.FeedClient;
import io.delayqueue.internal.feed.FeedsHandle;
import io.delayqueue.internal.redis.FeedScriptExecutor;
import io.delayqueue.redis.RedisSettings;
import java.util.function.Function;
import org.redisson.api.RedissonClient;

/**
 * Configures an engine's feeds, which move items that other programs write to Redis into its queues. Pass it to
 * {@code EngineBuilder.feeds}. A queue's feeds run on the instances that have its handler, while the engine is started.
 * The caller owns the Redisson client: this class never shuts it down.
 */
public final class Feeds extends FeedsHandle {

    final DefaultFeedFactory feedFactory;

    /**
     * Creates the configuration, and sends no command.
     *
     * @param redisson the client that the engine's store uses
     * @param redis the settings of that store
     * @param settings returns the feed settings for a queue code
     */
    public Feeds(RedissonClient redisson, RedisSettings redis, Function<String, FeedSettings> settings) {
        this(new DefaultFeedFactory(
                new FeedClient(redisson, new FeedScriptExecutor(redisson, redis.keyPrefix())),
                // Resolved now, since getBucket uses the thread's tenant and class loader. It sends no command.
                redisson.getBucket("any").getCodec(),
                settings));
    }

    private Feeds(DefaultFeedFactory feedFactory) {
        super(feedFactory);
        this.feedFactory = feedFactory;
    }
}
