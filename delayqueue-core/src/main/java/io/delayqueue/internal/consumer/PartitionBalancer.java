package io.delayqueue.internal.consumer;

import io.delayqueue.internal.consumer.execution.ConsumerContext;
import io.delayqueue.internal.consumer.execution.DeliveryAttempt;
import io.delayqueue.internal.consumer.execution.HandlerRegistration;
import io.delayqueue.internal.consumer.execution.PendingSettlement;
import io.delayqueue.internal.store.BatchClaimOptions;
import io.delayqueue.internal.store.Partition;
import io.delayqueue.internal.store.Store;
import io.delayqueue.internal.support.retry.ThrottledFailureLogger;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletionException;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Opens a queue's partitions, reopens them when the partition count changes, and divides the claim capacity among them.
 * Accessed only by the event loop, except where noted.
 */
final class PartitionBalancer implements AutoCloseable {

    private final ConsumerContext context;
    private final Store store;
    private final @Nullable BatchClaimOptions batchOptions;
    private final ThrottledFailureLogger failureLogger;
    private volatile List<PartitionConsumer> consumers = List.of();
    private @Nullable PendingRequest<List<Partition>> openRequest;
    private long nextOpenAtNanos;
    private int roundRobinIndex;

    PartitionBalancer(ConsumerContext context, Store store, long nowNanos) {
        this.context = context;
        this.store = store;
        this.batchOptions = context.registration().createBatchOptions();
        this.failureLogger = new ThrottledFailureLogger(
                "The consumer of queue '" + context.registration().getQueueCode() + "'");
        this.nextOpenAtNanos = nowNanos;
    }

    /** Returns one consumer per partition, or an empty list while the queue is not open. */
    List<PartitionConsumer> getConsumers() {
        return consumers;
    }

    /**
     * Queues a settlement for its partition's next request, or drops it if repartitioning has removed that partition.
     */
    void enqueueSettlement(PendingSettlement settlement) {
        int partitionIndex = settlement.attempt().getLease().getPartitionIndex();
        if (partitionIndex < consumers.size()) {
            consumers.get(partitionIndex).enqueueSettlement(settlement);
        }
    }

    void onSettled(DeliveryAttempt attempt) {
        consumers.get(attempt.getLease().getPartitionIndex()).leaseRenewer.onSettled(attempt);
    }

    /** Opens the queue if it is not open. Returns the nanoseconds until the next try, or {@code Long.MAX_VALUE}. */
    long ensureOpen(long nowNanos) {
        if (anyMatch(PartitionConsumer::isRepartitioned)) {
            // The partition count can change only while the queue is empty, so no lease is abandoned.
            close();
            consumers = List.of();
        }
        if (openRequest != null && openRequest.isDone()) {
            PendingRequest<List<Partition>> completedRequest = openRequest;
            openRequest = null;
            onOpenCompleted(completedRequest, nowNanos);
        }
        if (consumers.isEmpty() && openRequest == null && nowNanos - nextOpenAtNanos >= 0) {
            HandlerRegistration registration = context.registration();
            openRequest = PendingRequest.send(
                    () -> store.openQueue(
                            registration.getQueueCode(), registration.settings().partitions()),
                    nowNanos,
                    context.wakeup());
        }
        return consumers.isEmpty() && openRequest == null ? nextOpenAtNanos - nowNanos : Long.MAX_VALUE;
    }

    private void onOpenCompleted(PendingRequest<List<Partition>> completedRequest, long nowNanos) {
        try {
            List<Partition> openedPartitions = completedRequest.getResult();
            failureLogger.recordSuccess();
            consumers = IntStream.range(0, openedPartitions.size())
                    .mapToObj(index -> new PartitionConsumer(
                            context, openedPartitions.get(index), index, openedPartitions.size(), nowNanos))
                    .toList();
        } catch (CompletionException e) {
            nextOpenAtNanos = nowNanos + failureLogger.recordFailure(e);
        }
    }

    /**
     * Sends a request to each partition that is ready, and runs each partition's maintenance. Returns the nanoseconds
     * until the next call is needed.
     *
     * @param capacity the maximum number of messages or batches to claim, divided evenly among the ready partitions
     * @param groupPrefetchCount the maximum number of messages to claim from one ordered group
     * @param claiming false during shutdown or backpressure, which suspends recovery and cleanup
     */
    long settleAndClaim(int capacity, int groupPrefetchCount, boolean claiming, long nowNanos) {
        List<PartitionConsumer> partitions = consumers;
        if (batchOptions != null && partitions.size() > 1) {
            claimBatchAcrossPartitions(batchOptions, capacity, nowNanos);
        }
        int remainingCapacity = capacity;
        int readyPartitionCount = 0;
        for (PartitionConsumer partition : partitions) {
            remainingCapacity -= partition.getReservedCapacity(nowNanos);
            readyPartitionCount += partition.isReadyToClaim(nowNanos) ? 1 : 0;
        }
        long waitNanos = Long.MAX_VALUE;
        int startIndex = roundRobinIndex;
        for (int i = 0; i < partitions.size(); i++) {
            int index = (startIndex + i) % partitions.size();
            PartitionConsumer partition = partitions.get(index);
            if (partition.isReadyToClaim(nowNanos)) {
                // readyPartitionCount can be 0 here, if a wake-up arrived after the partitions were counted.
                int shareCount = Math.max(1, readyPartitionCount--);
                int reservedCapacity = partition.settleAndClaim(
                        (Math.max(remainingCapacity, 0) + shareCount - 1) / shareCount, groupPrefetchCount, nowNanos);
                remainingCapacity -= reservedCapacity;
                roundRobinIndex = reservedCapacity > 0 ? index + 1 : roundRobinIndex;
            }
            waitNanos = Math.min(waitNanos, partition.runMaintenance(claiming, nowNanos));
        }
        return waitNanos;
    }

    /** Claims one batch in parts if no partition can fill it, but all together can. */
    private void claimBatchAcrossPartitions(BatchClaimOptions options, int capacity, long nowNanos) {
        List<PartitionConsumer> partitions = consumers;
        if (capacity
                > partitions.stream()
                        .mapToInt(partition -> partition.getReservedCapacity(nowNanos))
                        .sum()) {
            int[] partSizes = options.computePartSizes(partitions.stream()
                    .mapToInt(PartitionConsumer::getDeferredCount)
                    .toArray());
            for (int i = 0; i < partSizes.length; i++) {
                if (partSizes[i] > 0) {
                    partitions.get(i).claimBatchPart(partSizes[i], nowNanos);
                }
            }
        }
    }

    /** Returns whether the claimed messages should wait for another partition's part of their batch: at most 20 ms. */
    boolean isBatchPartExpected(long nowNanos) {
        return batchOptions != null && anyMatch(partition -> partition.isBatchPartExpected(nowNanos));
    }

    boolean anyMatch(Predicate<PartitionConsumer> predicate) {
        for (PartitionConsumer partition : consumers) {
            if (predicate.test(partition)) {
                return true;
            }
        }
        return false;
    }

    /**
     * Returns whether a claim is in flight, which would overtake messages that are requeued now. Always
     * false with several partitions, which guarantee no order.
     */
    boolean isClaimInFlight() {
        return consumers.size() == 1 && consumers.get(0).hasRequestInFlight();
    }

    long getUnacknowledgedBytes() {
        long totalBytes = 0;
        for (PartitionConsumer partition : consumers) {
            totalBytes += partition.leaseRenewer.getUnacknowledgedBytes();
        }
        return totalBytes;
    }

    /** Returns the error of a store request that is currently failing, or null. Thread-safe. */
    @Nullable
    String getOutageMessage() {
        return consumers.stream()
                .map(PartitionConsumer::getOutageMessage)
                .filter(Objects::nonNull)
                .findFirst()
                .orElse(failureLogger.getLastError());
    }

    @Override
    public void close() {
        consumers.forEach(PartitionConsumer::close);
    }
}
