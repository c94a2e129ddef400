package io.delayqueue.test.memory;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.delayqueue.QueueSettings;
import io.delayqueue.internal.store.AdminPartition;
import io.delayqueue.internal.store.AdminStore;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import lombok.RequiredArgsConstructor;

/**
 * The {@link AdminStore} of a {@link MemoryStore}. As in Redis, a queue exists if it has a consumer or has been written
 * to. The kit starts no consumers, so each queue with a handler counts as having one.
 */
@RequiredArgsConstructor
public final class MemoryAdminStore implements AdminStore {

    private final MemoryStore store;

    /** Supplies the settings of each queue that has a handler, by queue code. */
    private final Supplier<Map<String, QueueSettings>> handledQueues;

    @Override
    public CompletableFuture<Set<String>> listQueues() {
        return completedFuture(getCachedQueueCodes());
    }

    @Override
    public Set<String> getCachedQueueCodes() {
        Set<String> queueCodes = new TreeSet<>(handledQueues.get().keySet());
        store.getQueueCodes().stream().filter(this::isUsed).forEach(queueCodes::add);
        return queueCodes;
    }

    @Override
    public int getSlotRangeIndex(String queueCode, int slotRangeCount) {
        return 0;
    }

    @Override
    public CompletableFuture<List<AdminPartition>> getPartitions(String queueCode) {
        QueueSettings settings = handledQueues.get().get(queueCode);
        if (settings == null && !isUsed(queueCode)) {
            return completedFuture(List.of());
        }
        return store.openQueue(queueCode, settings == null ? null : settings.partitions())
                .thenApply(ignored -> store.getPartitions(queueCode).stream()
                        .<AdminPartition>map(
                                partition -> new MemoryAdminPartition(queueCode, partition, store.getClock(), settings))
                        .toList());
    }

    @Override
    public CompletableFuture<Boolean> removeQueue(String queueCode) {
        return completedFuture(!handledQueues.get().containsKey(queueCode)
                && store.getPartitions(queueCode).stream().allMatch(MemoryPartition::clearIfIdle));
    }

    private boolean isUsed(String queueCode) {
        return store.getPartitions(queueCode).stream()
                .anyMatch(partition -> partition.readState(state -> state.lastWriteAt != null));
    }
}
