package io.delayqueue.internal.redis;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.delayqueue.internal.redis.transport.KeyNamespace;
import io.delayqueue.internal.store.AdminPartition;
import io.delayqueue.internal.store.AdminStore;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import lombok.RequiredArgsConstructor;
import org.jspecify.annotations.Nullable;

/** The Redis implementation of {@link AdminStore}. Opens only existing queues, and caches their partitions. */
@RequiredArgsConstructor
final class RedisAdminStore implements AdminStore {

    /** See {@code list-live-consumers.lua}. */
    private static final byte[] ALL_INSTANCES = {'*'};

    private final String prefix;
    private final QueueRegistry registry;
    private final Function<String, RedisQueueLayout> layoutLookup;
    private final Set<String> cachedQueueCodes;
    private final OversizedItemCleaner oversizedItemCleaner;
    private final Map<String, List<AdminPartition>> partitionsByQueue = new ConcurrentHashMap<>();
    private @Nullable CompletableFuture<byte[]> liveInstances;
    private long liveInstancesReadAtNanos;

    @Override
    public CompletableFuture<Set<String>> listQueues() {
        return registry.listQueueCodes().thenApply(queueCodes -> {
            partitionsByQueue.keySet().retainAll(queueCodes);
            return queueCodes;
        });
    }

    @Override
    public Set<String> getCachedQueueCodes() {
        return Set.copyOf(cachedQueueCodes);
    }

    /** Splits the slots into equal contiguous ranges, which approximate the shards of a typical Cluster. */
    @Override
    public int getSlotRangeIndex(String queueCode, int slotRangeCount) {
        return KeyNamespace.ofPartition(prefix, queueCode, 0, 1).getSlot() * slotRangeCount / KeyNamespace.SLOT_COUNT;
    }

    @Override
    public CompletableFuture<List<AdminPartition>> getPartitions(String queueCode) {
        return registry.getPartitionCount(queueCode).thenCompose(partitionCount -> {
            if (partitionCount == 0) {
                partitionsByQueue.remove(queueCode);
            }
            List<AdminPartition> cachedPartitions = partitionsByQueue.getOrDefault(queueCode, List.of());
            return cachedPartitions.size() == partitionCount
                    ? completedFuture(cachedPartitions)
                    : openPartitions(queueCode);
        });
    }

    @Override
    public CompletableFuture<Boolean> removeQueue(String queueCode) {
        return registry.removeQueue(queueCode);
    }

    /**
     * Shares one read among the partitions of an overview. If the registry's shard is slow or down, all instances count
     * as live, since otherwise every idle consumer would be reported as missing.
     */
    private synchronized CompletableFuture<byte[]> listLiveInstances() {
        long nowNanos = System.nanoTime();
        if (liveInstances == null || nowNanos - liveInstancesReadAtNanos > TimeUnit.SECONDS.toNanos(1)) {
            liveInstancesReadAtNanos = nowNanos;
            liveInstances = registry.listLiveInstances()
                    .exceptionally(error -> ALL_INSTANCES)
                    .completeOnTimeout(ALL_INSTANCES, 500, TimeUnit.MILLISECONDS);
        }
        return liveInstances;
    }

    private CompletableFuture<List<AdminPartition>> openPartitions(String queueCode) {
        return layoutLookup.apply(queueCode).open(null).thenApply(partitions -> {
            List<AdminPartition> adminPartitions = partitions.stream()
                    .<AdminPartition>map(partition -> new RedisAdminPartition(
                            queueCode, partition, oversizedItemCleaner, this::listLiveInstances))
                    .toList();
            partitionsByQueue.put(queueCode, adminPartitions);
            return adminPartitions;
        });
    }
}
