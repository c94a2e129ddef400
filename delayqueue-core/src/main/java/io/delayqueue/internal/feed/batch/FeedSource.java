package io.delayqueue.internal.feed.batch;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.delayqueue.internal.redis.FeedScriptExecutor;
import io.delayqueue.internal.redis.OversizedSourceRegistry;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;

/**
 * The Redis keys that a feed takes items from, and the scripts that take them. The destination queue may be on another
 * shard, so a batch is first moved to keys in the source's hash slot, and is deleted once the engine has stored it.
 *
 * @param sourceKey the Redis key of the list, sorted set or deque that other programs use
 */
public record FeedSource(FeedScriptExecutor scripts, Kind kind, String sourceKey, FeedScriptExecutor.SlotKeys keys) {

    /** The data structure that holds the items. */
    public enum Kind {
        LIST("take-from-list"),
        SORTED_SET("take-from-sorted-set"),
        DELAYED_QUEUE("take-from-delayed-queue");

        private final String scriptName;

        Kind(String scriptName) {
            this.scriptName = scriptName;
        }
    }

    /** The destination queue, and the arguments of include/feed/take-batch.lua that are constant for one poller. */
    record PollOptions(
            String queueCode,
            String ownerId,
            Duration leaseDuration,
            boolean preserveOrder,
            boolean includeNotDue,
            long maxItemBytes) {}

    /** The result of {@link #pollBatch}. */
    sealed interface PollResult permits LeasedBatch, EmptyPoll {}

    /**
     * The result of a poll that returned no batch.
     *
     * @param otherLeaseExpiryMillis the expiry of another owner's lease on Redis's clock, or 0 if there is none
     * @param firstScore the source's lowest score as Redis formats it, or an empty string
     */
    record EmptyPoll(long serverTimeMillis, long otherLeaseExpiryMillis, String firstScore) implements PollResult {}

    /** Creates a source for a list whose oldest item is at the right end. */
    public static FeedSource ofList(FeedScriptExecutor scripts, String key) {
        return of(scripts, Kind.LIST, key, key, key);
    }

    /** Creates a source for a sorted set whose scores are due times in epoch milliseconds. */
    public static FeedSource ofSortedSet(FeedScriptExecutor scripts, String key) {
        return of(scripts, Kind.SORTED_SET, key, key, key);
    }

    /** Creates a source for the three keys of an RDelayedQueue. */
    public static FeedSource ofDelayedQueue(
            FeedScriptExecutor scripts, String dequeKey, String sortedSetKey, String offerListKey) {
        return of(scripts, Kind.DELAYED_QUEUE, dequeKey, sortedSetKey, offerListKey);
    }

    private static FeedSource of(
            FeedScriptExecutor scripts, Kind kind, String sourceKey, String sortedSetKey, String offerListKey) {
        String leasesKey = scripts.getColocatedKey(sourceKey, "leases");
        Map<String, String> keysByName = Map.of(
                "leases", leasesKey,
                "batches", scripts.getColocatedKey(sourceKey, "batches"),
                "oversized", scripts.getColocatedKey(sourceKey, "oversized"),
                "list", sourceKey,
                "sorted-set", sortedSetKey,
                "offers", offerListKey);
        return new FeedSource(scripts, kind, sourceKey, new FeedScriptExecutor.SlotKeys(leasesKey, keysByName));
    }

    /** Returns "ready" if the list has items; otherwise the lowest score, or an empty string if there is none. */
    CompletableFuture<String> peekFirstScore() {
        return scripts.execute("peek-source", keys, kind).thenApply(FeedSource::decodeString);
    }

    /** Deletes the batch {@code acknowledgedBatchId}, unless empty, and leases up to {@code maxItemCount} items. */
    CompletableFuture<PollResult> pollBatch(
            PollOptions options, String newBatchId, String acknowledgedBatchId, int maxItemCount) {
        return scripts.execute(
                        kind.scriptName,
                        keys,
                        options.ownerId(),
                        newBatchId,
                        acknowledgedBatchId,
                        maxItemCount,
                        options.leaseDuration().toMillis(),
                        options.preserveOrder() ? 1 : 0,
                        options.maxItemBytes(),
                        options.includeNotDue() ? 1 : 0)
                .thenApply(reply -> (List<?>) reply)
                .thenApply(reply -> {
                    if (reply.get(4).equals(1L)) {
                        registerOversizedItems(options.queueCode());
                    }
                    return decodePollResult(reply);
                });
    }

    /** Not awaited, so that an outage of the registry's shard blocks no feed. Every poll repeats the request. */
    private void registerOversizedItems(String queueCode) {
        new OversizedSourceRegistry(scripts).registerSource(new OversizedSourceRegistry.Source(queueCode, sourceKey));
    }

    private PollResult decodePollResult(List<?> reply) {
        String batchId = decodeString(reply.get(0));
        if (batchId.isEmpty()) {
            return new EmptyPoll((Long) reply.get(1), (Long) reply.get(2), decodeString(reply.get(3)));
        }
        String oversizedKey = Objects.requireNonNull(keys.keysByName().get("oversized"));
        List<FeedItem> items = FeedItem.unpackItems(batchId, (byte[]) reply.get(1), oversizedKey);
        return new LeasedBatch(batchId, items, (Long) reply.get(2), reply.get(3).equals(1L));
    }

    private static String decodeString(Object reply) {
        return new String((byte[]) reply, UTF_8);
    }
}
