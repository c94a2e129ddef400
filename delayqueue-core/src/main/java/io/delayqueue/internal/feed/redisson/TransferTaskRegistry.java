package io.delayqueue.internal.feed.redisson;

import io.delayqueue.internal.support.retry.Futures;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import lombok.RequiredArgsConstructor;
import org.jspecify.annotations.Nullable;
import org.redisson.api.RedissonClient;
import org.redisson.client.codec.Codec;

/**
 * Runs a {@link TransferTask} for each shared queue that this instance adds values to. Each task holds a subscription,
 * so above {@code maxIdleTaskCount} tasks, those of empty queues are stopped. Thread-safe.
 */
@RequiredArgsConstructor
public final class TransferTaskRegistry implements AutoCloseable {

    /** Above 1, so that the number of tasks falls while most queues are empty. */
    private static final int CHECKS_PER_NEW_TASK = 2;

    private final RedissonClient redisson;
    private final int maxIdleTaskCount;
    private final Map<String, Entry> entriesByDequeKey = new ConcurrentHashMap<>();

    /** The deque keys of the tasks, in the order of their next check. */
    private final Queue<String> keysToCheck = new ConcurrentLinkedQueue<>();

    private volatile boolean closed;

    /** {@code useCount} reveals a value that was added after the queue was found empty. */
    private record Entry(RedissonDelayedQueue queue, TransferTask task, long useCount) {}

    /** Starts the task of {@code queue} unless it is running. Call it after each addition of a value. */
    public void ensureStarted(RedissonDelayedQueue queue, Codec codec) {
        String dequeKey = queue.source().sourceKey();
        Entry entry = entriesByDequeKey.compute(dequeKey, (key, oldEntry) -> {
            if (oldEntry != null) {
                return new Entry(queue, oldEntry.task(), oldEntry.useCount() + 1);
            }
            return closed ? null : new Entry(queue, new TransferTask(redisson, key, codec), 0);
        });
        if (entry == null || entry.useCount() > 0) {
            return;
        }
        if (closed) {
            // close() may have iterated over the entries before this one was visible.
            close();
        }
        keysToCheck.add(dequeKey);
        for (int i = 0; i < CHECKS_PER_NEW_TASK && entriesByDequeKey.size() > maxIdleTaskCount; i++) {
            checkNextTask();
        }
    }

    private void checkNextTask() {
        String dequeKey = keysToCheck.poll();
        Entry entry = dequeKey == null ? null : entriesByDequeKey.get(dequeKey);
        if (entry != null && !(isEmpty(entry.queue()) && stopIfUnchanged(entry))) {
            keysToCheck.add(dequeKey);
        }
    }

    /** Returns false after a failure, since the caller's value is stored, and the check is repeated later. */
    private static boolean isEmpty(RedissonDelayedQueue queue) {
        return Futures.joinUninterruptibly(
                queue.sampleValues(0).handle((sample, error) -> error == null && sample.totalCount() == 0));
    }

    private boolean stopIfUnchanged(Entry checkedEntry) {
        Entry remainingEntry = entriesByDequeKey.computeIfPresent(
                checkedEntry.queue().source().sourceKey(),
                (key, entry) -> entry.useCount() == checkedEntry.useCount() ? stopTask(entry) : entry);
        return remainingEntry == null;
    }

    /** Returns null, which removes the entry from the map. */
    private static @Nullable Entry stopTask(Entry entry) {
        entry.task().destroy();
        return null;
    }

    /** Stops all tasks. No task starts afterwards. */
    @Override
    public void close() {
        closed = true;
        for (String dequeKey : entriesByDequeKey.keySet()) {
            entriesByDequeKey.computeIfPresent(dequeKey, (key, entry) -> stopTask(entry));
        }
    }
}
