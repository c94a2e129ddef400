package io.delayqueue.test.memory;

import io.delayqueue.QueueCounts;
import io.delayqueue.internal.store.LoggedHoldStore;
import io.delayqueue.internal.store.MessageKey;
import io.delayqueue.internal.store.Partition;
import io.delayqueue.internal.store.Store;
import io.delayqueue.internal.store.StoreException;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.Stream;
import lombok.RequiredArgsConstructor;
import org.jspecify.annotations.Nullable;

/** An in-memory {@link Store} on a virtual clock. It is thread-safe, and retains its messages when it is closed. */
@RequiredArgsConstructor
public final class MemoryStore implements Store {
    private final VirtualClock clock;
    private final Map<String, List<MemoryPartition>> partitionsByQueue = new TreeMap<>();
    private final LoggedHoldStore loggedHolds = new MemoryLoggedHoldStore(this);
    private boolean startingUp = true;

    @Override
    public void verifyServer() {}

    @Override
    public long currentTimeMillis() {
        return clock.millis();
    }

    @Override
    public synchronized CompletableFuture<List<Partition>> openQueue(
            String queueCode, @Nullable Integer requestedPartitionCount) {
        List<MemoryPartition> existingPartitions = getPartitions(queueCode);
        int partitionCount =
                requestedPartitionCount != null ? requestedPartitionCount : Math.max(1, existingPartitions.size());
        if (partitionCount != existingPartitions.size()) {
            if (existingPartitions.stream()
                    .anyMatch(partition ->
                            !partition.readState(PartitionState::countMessages).equals(QueueCounts.EMPTY))) {
                return CompletableFuture.failedFuture(StoreException.ofSetupError(
                        "Queue '%s' is set to %d partitions, but has %d in Redis and is in use."
                                .formatted(queueCode, partitionCount, existingPartitions.size()),
                        "Set its partitions to " + existingPartitions.size() + "."));
            }
            existingPartitions.forEach(MemoryPartition::markRepartitioned);
            partitionsByQueue.put(
                    queueCode,
                    Stream.generate(() -> new MemoryPartition(queueCode, clock, startingUp))
                            .limit(partitionCount)
                            .toList());
        }
        return CompletableFuture.completedFuture(List.copyOf(getPartitions(queueCode)));
    }

    @Override
    public synchronized CompletableFuture<List<Partition>> openQueueIfExists(String queueCode) {
        return CompletableFuture.completedFuture(List.copyOf(getPartitions(queueCode)));
    }

    @Override
    public LoggedHoldStore getLoggedHolds() {
        return loggedHolds;
    }

    @Override
    public void close() {}

    public VirtualClock getClock() {
        return clock;
    }

    /** Returns the codes of the queues that have been opened. */
    public synchronized List<String> getQueueCodes() {
        return List.copyOf(partitionsByQueue.keySet());
    }

    /** Returns a queue's waiting messages, in order of due time and id. */
    public List<StoredMessage> getWaitingMessages(String queueCode) {
        return listMessages(
                queueCode,
                partitionState -> partitionState.messageTable.getWaitingMessages(),
                Comparator.comparingLong(StoredMessage::dueMillis)
                        .thenComparing(message -> MessageKey.of(message.id())));
    }

    /** Returns a queue's dead letters, oldest first. */
    public List<StoredMessage> getDeadLetters(String queueCode) {
        return listMessages(
                queueCode,
                partitionState -> partitionState.deadLetterTable.getAll(),
                Comparator.comparingLong(
                        deadLetter -> deadLetter.attemptHistory().failedAtMillis()));
    }

    /** Returns the number of waiting messages in all queues. */
    public long getWaitingCount() {
        return getAllPartitions()
                .mapToLong(partition -> partition.readState(partitionState ->
                        partitionState.messageTable.getWaitingMessages().size()))
                .sum();
    }

    /**
     * Returns the next time at which a message or a rate limit permit becomes due, or a lease or a transaction times
     * out; {@code Long.MAX_VALUE} if there is none.
     */
    public long getNextEventMillis() {
        return getAllPartitions()
                .mapToLong(partition -> partition.readState(PartitionState::getNextEventMillis))
                .min()
                .orElse(Long.MAX_VALUE);
    }

    /** Stops recording the start-up commands that {@link #reset} replays. Idempotent. */
    public synchronized void endStartup() {
        startingUp = false;
        getAllPartitions().forEach(MemoryPartition::endStartup);
    }

    /** Empties all queues, and replays the commands of start-up at the clock's current time. */
    public void reset() {
        getAllPartitions().forEach(MemoryPartition::reset);
    }

    private List<StoredMessage> listMessages(
            String queueCode,
            Function<PartitionState, Collection<MessageRecord>> messageSelector,
            Comparator<StoredMessage> order) {
        return getPartitions(queueCode).stream()
                .flatMap(partition -> partition
                        .readState(partitionState -> messageSelector.apply(partitionState).stream()
                                .map(partitionState::toStoredMessage)
                                .toList())
                        .stream())
                .sorted(order)
                .toList();
    }

    synchronized List<MemoryPartition> getPartitions(String queueCode) {
        return partitionsByQueue.getOrDefault(queueCode, List.of());
    }

    private synchronized Stream<MemoryPartition> getAllPartitions() {
        return List.copyOf(partitionsByQueue.values()).stream().flatMap(List::stream);
    }
}
