package io.delayqueue.feed;

import io.delayqueue.DelayQueueException;
import io.delayqueue.DelayQueueSetupException;
import io.delayqueue.FeedIntake;
import io.delayqueue.internal.feed.redisson.DelayedQueueMigrator;
import io.delayqueue.internal.feed.redisson.RedissonCodecs;
import io.delayqueue.internal.feed.redisson.RedissonDelayedQueue;
import io.delayqueue.internal.producer.FeedWriter;
import io.delayqueue.internal.support.Validation;
import java.util.function.Function;
import org.redisson.client.codec.Codec;

/**
 * Moves all values of an RDelayedQueue and its deque into the engine, preserving their due times. An interrupted call
 * loses no value, and the next call resumes the migration; up to 1,000 messages that are due by then may be delivered
 * twice. Thread-safe; several instances may migrate the same queue concurrently.
 */
public final class RedissonMigration {

    private final DefaultFeedFactory feedFactory;
    private final Function<String, FeedIntake> writerFactory;

    /** Creates a migration from the engine's {@code feeds}, with {@code engine::intake} as {@code writerFactory}. */
    public RedissonMigration(Feeds feeds, Function<String, FeedIntake> writerFactory) {
        this.feedFactory = feeds.feedFactory;
        this.writerFactory = writerFactory;
    }

    /**
     * The result of one {@code migrate} call.
     *
     * @param moved the number of values stored as waiting messages
     * @param unreadable the number of values stored as dead letters
     */
    public record Result(long moved, long unreadable) {}

    /** Migrates the deque named {@code queueCode}, with {@code feeds.redisson.codec} or else the client's codec. */
    public Result migrate(String queueCode) {
        return migrate(
                queueCode,
                queueCode,
                feedFactory.resolveCodec(feedFactory.settingsResolver().apply(Validation.checkQueueCode(queueCode))));
    }

    /** Migrates the deque {@code dequeName} to {@code queueCode}, with a new instance of {@code codecClassName}. */
    public Result migrate(String dequeName, String queueCode, String codecClassName) {
        return migrate(
                dequeName, queueCode, RedissonCodecs.createCodec(Validation.requireNonNull(codecClassName, "codec")));
    }

    /**
     * Migrates the deque {@code dequeName} and its RDelayedQueue to {@code queueCode}, and blocks until both are empty.
     *
     * @throws DelayQueueSetupException if {@code codec} can decode none of a sample of the values; nothing is removed
     * @throws DelayQueueException if Redis fails for 10 seconds or is out of memory, or the thread is interrupted
     */
    public Result migrate(String dequeName, String queueCode, Codec codec) {
        RedissonDelayedQueue queue = RedissonDelayedQueue.ofSharedQueue(
                feedFactory.getClient(),
                Validation.requireNonNull(dequeName, "deque name"),
                Validation.requireNonNull(codec, "codec"));
        FeedWriter feedWriter = (FeedWriter) writerFactory.apply(queueCode);
        long itemCount = DelayedQueueMigrator.migrateQueue(queue, queueCode, feedWriter);
        return new Result(itemCount - feedWriter.getDeadLetterCount(), feedWriter.getDeadLetterCount());
    }
}
