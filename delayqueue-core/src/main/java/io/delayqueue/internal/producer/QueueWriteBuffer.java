package io.delayqueue.internal.producer;

import io.delayqueue.internal.store.Partition;
import io.delayqueue.internal.store.StoreException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Routes one queue's writes to a {@link PartitionWriteBuffer} per partition. Until the queue is open, and again after
 * its partition count has changed, writes stay buffered, and are then redistributed in order. The lock of {@link
 * WriteDispatcher} guards all state.
 */
final class QueueWriteBuffer {

    private List<PartitionWriteBuffer> buffers = List.of(new PartitionWriteBuffer(null, 1));

    static String formatGroupsUnsupportedMessage(int partitionCount) {
        return ("The message has a group, but its queue has %d partitions, and order and limits hold only within one."
                        + " Use a queue with one partition.")
                .formatted(partitionCount);
    }

    List<PartitionWriteBuffer> getBuffers() {
        return buffers;
    }

    PartitionWriteBuffer getBuffer(PendingWrite write) {
        return buffers.get(buffers.size() == 1 ? 0 : Partition.indexOf(write.command.id(), buffers.size()));
    }

    boolean isIdle() {
        return buffers.stream().allMatch(PartitionWriteBuffer::isIdle);
    }

    boolean isOpen() {
        for (PartitionWriteBuffer buffer : buffers) {
            if (!buffer.isOpen()) {
                return false;
            }
        }
        return true;
    }

    /** Returns whether to open the queue now. A write that an old partition may have executed must not be moved. */
    boolean shouldOpen() {
        return !isOpen() && !isIdle() && buffers.stream().noneMatch(PartitionWriteBuffer::hasUnconfirmedWrites);
    }

    /** Returns the next batch of any partition, or null if none can be sent now. */
    @Nullable
    WriteBatch pollBatch(long nowNanos) {
        boolean isOpen = isOpen();
        for (PartitionWriteBuffer buffer : buffers) {
            WriteBatch batch = isOpen || (!buffer.hasInFlightBatches() && buffer.hasUnconfirmedWrites())
                    ? buffer.pollBatch(nowNanos)
                    : null;
            if (batch != null) {
                return batch;
            }
        }
        return null;
    }

    /** Moves the pending writes to new buffers for {@code partitions}, and rejects groups if there are several. */
    void redistributeWrites(List<Partition> partitions, List<Runnable> completions) {
        List<PartitionWriteBuffer> oldBuffers = buffers;
        buffers = partitions.stream()
                .map(partition -> new PartitionWriteBuffer(partition, partitions.size()))
                .toList();
        for (PartitionWriteBuffer buffer : oldBuffers) {
            for (PendingWrite write : buffer.removePendingWhile(ignored -> true)) {
                if (partitions.size() > 1 && write.command.group() != null) {
                    String message = formatGroupsUnsupportedMessage(partitions.size());
                    completions.add(write.createFailureAction(
                            new StoreException(StoreException.Kind.PERMANENT, false, message, null)));
                } else {
                    getBuffer(write).add(write);
                }
            }
        }
    }

    /**
     * Fails the pending writes after an attempt to open the queue has failed. After a transient failure, writes created
     * since {@code openStartedAtNanos} stay pending, as their deadlines are later.
     */
    void failPendingWrites(long openStartedAtNanos, StoreException failure, List<Runnable> completions) {
        boolean isTransient = failure.getKind() == StoreException.Kind.TRANSIENT;
        buffers.forEach(buffer -> buffer.failPendingWhile(
                write -> !isTransient || write.createdAtNanos - openStartedAtNanos <= 0, failure, completions));
    }
}
