package io.delayqueue.internal.redis;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.delayqueue.internal.redis.codec.ArrayReply;
import io.delayqueue.internal.redis.codec.LuaScript;
import io.delayqueue.internal.redis.codec.ScriptArgs;
import io.delayqueue.internal.redis.transport.KeyNamespace;
import io.delayqueue.internal.redis.transport.ScriptRunner;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import lombok.RequiredArgsConstructor;

/**
 * Deletes oversized feed items that are no longer referenced. Such an item is a value that was too large to read from
 * a feed's Redis key (its source), and was moved to a hash in that key's Cluster slot. Its dead letter is in a queue's
 * slot, so no script can delete both. This class compares the two instead, which also deletes the items that a crash
 * during a purge has orphaned.
 *
 * <p>An item is referenced first by the leased batch in which a feed took it from the source, and then by a dead letter
 * or replayed message with its id. A batch is deleted only after its dead letters are stored, so reading in that order
 * is safe.
 */
@RequiredArgsConstructor
final class OversizedItemCleaner {

    private static final LuaScript FIND_STORED_IDS = LuaScript.load("queue/find-stored-ids");

    private final String prefix;
    private final ScriptRunner runner;
    private final FeedScriptExecutor feedScripts;
    private final QueueRegistry queueRegistry;

    /** The ids that no searched partition has, and each queue's count of moves unless it is 0. */
    private record SearchResult(List<String> missingIds, Map<String, Long> moveCounts) {}

    private record PartitionResult(String queueCode, long moveCount, List<String> storedIds) {}

    /** Deletes the unreferenced items of all sources. If a request fails, its source keeps them until the next call. */
    CompletableFuture<?> removeUnreferencedItems() {
        OversizedSourceRegistry sourceRegistry = new OversizedSourceRegistry(feedScripts);
        return sourceRegistry
                .listSources()
                .thenCompose(sources -> CompletableFuture.allOf(sources.stream()
                        .map(source -> removeUnreferencedItems(source)
                                .thenCompose(isEmpty ->
                                        isEmpty ? sourceRegistry.unregisterSource(source) : completedFuture(null)))
                        .toArray(CompletableFuture<?>[]::new)));
    }

    /** Returns whether {@code source} has no oversized item left. */
    private CompletableFuture<Boolean> removeUnreferencedItems(OversizedSourceRegistry.Source source) {
        String itemsKey = feedScripts.getColocatedKey(source.sourceKey(), "oversized");
        String batchesKey = feedScripts.getColocatedKey(source.sourceKey(), "batches");
        FeedScriptExecutor.SlotKeys keys =
                new FeedScriptExecutor.SlotKeys(itemsKey, Map.of("oversized", itemsKey, "batches", batchesKey));
        return feedScripts
                .execute("list-oversized-items", keys)
                .thenCompose(reply -> findUnreferencedIds(ArrayReply.of(reply).toStringList(), source.queueCode()))
                .thenCompose(ids -> feedScripts.execute("remove-oversized-items", keys, ids.toArray()))
                .thenApply(remainingCount -> remainingCount.equals(0L));
    }

    /**
     * Searches other queues too, since a replayed message can be moved, and a source can be given to another queue. A
     * search of all queues is not atomic, and can miss a message that is moved meanwhile. So it runs twice, and its
     * result counts only if no message was moved between the two reads of any partition.
     */
    private CompletableFuture<List<String>> findUnreferencedIds(List<String> ids, String queueCode) {
        return searchQueues(ids, Set.of(queueCode))
                .thenCompose(ownQueueResult -> searchAllQueues(ownQueueResult.missingIds()))
                .thenCompose(firstResult -> searchAllQueues(firstResult.missingIds())
                        .thenApply(secondResult -> secondResult.moveCounts().equals(firstResult.moveCounts())
                                ? secondResult.missingIds()
                                : List.of()));
    }

    private CompletableFuture<SearchResult> searchAllQueues(List<String> ids) {
        return ids.isEmpty()
                ? completedFuture(new SearchResult(ids, Map.of()))
                : queueRegistry.listQueueCodes().thenCompose(queueCodes -> searchQueues(ids, queueCodes));
    }

    private CompletableFuture<SearchResult> searchQueues(List<String> ids, Collection<String> queueCodes) {
        Object[] args = ids.stream().map(ScriptArgs::encodeArg).toArray();
        return concatResults(queueCodes.stream().map(queueCode -> searchPartitions(queueCode, args)))
                .thenApply(results -> {
                    Set<String> missingIds = new LinkedHashSet<>(ids);
                    Map<String, Long> moveCounts = new HashMap<>();
                    for (PartitionResult result : results) {
                        if (result.moveCount() > 0) {
                            moveCounts.merge(result.queueCode(), result.moveCount(), Long::sum);
                        }
                        result.storedIds().forEach(missingIds::remove);
                    }
                    return new SearchResult(List.copyOf(missingIds), moveCounts);
                });
    }

    private CompletableFuture<List<PartitionResult>> searchPartitions(String queueCode, Object[] encodedIds) {
        return queueRegistry
                .getPartitionCount(queueCode)
                // A queue that seems not to exist is searched too, since only that script detects a demoted master.
                .thenApply(partitionCount -> Math.max(1, partitionCount.intValue()))
                .thenCompose(partitionCount -> concatResults(IntStream.range(0, partitionCount)
                        .mapToObj(index -> KeyNamespace.ofPartition(prefix, queueCode, index, partitionCount))
                        .map(namespace -> runner.run(FIND_STORED_IDS, namespace, encodedIds)
                                .thenApply(ArrayReply::of)
                                .thenApply(reply -> List.of(new PartitionResult(
                                        queueCode,
                                        reply.getLong(0),
                                        reply.getArray(1).toStringList()))))));
    }

    private static CompletableFuture<List<PartitionResult>> concatResults(
            Stream<CompletableFuture<List<PartitionResult>>> requests) {
        List<CompletableFuture<List<PartitionResult>>> futures = requests.toList();
        return CompletableFuture.allOf(futures.toArray(CompletableFuture<?>[]::new))
                .thenApply(ignored -> futures.stream()
                        .flatMap(future -> future.join().stream())
                        .toList());
    }
}
