package io.delayqueue.internal.feed;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.delayqueue.DelayQueueSetupException;
import io.delayqueue.FeedStatus;
import io.delayqueue.internal.producer.FeedWriter;
import io.delayqueue.internal.support.LogSanitizer;
import java.lang.reflect.Type;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Starts and stops the feeds of the queues that an engine handles. A queue without a feed uses no thread and sends no
 * command. Thread-safe: {@code this} guards {@code utilityQueuePoller} and changes to {@code runningFeeds}.
 */
public final class FeedContainer {

    private final FeedFactory factory;
    private final Function<String, FeedWriter> writerFactory;
    private final List<FeedThread> runningFeeds = new CopyOnWriteArrayList<>();
    private @Nullable UtilityQueuePoller utilityQueuePoller;

    /** Creates a container with no running feeds. */
    public FeedContainer(FeedsHandle feeds, Function<String, FeedWriter> writerFactory) {
        this.factory = feeds.factory;
        this.writerFactory = writerFactory;
    }

    /**
     * Starts the feeds of the given queues, which must have none running. A stopped queue can be started again.
     *
     * @param payloadTypes the handlers' payload types, by queue code
     * @throws DelayQueueSetupException if two queues have the same source key; no feed is started
     */
    public void start(Map<String, Type> payloadTypes) {
        List<FeedThread> feeds = new ArrayList<>();
        payloadTypes.forEach((code, type) ->
                feeds.addAll(factory.createConfiguredFeeds(code, type, () -> writerFactory.apply(code))));
        synchronized (this) {
            requireDistinctSourceKeys(feeds);
            feeds.forEach(this::startFeed);
            if (utilityQueuePoller == null) {
                UtilityQueuePoller newPoller =
                        new UtilityQueuePoller(new UtilityQueueRegistry(factory.getClient()), this::startUtilityFeed);
                newPoller.start();
                utilityQueuePoller = newPoller;
            }
            utilityQueuePoller.watchQueues(payloadTypes.keySet());
        }
        feeds.forEach(FeedThread::awaitReady);
    }

    private void requireDistinctSourceKeys(List<FeedThread> feeds) {
        if (feeds.isEmpty()) {
            return;
        }
        Map<String, String> queueCodeBySourceKey = new HashMap<>();
        for (List<FeedThread> feedList : List.of(runningFeeds, feeds)) {
            for (FeedThread feed : feedList) {
                String sourceKey = feed.getSourceKey();
                String previousQueueCode =
                        sourceKey == null ? null : queueCodeBySourceKey.put(sourceKey, feed.getQueueCode());
                if (sourceKey != null && previousQueueCode != null && !previousQueueCode.equals(feed.getQueueCode())) {
                    throw new DelayQueueSetupException(
                            "The key %s feeds both queue '%s' and queue '%s'."
                                    .formatted(LogSanitizer.quote(sourceKey), previousQueueCode, feed.getQueueCode()),
                            "Configure a different source key for each queue.");
                }
            }
        }
    }

    private synchronized void startUtilityFeed(String queueCode) {
        if (utilityQueuePoller != null && utilityQueuePoller.isWatching(queueCode)) {
            startFeed(factory.createUtilityFeed(queueCode, writerFactory.apply(queueCode)));
            utilityQueuePoller.unwatchQueue(queueCode);
        }
    }

    private void startFeed(FeedThread feed) {
        feed.start();
        runningFeeds.add(feed);
    }

    /** Returns the status of each running feed. */
    public List<FeedStatus> getStatuses() {
        return runningFeeds.stream().map(FeedThread::getStatus).toList();
    }

    /**
     * Stops the feeds of one queue. The future completes when the items that they have already taken are stored, or
     * after {@code timeout}.
     */
    public synchronized CompletableFuture<Void> stop(String queueCode, Duration timeout) {
        if (utilityQueuePoller != null) {
            utilityQueuePoller.unwatchQueue(queueCode);
        }
        List<FeedThread> queueFeeds = runningFeeds.stream()
                .filter(feed -> feed.getQueueCode().equals(queueCode))
                .toList();
        runningFeeds.removeAll(queueFeeds);
        return stopFeeds(queueFeeds, timeout);
    }

    /** Stops the feeds of all queues, as {@link #stop(String, Duration)} does for one. */
    public synchronized CompletableFuture<Void> stop(Duration timeout) {
        List<FeedThread> allFeeds = new ArrayList<>(runningFeeds);
        runningFeeds.clear();
        if (utilityQueuePoller != null) {
            allFeeds.add(utilityQueuePoller);
            utilityQueuePoller = null;
        }
        return stopFeeds(allFeeds, timeout).thenRun(factory.getClient().scripts()::drainConnections);
    }

    private static CompletableFuture<Void> stopFeeds(List<FeedThread> feeds, Duration timeout) {
        return CompletableFuture.allOf(feeds.stream()
                .map(feed -> feed.stop().completeOnTimeout(true, timeout.toNanos(), NANOSECONDS))
                .toArray(CompletableFuture<?>[]::new));
    }
}
