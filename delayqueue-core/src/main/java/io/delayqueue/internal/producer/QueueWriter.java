package io.delayqueue.internal.producer;

import io.delayqueue.QueueSettings;
import io.delayqueue.internal.store.Partition;
import io.delayqueue.internal.store.WriteCommand;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import lombok.AccessLevel;
import lombok.EqualsAndHashCode;
import lombok.RequiredArgsConstructor;

/**
 * Submits writes to one queue. An instance remains usable after {@link QueueWriterCache} has evicted it: it forwards to
 * its replacement, which it also equals.
 */
@RequiredArgsConstructor(access = AccessLevel.PACKAGE)
@EqualsAndHashCode(of = "queueCode")
public final class QueueWriter {

    private final String queueCode;
    private final QueueSettings settings;
    final WriteDispatcher dispatcher;
    final MessageLookup messageLookup;
    private final QueueWriterCache writerCache;

    String getQueueCode() {
        return queueCode;
    }

    QueueSettings getSettings() {
        return settings;
    }

    /** Returns {@code json}, or throws if it exceeds the queue's max-payload-size. */
    byte[] checkPayloadSize(byte[] json) {
        if (json.length > settings.maxPayloadSize()) {
            throw new IllegalArgumentException("The payload has %d bytes, but max-payload-size of queue '%s' is %d"
                    .formatted(json.length, queueCode, settings.maxPayloadSize()));
        }
        return json;
    }

    /**
     * Throws if the queue is known to have several partitions, which rules out groups. If the count is still unknown,
     * the dispatcher rejects grouped writes once it has opened the queue.
     */
    void requireSinglePartition() {
        int partitionCount = Objects.requireNonNullElseGet(settings.partitions(), dispatcher::getPartitionCount);
        if (partitionCount > 1) {
            throw new IllegalArgumentException(QueueWriteBuffer.formatGroupsUnsupportedMessage(partitionCount));
        }
    }

    /** Submits one or more writes. It blocks only if {@code applyBackpressure} is set and the buffer is full. */
    void submit(List<PendingWrite> writes, boolean applyBackpressure) {
        writerCache.largeCommits.submitReleases(this, writes);
        if (!dispatcher.submit(writes, applyBackpressure)) {
            writerCache.getOrCreateWriter(queueCode).submit(writes, applyBackpressure);
        }
    }

    /**
     * Submits commands to every partition, without blocking, and ignores their results.
     *
     * @param commandFactory creates the commands from a synthetic id that is routed to one partition
     */
    public void submitToEachPartition(Function<String, List<WriteCommand>> commandFactory) {
        int partitionCount = Math.max(1, dispatcher.getPartitionCount());
        List<PendingWrite> writes = new ArrayList<>();
        BitSet coveredPartitions = new BitSet();
        for (int i = 0; coveredPartitions.cardinality() < partitionCount; i++) {
            String id = Integer.toString(i);
            int partitionIndex = Partition.indexOf(id, partitionCount);
            if (!coveredPartitions.get(partitionIndex)) {
                coveredPartitions.set(partitionIndex);
                commandFactory.apply(id).forEach(command -> writes.add(new PendingWrite(command)));
            }
        }
        submit(writes, false);
    }
}
