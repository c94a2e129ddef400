package io.delayqueue.feed;

import io.delayqueue.DelayQueueException;
import io.delayqueue.FeedIntake;
import io.delayqueue.internal.feed.UtilityQueueRegistry;
import io.delayqueue.internal.feed.redisson.BlockingTake;
import io.delayqueue.internal.feed.redisson.DelayedQueueWriter;
import io.delayqueue.internal.feed.redisson.RedissonDelayedQueue;
import io.delayqueue.internal.feed.redisson.TransferTaskRegistry;
import io.delayqueue.internal.producer.FeedWriter;
import io.delayqueue.internal.support.Validation;
import io.delayqueue.internal.support.retry.Retrier;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.redisson.client.codec.Codec;

/**
 * Provides the common {@code addDelayQueue} and {@code getDelayQueue} API on Redisson's {@code RDelayedQueue} and
 * {@code RBlockingDeque}. A due value is delivered to the queue's handler, in any application, or to a caller of
 * {@link #getDelayQueue}. Thread-safe.
 *
 * <p>Prefer {@link io.delayqueue.DelayQueueService} in new code: it has message ids, takes part in transactions,
 * reports waiting messages, and does not slow down as the backlog grows.
 *
 * <p>Invalid input throws an {@link IllegalArgumentException}. An add or remove that Redis does not confirm within 10
 * seconds throws a {@link DelayQueueException}.
 */
// The class keeps the name that existing code uses.
public final class RedisDelayQueueUtil implements AutoCloseable {

    /** Bounds the state that is kept for queue codes without waiting values. */
    private static final int MAX_IDLE_QUEUE_COUNT = 1000;

    private final DefaultFeedFactory feedFactory;
    private final Function<String, FeedIntake> writerFactory;
    private final UtilityQueueRegistry queueRegistry;
    private final Map<String, UtilityQueue> queues = new ConcurrentHashMap<>();
    private final TransferTaskRegistry transferTasks;
    private volatile boolean closed;

    private record UtilityQueue(RedissonDelayedQueue delayedQueue, DelayedQueueWriter writer) {}

    /** Creates the utility from the engine's {@code feeds}, with {@code engine::intake} as {@code writerFactory}. */
    public RedisDelayQueueUtil(Feeds feeds, Function<String, FeedIntake> writerFactory) {
        this.feedFactory = feeds.feedFactory;
        this.writerFactory = writerFactory;
        this.queueRegistry = new UtilityQueueRegistry(this.feedFactory.getClient());
        this.transferTasks =
                new TransferTaskRegistry(this.feedFactory.getClient().redisson(), MAX_IDLE_QUEUE_COUNT);
    }

    /** Adds {@code value}, replacing any value with equal JSON that is not yet due. A negative delay counts as 0. */
    public <T> void addDelayQueue(T value, long delay, TimeUnit timeUnit, String queueCode) {
        UtilityQueue queue = getOrCreateQueue(queueCode);
        Duration validatedDelay = Validation.checkDelay(Duration.ofMillis(
                Validation.requireNonNull(timeUnit, "time unit").toMillis(delay)));
        boolean wasTruncated = timeUnit.convert(validatedDelay) < delay;
        Validation.requireNonNull(value, "value");
        Codec sharedCodec = queue.delayedQueue().codec();
        if (sharedCodec == null) {
            // Registered on every call, so that the registration is restored after a FLUSHALL.
            Retrier.retryAndWait(() -> queueRegistry.registerQueue(queueCode));
        }
        queue.writer().addValue(value, validatedDelay.toMillis() + (wasTruncated ? 1 : 0));
        if (sharedCodec != null) {
            startTransferTask(queue.delayedQueue(), sharedCodec);
        }
    }

    /** Removes the values with equal JSON that are not yet due, and returns whether there were any. */
    public boolean removeDelayQueue(Object value, String queueCode) {
        return getOrCreateQueue(queueCode).writer().removeValue(Validation.requireNonNull(value, "value"));
    }

    /**
     * Blocks until a value is due and returns it, retrying during a Redis outage. The value is a map, list, string,
     * number or boolean; with {@code feeds.redisson.enabled}, it is whatever the Redisson codec decodes. A returned
     * value has been removed from Redis, and is not redelivered if the caller fails.
     */
    @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"}) // Existing callers rely on this signature.
    public <T> T getDelayQueue(String queueCode) throws InterruptedException {
        return (T) getDelayQueue(queueCode, Object.class);
    }

    /**
     * Blocks like {@link #getDelayQueue(String)}, and returns the value as {@code type}. A value that cannot be
     * deserialized as {@code type} is moved to the queue's dead letters, and the call keeps waiting.
     */
    public <T> T getDelayQueue(String queueCode, Class<T> type) throws InterruptedException {
        RedissonDelayedQueue delayedQueue = getOrCreateQueue(queueCode).delayedQueue();
        return new BlockingTake<>(
                        queueCode, delayedQueue, Validation.requireNonNull(type, "type"), createFeedWriter(queueCode))
                .takeValue(this::requireOpen);
    }

    /** Stops Redisson's transfer tasks, and makes blocked and later calls throw {@link IllegalStateException}. */
    @Override
    public void close() {
        closed = true;
        transferTasks.close();
        feedFactory.getClient().scripts().drainConnections();
    }

    private void requireOpen() {
        if (closed) {
            throw new IllegalStateException("The delay queue utility is closed");
        }
    }

    private UtilityQueue getOrCreateQueue(String queueCode) {
        requireOpen();
        if (queues.size() > MAX_IDLE_QUEUE_COUNT) {
            // An entry has no state, and is created again on its next use.
            queues.clear();
        }
        return queues.computeIfAbsent(Validation.checkQueueCode(queueCode), code -> {
            RedissonDelayedQueue delayedQueue = feedFactory.getUtilityQueue(code);
            return new UtilityQueue(delayedQueue, new DelayedQueueWriter(delayedQueue, createFeedWriter(code)));
        });
    }

    private FeedWriter createFeedWriter(String queueCode) {
        return (FeedWriter) writerFactory.apply(queueCode);
    }

    /**
     * Starts Redisson's task that moves due values to the deque, for consumers that do not use this library. The task
     * uses this JVM's clock, so it is started only for shared queues: this library's pollers use Redis's clock.
     */
    private void startTransferTask(RedissonDelayedQueue delayedQueue, Codec codec) {
        try {
            transferTasks.ensureStarted(delayedQueue, codec);
        } catch (RuntimeException e) {
            throw new DelayQueueException("The value is stored, but Redisson cannot open its RDelayedQueue.", true, e);
        }
    }
}
