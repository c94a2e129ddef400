package io.delayqueue.internal.producer;

import io.delayqueue.MessageSummary;
import io.delayqueue.internal.store.Partition;
import io.delayqueue.internal.store.StoreException;
import io.delayqueue.internal.support.PendingCommits;
import io.delayqueue.internal.support.retry.Retrier;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import lombok.RequiredArgsConstructor;

/** Looks up messages of one queue by id. It caches the partitions, so that a lookup takes one round trip. */
@RequiredArgsConstructor
final class MessageLookup {

    private final Supplier<CompletableFuture<List<Partition>>> queueOpener;
    private volatile List<Partition> cachedPartitions = List.of();

    Optional<MessageSummary> findMessage(String id) {
        PendingCommits.awaitAll();
        return Retrier.retryAndWait(() -> {
            List<Partition> currentPartitions = cachedPartitions;
            return currentPartitions.isEmpty()
                    ? openAndFind(id)
                    : findInPartitions(currentPartitions, id)
                            .exceptionallyCompose(
                                    error -> StoreException.of(error).getKind() == StoreException.Kind.REPARTITIONED
                                            ? openAndFind(id)
                                            : CompletableFuture.failedFuture(error));
        });
    }

    private CompletableFuture<Optional<MessageSummary>> openAndFind(String id) {
        return queueOpener.get().thenCompose(openedPartitions -> {
            cachedPartitions = openedPartitions;
            return openedPartitions.isEmpty()
                    ? CompletableFuture.completedFuture(Optional.empty())
                    : findInPartitions(openedPartitions, id);
        });
    }

    private static CompletableFuture<Optional<MessageSummary>> findInPartitions(List<Partition> partitions, String id) {
        return partitions.get(Partition.indexOf(id, partitions.size())).findMessage(id);
    }
}
