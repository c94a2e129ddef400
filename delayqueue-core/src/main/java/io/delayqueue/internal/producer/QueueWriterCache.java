package io.delayqueue.internal.producer;

import io.delayqueue.QueueSettings;
import io.delayqueue.internal.store.Store;
import io.delayqueue.internal.support.DelayScheduler;
import io.delayqueue.internal.support.Validation;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import lombok.RequiredArgsConstructor;

/** Caches a {@link QueueWriter} per queue, and evicts idle ones while there are more than EVICTION_THRESHOLD. */
@RequiredArgsConstructor
final class QueueWriterCache {

    /** Up to this many writers use little heap, and keeping them saves the round trips that reopen an idle queue. */
    private static final int EVICTION_THRESHOLD = 100;

    private static final long IDLE_TIMEOUT_NANOS = TimeUnit.MINUTES.toNanos(1);
    private static final long EVICTION_INTERVAL_NANOS = TimeUnit.SECONDS.toNanos(5);

    final LargeCommitRegistry largeCommits = new LargeCommitRegistry();

    private final Store store;
    private final Function<String, QueueSettings> settingsProvider;
    private final DelayScheduler scheduler;
    private final Map<String, QueueWriter> writersByQueueCode = new ConcurrentHashMap<>();
    private final AtomicBoolean evictionScheduled = new AtomicBoolean();

    /** Validates a user-supplied {@code queueCode}, and returns its writer. */
    QueueWriter getWriter(String queueCode) {
        QueueWriter cachedWriter = writersByQueueCode.get(Validation.requireNonNull(queueCode, "queue code"));
        return cachedWriter != null ? cachedWriter : getOrCreateWriter(Validation.checkQueueCode(queueCode));
    }

    QueueWriter getOrCreateWriter(String queueCode) {
        QueueWriter writer = writersByQueueCode.computeIfAbsent(queueCode, code -> {
            QueueSettings queueSettings = settingsProvider.apply(code);
            WriteDispatcher dispatcher =
                    new WriteDispatcher(() -> store.openQueueWithinLimit(code, queueSettings.partitions()), scheduler);
            return new QueueWriter(
                    code, queueSettings, dispatcher, new MessageLookup(() -> store.openQueueIfExists(code)), this);
        });
        scheduleEviction();
        return writer;
    }

    void awaitIdle(long deadlineNanos) throws InterruptedException {
        for (QueueWriter writer : writersByQueueCode.values()) {
            writer.dispatcher.awaitIdle(deadlineNanos);
        }
    }

    private void scheduleEviction() {
        if (writersByQueueCode.size() > EVICTION_THRESHOLD && evictionScheduled.compareAndSet(false, true)) {
            scheduler.schedule(EVICTION_INTERVAL_NANOS, this::evictIdleWriters);
        }
    }

    private void evictIdleWriters() {
        evictionScheduled.set(false);
        for (String code : writersByQueueCode.keySet()) {
            writersByQueueCode.computeIfPresent(
                    code, (key, writer) -> writer.dispatcher.closeIfIdleFor(IDLE_TIMEOUT_NANOS) ? null : writer);
        }
        scheduleEviction();
    }
}
