package io.delayqueue.internal.spring.telemetry;

import io.delayqueue.QueueCounts;
import io.delayqueue.internal.support.Threads;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import lombok.extern.slf4j.Slf4j;

/**
 * Caches the queue counts behind the gauges, and refreshes them only when a gauge is read. One refresh loads all queues
 * concurrently under one timeout, so a metrics scrape does not wait for Redis separately for each gauge.
 */
@Slf4j
final class QueueCountsCache implements AutoCloseable {
    private static final long REFRESH_INTERVAL_NANOS = TimeUnit.SECONDS.toNanos(2);
    private static final long MAX_ENTRY_AGE_NANOS = TimeUnit.MINUTES.toNanos(1);
    private static final long REFRESH_TIMEOUT_MILLIS = 500;
    private static final int THREAD_COUNT = 4;

    private final Function<String, QueueCounts> countsLoader;
    private final Map<String, CompletableFuture<?>> requestsByQueueCode = new ConcurrentHashMap<>();
    private final Map<String, CacheEntry> entriesByQueueCode = new ConcurrentHashMap<>();
    private final ThreadPoolExecutor executor;
    // currentRefresh and refreshStartNanos are guarded by this.
    private CompletableFuture<?> currentRefresh = CompletableFuture.completedFuture(null);
    private long refreshStartNanos;
    private volatile boolean queueAdded;

    private record CacheEntry(QueueCounts counts, long loadedAtNanos) {}

    QueueCountsCache(Function<String, QueueCounts> countsLoader) {
        this.countsLoader = countsLoader;
        ThreadFactory threadFactory = Threads.createDaemonFactory("delayqueue-gauges-");
        // The work queue is bounded in effect, because each queue code has at most one request in flight.
        executor = new ThreadPoolExecutor(
                THREAD_COUNT, THREAD_COUNT, 1, TimeUnit.MINUTES, new LinkedBlockingQueue<>(), threadFactory);
        executor.allowCoreThreadTimeOut(true);
    }

    void registerQueue(String queueCode) {
        requestsByQueueCode.putIfAbsent(queueCode, CompletableFuture.completedFuture(null));
        queueAdded = true;
    }

    /** Returns the counts, or empty if the last load failed or none succeeded within {@link #MAX_ENTRY_AGE_NANOS}. */
    Optional<QueueCounts> getCounts(String queueCode) {
        refreshIfStale().join();
        return Optional.ofNullable(entriesByQueueCode.get(queueCode))
                .filter(entry -> System.nanoTime() - entry.loadedAtNanos() < MAX_ENTRY_AGE_NANOS)
                .map(CacheEntry::counts);
    }

    private synchronized CompletableFuture<?> refreshIfStale() {
        if ((queueAdded || System.nanoTime() - refreshStartNanos > REFRESH_INTERVAL_NANOS) && !executor.isShutdown()) {
            queueAdded = false;
            refreshStartNanos = System.nanoTime();
            requestsByQueueCode.replaceAll((queueCode, request) ->
                    request.isDone() ? CompletableFuture.runAsync(() -> loadCounts(queueCode), executor) : request);
            currentRefresh = CompletableFuture.allOf(
                            requestsByQueueCode.values().toArray(CompletableFuture<?>[]::new))
                    .completeOnTimeout(null, REFRESH_TIMEOUT_MILLIS, TimeUnit.MILLISECONDS);
        }
        return currentRefresh;
    }

    private void loadCounts(String queueCode) {
        try {
            entriesByQueueCode.put(queueCode, new CacheEntry(countsLoader.apply(queueCode), System.nanoTime()));
        } catch (RuntimeException e) {
            // Debug level, because consumers and producers already report an outage and this recurs at every scrape.
            log.debug("Failed to load the counts of queue '{}': {}", queueCode, e.toString());
            entriesByQueueCode.remove(queueCode);
        }
    }

    @Override
    public synchronized void close() {
        executor.shutdownNow();
    }
}
