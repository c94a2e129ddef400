package io.delayqueue.internal.admin;

import io.delayqueue.DeadFilter;
import io.delayqueue.UnknownQueueException;
import io.delayqueue.internal.store.AdminPartition;
import io.delayqueue.internal.store.AdminStore;
import io.delayqueue.internal.store.MessageKey;
import io.delayqueue.internal.store.Partition;
import io.delayqueue.internal.support.PendingCommits;
import io.delayqueue.internal.support.Validation;
import java.util.List;
import lombok.RequiredArgsConstructor;

/**
 * Looks up the partitions that an admin call addresses. Each method validates its arguments, waits for the pending
 * commits, and throws {@link UnknownQueueException} if the queue does not exist.
 */
@RequiredArgsConstructor
public final class PartitionResolver {

    private final AdminStore store;

    /** Returns all partitions of the queue. */
    public List<AdminPartition> getPartitions(String queueCode) {
        PendingCommits.awaitAll();
        List<AdminPartition> partitions =
                TimedReads.awaitRead(store.getPartitions(Validation.checkQueueCode(queueCode)));
        if (partitions.isEmpty()) {
            throw new UnknownQueueException(queueCode);
        }
        return partitions;
    }

    /** Returns the partitions that can have dead letters that match {@code filter}. */
    public List<AdminPartition> getPartitions(String queueCode, DeadFilter filter) {
        String id = Validation.requireNonNull(filter, "filter").id();
        return id == null ? getPartitions(queueCode) : List.of(selectPartition(id, getPartitions(queueCode)));
    }

    /** Returns the partition of {@code id}, which may be a qualified id. */
    public AdminPartition getPartition(String queueCode, String id) {
        return selectPartition(MessageKey.checkQualifiedId(id), getPartitions(queueCode));
    }

    static AdminPartition selectPartition(String id, List<AdminPartition> partitions) {
        return partitions.get(Partition.indexOf(id, partitions.size()));
    }
}
