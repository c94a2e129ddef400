package io.delayqueue.internal.admin;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.delayqueue.internal.admin.ScatterGatherResult.QueueResult;
import io.delayqueue.internal.admin.TimedReads.PartialResults;
import io.delayqueue.internal.store.AdminPartition;
import io.delayqueue.internal.store.AdminStore;
import io.delayqueue.internal.store.StoreException;
import io.delayqueue.internal.support.retry.Futures;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeoutException;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import lombok.RequiredArgsConstructor;

/**
 * Runs one read on the partitions of many queues, and returns partial results if some shards are unavailable. Queues
 * are grouped into {@code SLOT_RANGE_COUNT} ranges of hash slots. The ranges are queried concurrently, and the queues
 * of one range sequentially. This bounds the requests in flight, and an unresponsive shard costs one timeout rather
 * than one for each of its queues.
 */
@RequiredArgsConstructor
public final class ScatterGatherQuery<T> {

    private static final int SLOT_RANGE_COUNT = 32;

    private final AdminStore store;
    private final UnaryOperator<List<AdminPartition>> partitionSelector;
    private final Function<AdminPartition, CompletableFuture<T>> read;

    /** Creates a query that reads every partition of each queue. */
    public ScatterGatherQuery(AdminStore store, Function<AdminPartition, CompletableFuture<T>> read) {
        this(store, partitions -> partitions, read);
    }

    /** Queries all queues. Throws only if the queues cannot be listed and no partition replies. */
    public ScatterGatherResult<T> queryAllQueues() {
        PartialResults<Set<String>> listQueuesResult = Futures.awaitResult(TimedReads.collectResults(
                List.of(store), adminStore -> TimedReads.withTimeout(adminStore.listQueues())));
        Set<String> queueCodes = new HashSet<>(store.getCachedQueueCodes());
        listQueuesResult.replies().forEach(queueCodes::addAll);
        List<QueueResult<T>> queueResults = queryQueues(queueCodes);
        if (listQueuesResult.failures().isEmpty()) {
            return new ScatterGatherResult<>(queueResults, null);
        }
        String error = "Only the queues in this instance's cache are included, because listing the queues failed: "
                + listQueuesResult.getErrorMessages().get(0);
        return new ScatterGatherResult<>(queueResults, error).orElseThrow(listQueuesResult.failures());
    }

    /** Queries one queue; the result is empty if it does not exist. Throws only if none of its partitions replies. */
    public ScatterGatherResult<T> queryQueue(String queueCode) {
        List<QueueResult<T>> queueResults = queryQueues(Set.of(queueCode));
        return new ScatterGatherResult<>(queueResults, null)
                .orElseThrow(
                        queueResults.isEmpty()
                                ? List.of()
                                : queueResults.get(0).results().failures());
    }

    private List<QueueResult<T>> queryQueues(Collection<String> queueCodes) {
        List<CompletableFuture<List<QueueResult<T>>>> slotRangeFutures = queueCodes.stream()
                .collect(Collectors.groupingBy(queueCode -> store.getSlotRangeIndex(queueCode, SLOT_RANGE_COUNT)))
                .values()
                .stream()
                .map(this::querySequentially)
                .toList();
        return slotRangeFutures.stream()
                .flatMap(slotRangeFuture -> Futures.awaitResult(slotRangeFuture).stream())
                .filter(QueueResult::exists)
                .sorted(Comparator.comparing(QueueResult::queueCode))
                .toList();
    }

    private CompletableFuture<List<QueueResult<T>>> querySequentially(List<String> queueCodes) {
        CompletableFuture<List<QueueResult<T>>> slotRangeFuture = completedFuture(new ArrayList<>());
        for (String queueCode : queueCodes) {
            slotRangeFuture = slotRangeFuture.thenCompose(previousResults -> queryNextQueue(previousResults, queueCode)
                    .thenApply(queueResult -> {
                        previousResults.add(queueResult);
                        return previousResults;
                    }));
        }
        return slotRangeFuture;
    }

    private CompletableFuture<QueueResult<T>> queryNextQueue(List<QueueResult<T>> previousResults, String queueCode) {
        QueueResult<T> previousResult =
                previousResults.isEmpty() ? null : previousResults.get(previousResults.size() - 1);
        // After an outage, the remaining queues of the slot range get the same failure without another request.
        if (previousResult != null
                && previousResult.partitionCount() == 0
                && previousResult.results().failures().stream().anyMatch(ScatterGatherQuery::isOutage)) {
            return completedFuture(new QueueResult<>(queueCode, 0, previousResult.results()));
        }
        return TimedReads.withTimeout(Futures.callCatchingExceptions(() -> store.getPartitions(queueCode)))
                .thenCompose(partitions -> TimedReads.collectResults(
                                partitions.isEmpty() ? partitions : partitionSelector.apply(partitions),
                                partition -> TimedReads.withTimeout(read.apply(partition)))
                        .thenApply(partialResults -> new QueueResult<>(queueCode, partitions.size(), partialResults)))
                .exceptionally(error -> new QueueResult<>(
                        queueCode, 0, new PartialResults<>(List.of(), List.of(StoreException.of(error)))));
    }

    private static boolean isOutage(StoreException failure) {
        Throwable cause = failure.getCause();
        // A TRANSIENT failure without a cause affects only one queue, such as a change of its partition count.
        return cause instanceof TimeoutException
                || (failure.getKind() == StoreException.Kind.TRANSIENT && cause != null);
    }
}
