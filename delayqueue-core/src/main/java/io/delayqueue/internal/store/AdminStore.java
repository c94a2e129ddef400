package io.delayqueue.internal.store;

import io.delayqueue.DelayQueueStore;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;

/** The admin operations of a store. Its futures follow the rules of {@link Store}. */
public interface AdminStore extends DelayQueueStore.AdminView {

    /** Returns the codes of all queues. */
    CompletableFuture<Set<String>> listQueues();

    /** Returns the queue codes that this JVM has used or listed, as a fallback if {@link #listQueues()} fails. */
    Set<String> getCachedQueueCodes();

    /**
     * Divides the Cluster hash slots into {@code slotRangeCount} equal ranges, and returns the index of the queue's
     * range. Queues in one range are usually on the same shard, so an outage affects them together.
     */
    int getSlotRangeIndex(String queueCode, int slotRangeCount);

    /** Returns a queue's partitions, or an empty list if the queue does not exist. It is not created. */
    CompletableFuture<List<AdminPartition>> getPartitions(String queueCode);

    /** Deletes a queue if it is empty and unused, and returns whether it no longer exists. Idempotent. */
    CompletableFuture<Boolean> removeQueue(String queueCode);
}
