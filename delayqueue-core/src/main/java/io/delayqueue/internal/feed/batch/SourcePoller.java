package io.delayqueue.internal.feed.batch;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.delayqueue.QueueSettings;
import io.delayqueue.internal.feed.FeedThread;
import io.delayqueue.internal.producer.FeedWriter;
import io.delayqueue.internal.support.retry.Futures;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Leases batches from a {@link FeedSource} under one owner id. After an empty poll it caches the source's first score,
 * and sends only a cheap peek until that score changes or the cache expires. Not thread-safe.
 */
public final class SourcePoller {

    private static final int MAX_BATCH_SIZE = 1000;
    private static final long MAX_POLL_DELAY_MILLIS = 900;
    /** Maximum interval between full polls. Only a full poll finds batches whose owner has crashed. */
    private static final long MAX_CACHE_TTL_MILLIS = 9000;

    private final FeedSource source;
    private final PollMode pollMode;
    private final FeedSource.PollOptions pollOptions;
    private String currentBatchId = "";
    private String acknowledgedBatchId = "";
    private String cachedFirstScore = "";
    private long cacheValidUntilMillis = getMonotonicMillis();
    private long lastChangeMillis = getMonotonicMillis();
    private boolean leasedByOtherOwner;

    /** Selects which items are taken, and how many. */
    public enum PollMode {
        /** Takes batches in order, one owner at a time. Scored items are taken only when due. */
        FEED,
        /** Like {@link #FEED}, but also takes items that are not yet due. */
        MIGRATE,
        /** Takes one item per poll, concurrently with other owners. */
        SINGLE_ITEM
    }

    /** Creates a poller. {@code queueCode} and {@code queueSettings} are those of the destination queue. */
    public SourcePoller(FeedSource source, PollMode pollMode, String queueCode, QueueSettings queueSettings) {
        this.source = source;
        this.pollMode = pollMode;
        // The lease is short, because a batch is stored in milliseconds and a crashed owner blocks the source until
        // expiry. The upper bound must equal MAX_LEASE_MILLIS in include/feed/take-batch.lua.
        Duration leaseDuration = Duration.ofMillis(
                Math.max(1000, Math.min(10_000, queueSettings.lease().toMillis())));
        this.pollOptions = new FeedSource.PollOptions(
                queueCode,
                FeedWriter.generateId(),
                leaseDuration,
                pollMode != PollMode.SINGLE_ITEM,
                pollMode == PollMode.MIGRATE,
                computeMaxItemBytes(queueSettings));
    }

    /** Returns the size limit of a raw item. Escapes and other fields can make an item larger than its payload. */
    public static long computeMaxItemBytes(QueueSettings queueSettings) {
        return Math.max(8L << 20, 2 * queueSettings.maxPayloadSize());
    }

    private static long getMonotonicMillis() {
        return NANOSECONDS.toMillis(System.nanoTime());
    }

    /**
     * Returns the current batch again, unless it has been acknowledged or another owner has leased it. Otherwise
     * returns the next batch, or null if none is available.
     *
     * @throws io.delayqueue.internal.store.StoreException if Redis fails
     */
    public @Nullable LeasedBatch pollBatch() {
        long previousValidUntilMillis = cacheValidUntilMillis;
        // Invalidate the cache first: a request that fails may still have leased a batch, which only a full poll finds.
        cacheValidUntilMillis = getMonotonicMillis();
        if (previousValidUntilMillis > cacheValidUntilMillis
                && (leasedByOtherOwner || cachedFirstScore.equals(awaitReply(source.peekFirstScore())))) {
            cacheValidUntilMillis = previousValidUntilMillis;
            return null;
        }
        FeedSource.PollResult pollResult =
                awaitReply(sendPollRequest(pollMode == PollMode.SINGLE_ITEM ? 1 : MAX_BATCH_SIZE));
        acknowledgedBatchId = "";
        if (pollResult instanceof LeasedBatch batch) {
            currentBatchId = batch.batchId();
            lastChangeMillis = getMonotonicMillis();
            return batch;
        }
        currentBatchId = "";
        cacheEmptyPoll((FeedSource.EmptyPoll) pollResult);
        return null;
    }

    private void cacheEmptyPoll(FeedSource.EmptyPoll emptyPoll) {
        String score = emptyPoll.firstScore();
        if (!score.equals(cachedFirstScore)) {
            lastChangeMillis = getMonotonicMillis();
        }
        cachedFirstScore = score;
        leasedByOtherOwner = emptyPoll.otherLeaseExpiryMillis() > 0 && pollMode != PollMode.SINGLE_ITEM;
        double millisUntilDue = score.isEmpty() || score.endsWith("inf")
                ? MAX_CACHE_TTL_MILLIS
                : Double.parseDouble(score) - emptyPoll.serverTimeMillis();
        long cacheTtlMillis = (long) Math.ceil(Math.min(MAX_CACHE_TTL_MILLIS, millisUntilDue));
        cacheValidUntilMillis = getMonotonicMillis()
                + (leasedByOtherOwner
                        ? Math.min(250, emptyPoll.otherLeaseExpiryMillis() - emptyPoll.serverTimeMillis())
                        : cacheTtlMillis);
    }

    /** Marks the current batch as processed. The next full poll deletes it from Redis. */
    public void acknowledgeBatch() {
        acknowledgedBatchId = currentBatchId;
    }

    /** Deletes the acknowledged batch from Redis, if there is one, without leasing another. */
    public CompletableFuture<Boolean> deleteAcknowledgedBatch() {
        return acknowledgedBatchId.isEmpty()
                ? CompletableFuture.completedFuture(true)
                : sendPollRequest(0).thenApply(pollResult -> true);
    }

    /** Returns whether the last empty poll was blocked by another owner's lease. */
    public boolean isLeasedByOtherOwner() {
        return leasedByOtherOwner;
    }

    /**
     * Returns the delay after an empty poll: half the time since the source last changed, from 10 ms to
     * {@code MAX_POLL_DELAY_MILLIS}, but no longer than until the next item is due or the cache expires.
     */
    public long computePollDelayMillis() {
        long nowMillis = getMonotonicMillis();
        long backoffMillis = Math.max(10, Math.min(MAX_POLL_DELAY_MILLIS, (nowMillis - lastChangeMillis) / 2));
        return Math.max(0, Math.min(backoffMillis, cacheValidUntilMillis - nowMillis));
    }

    Duration getLeaseDuration() {
        return pollOptions.leaseDuration();
    }

    private CompletableFuture<FeedSource.PollResult> sendPollRequest(int maxItemCount) {
        return source.pollBatch(pollOptions, FeedWriter.generateId(), acknowledgedBatchId, maxItemCount);
    }

    private static <T> T awaitReply(CompletableFuture<T> request) {
        return Futures.joinUninterruptibly(request.orTimeout(FeedThread.REQUEST_TIMEOUT.toNanos(), NANOSECONDS));
    }
}
