package io.delayqueue.internal.feed.redisson;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.delayqueue.internal.feed.batch.FeedItem;
import io.delayqueue.internal.feed.batch.LeasedBatch;
import io.delayqueue.internal.feed.batch.SourcePoller;
import io.delayqueue.internal.producer.FeedWriter;
import io.delayqueue.internal.store.StoreException;
import io.delayqueue.internal.support.retry.Retrier;
import io.delayqueue.internal.support.retry.ThrottledFailureLogger;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.redisson.client.codec.Codec;

/**
 * Implements one {@code RedisDelayQueueUtil.getDelayQueue} call. It polls and leases a due value instead of using
 * BLPOP, which loses the value if Redis sends it to a dead connection.
 */
public final class BlockingTake<T> {

    private final SourcePoller poller;
    private final @Nullable Codec redissonCodec;
    private final Class<T> valueType;
    private final FeedWriter feedWriter;
    private final ThrottledFailureLogger failureLogger;

    /** Creates the operation, and sends no command. */
    public BlockingTake(String queueCode, RedissonDelayedQueue queue, Class<T> valueType, FeedWriter feedWriter) {
        this.poller = new SourcePoller(
                queue.source(), SourcePoller.PollMode.SINGLE_ITEM, queueCode, feedWriter.getSettings());
        this.redissonCodec = queue.codec();
        this.valueType = valueType;
        this.feedWriter = feedWriter;
        this.failureLogger = new ThrottledFailureLogger("getDelayQueue for queue '" + queueCode + "'");
    }

    /** Blocks until a value is due, and retries non-permanent failures. {@code openCheck} aborts it by throwing. */
    public T takeValue(Runnable openCheck) throws InterruptedException {
        while (true) {
            openCheck.run();
            if (Thread.interrupted()) {
                throw new InterruptedException();
            }
            try {
                LeasedBatch batch = poller.pollBatch();
                T value = batch == null ? null : consumeBatch(batch.items());
                failureLogger.recordSuccess();
                if (value != null) {
                    return value;
                }
                MILLISECONDS.sleep(poller.computePollDelayMillis());
            } catch (StoreException failure) {
                if (failure.getKind() == StoreException.Kind.PERMANENT) {
                    throw failure.toDelayQueueException();
                }
                NANOSECONDS.sleep(failureLogger.recordFailure(failure));
            }
        }
    }

    private @Nullable T consumeBatch(List<FeedItem> items) {
        FeedItem item = items.get(0);
        T value = null;
        feedWriter.clear();
        // Only a batch abandoned by a crashed feed has more items. That queue has a handler, so they go to the engine.
        new RedissonItemDecoder(redissonCodec, feedWriter.getCodec())
                .readInto(feedWriter, items.subList(1, items.size()));
        try {
            value = decodeValue(RedissonItemDecoder.extractValue(item.requireNotOversized()));
        } catch (IllegalArgumentException e) {
            feedWriter.addDeadLetter(item.id(), item.bytes(), String.valueOf(e.getMessage()));
        }
        feedWriter.flush();
        poller.acknowledgeBatch();
        // If the deletion fails, the value is delivered again after its lease expires.
        Retrier.retryWithDefaultTimeout(poller::deleteAcknowledgedBatch, failureLogger::recordFailure)
                .handle((reply, error) -> true)
                .join();
        feedWriter.publishDeadLetterEvents();
        return value;
    }

    @SuppressWarnings("unchecked") // Class.cast would reject primitive types such as long.class.
    private T decodeValue(byte[] value) {
        Object decodedValue = redissonCodec == null ? null : RedissonCodecs.decode(redissonCodec, value);
        if (valueType.isInstance(decodedValue)) {
            return valueType.cast(decodedValue);
        }
        return (T) feedWriter
                .getCodec()
                .readerFor(valueType)
                .read(decodedValue == null ? value : feedWriter.getCodec().write(decodedValue));
    }
}
