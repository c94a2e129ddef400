package io.delayqueue.internal.feed;

import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.delayqueue.internal.support.retry.Futures;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;

/**
 * Polls the {@link UtilityQueueRegistry}, and calls {@code registrationListener} for each watched queue that is
 * registered there. One thread and about one command per second serve all queues.
 */
final class UtilityQueuePoller extends FeedThread {

    private static final long POLL_INTERVAL_MILLIS = 950;

    private final UtilityQueueRegistry queueRegistry;
    private final Consumer<String> registrationListener;
    private final Set<String> watchedQueueCodes = ConcurrentHashMap.newKeySet();
    private CompletableFuture<Set<String>> pendingRead = CompletableFuture.completedFuture(Set.of());
    private long lastReadNanos = System.nanoTime() - SECONDS.toNanos(1);

    UtilityQueuePoller(UtilityQueueRegistry queueRegistry, Consumer<String> registrationListener) {
        super("utility", "poller", "The poller for RedisDelayQueueUtil's queues");
        this.queueRegistry = queueRegistry;
        this.registrationListener = registrationListener;
    }

    void watchQueues(Set<String> queueCodes) {
        watchedQueueCodes.addAll(queueCodes);
        wakeUp();
    }

    boolean isWatching(String queueCode) {
        return watchedQueueCodes.contains(queueCode);
    }

    void unwatchQueue(String queueCode) {
        watchedQueueCodes.remove(queueCode);
    }

    // Never blocks on Redis, so that an outage does not delay shutdown.
    @Override
    protected long runStep() {
        if (watchedQueueCodes.isEmpty() || !pendingRead.isDone()) {
            return POLL_INTERVAL_MILLIS;
        }
        CompletableFuture<Set<String>> completedRead = pendingRead;
        long delayMillis = POLL_INTERVAL_MILLIS - NANOSECONDS.toMillis(System.nanoTime() - lastReadNanos);
        if (delayMillis <= 0) {
            lastReadNanos = System.nanoTime();
            pendingRead = queueRegistry.readQueueCodes().orTimeout(REQUEST_TIMEOUT.toNanos(), NANOSECONDS);
            pendingRead.whenComplete((codes, error) -> wakeUp());
        }
        Futures.joinUninterruptibly(completedRead).stream()
                .filter(watchedQueueCodes::contains)
                .forEach(registrationListener);
        return delayMillis <= 0 ? POLL_INTERVAL_MILLIS : delayMillis;
    }
}
