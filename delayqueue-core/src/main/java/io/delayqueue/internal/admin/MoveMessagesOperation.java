package io.delayqueue.internal.admin;

import io.delayqueue.DelayQueueException;
import io.delayqueue.internal.store.AdminPartition;
import io.delayqueue.internal.store.AdminPartition.BulkStepResult;
import io.delayqueue.internal.store.AdminPartition.Page;
import io.delayqueue.internal.store.IdempotencyToken;
import io.delayqueue.internal.store.MessageKey;
import io.delayqueue.internal.store.MovePartition;
import io.delayqueue.internal.store.MovePartition.MessageSnapshot;
import io.delayqueue.internal.store.Partition;
import io.delayqueue.internal.support.retry.Retrier;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import java.util.stream.Collectors;

/**
 * Moves waiting messages to another queue. The queues may be on different shards, so each page is held in the target,
 * removed from the source, and then released. A message that changed in the source meanwhile is discarded instead.
 * After a failure in between, the holds time out and are released in doubt, so no message is lost.
 */
public final class MoveMessagesOperation implements BulkOperationCursor.StepAction {

    /** Longer than the retries of the hold, the removal and the release together. */
    private static final Duration HOLD_TIMEOUT = Duration.ofMinutes(1);

    private static final Duration MAX_RELEASE_WAIT = Duration.ofSeconds(1);
    private static final Duration RELEASE_POLL_INTERVAL = Duration.ofMillis(20);

    private final List<MovePartition> targetPartitions;
    private final String moveId = UUID.randomUUID().toString();
    private final IdempotencyTokenPool tokenPool;

    public MoveMessagesOperation(List<AdminPartition> targetPartitions, IdempotencyTokenPool tokenPool) {
        this.tokenPool = tokenPool;
        this.targetPartitions =
                targetPartitions.stream().map(AdminPartition::getMovePartition).toList();
    }

    @Override
    public BulkStepResult apply(AdminPartition partition, IdempotencyToken token, BulkOperationCursor bulkCursor) {
        if (bulkCursor.pageCursor() == null) {
            awaitReleases(partition);
        }
        MovePartition source = partition.getMovePartition();
        Page<MessageSnapshot> page = TimedReads.awaitRead(source.snapshotWaiting(bulkCursor.pageCursor()));
        // A queue with several partitions has no groups.
        Map<Integer, List<MessageSnapshot>> heldByPartition = holdInTarget(page.entries().stream()
                .filter(snapshot -> snapshot.movable() && (!snapshot.grouped() || targetPartitions.size() == 1))
                .collect(Collectors.groupingBy(
                        snapshot -> Partition.indexOf(snapshot.key().id(), targetPartitions.size()))));
        Set<MessageKey> removedKeys = removeFromSource(source, token, heldByPartition);
        completeInTarget(heldByPartition, removedKeys);
        return new BulkStepResult(removedKeys.size(), page.entries().size() - removedKeys.size(), page.nextCursor(), 0);
    }

    /**
     * Waits until the source has no held change, for {@link #MAX_RELEASE_WAIT} at most. A commit returns before its
     * release, so the move would otherwise miss the messages that another process has just committed.
     */
    private static void awaitReleases(AdminPartition source) {
        long deadlineNanos = System.nanoTime() + MAX_RELEASE_WAIT.toNanos();
        while (TimedReads.awaitRead(source.getActivity()).counts().held() > 0
                && deadlineNanos - System.nanoTime() > 0
                && !Thread.currentThread().isInterrupted()) {
            LockSupport.parkNanos(RELEASE_POLL_INTERVAL.toNanos());
        }
    }

    /** Returns the snapshots that the target accepted, by partition index. If it fails, it discards those first. */
    private Map<Integer, List<MessageSnapshot>> holdInTarget(Map<Integer, List<MessageSnapshot>> snapshotsByPartition) {
        Map<Integer, List<MessageSnapshot>> heldByPartition = new HashMap<>();
        try {
            snapshotsByPartition.forEach((index, snapshots) -> heldByPartition.put(
                    index,
                    sendRequest(token -> targetPartitions.get(index).holdMoved(token, moveId, HOLD_TIMEOUT, snapshots))
                            .orElseThrow(() -> new DelayQueueException(
                                    "Redis is full: it has reached maxmemory, and a move requires memory to copy messages.",
                                    true,
                                    null))));
            return heldByPartition;
        } catch (DelayQueueException holdFailure) {
            discardInTarget(heldByPartition, holdFailure);
            throw holdFailure;
        }
    }

    /** Returns the removed keys. After a failure the holds stay only if the removal may have been executed. */
    private Set<MessageKey> removeFromSource(
            MovePartition source, IdempotencyToken token, Map<Integer, List<MessageSnapshot>> heldByPartition) {
        List<MessageSnapshot> snapshots =
                heldByPartition.values().stream().flatMap(List::stream).toList();
        try {
            return snapshots.isEmpty()
                    ? Set.of()
                    : Retrier.retryAndWait(() -> source.removeIfUnchanged(token, snapshots)).stream()
                            .map(MessageSnapshot::key)
                            .collect(Collectors.toSet());
        } catch (DelayQueueException removalFailure) {
            if (!removalFailure.mayHaveTakenEffect()) {
                discardInTarget(heldByPartition, removalFailure);
            }
            throw removalFailure;
        }
    }

    private void discardInTarget(Map<Integer, List<MessageSnapshot>> heldByPartition, DelayQueueException failure) {
        try {
            completeInTarget(heldByPartition, Set.of());
        } catch (DelayQueueException discardFailure) {
            failure.addSuppressed(discardFailure);
        }
    }

    private void completeInTarget(Map<Integer, List<MessageSnapshot>> heldByPartition, Set<MessageKey> removedKeys) {
        heldByPartition.forEach((index, snapshots) ->
                sendRequest(token -> targetPartitions.get(index).completeMove(token, moveId, snapshots, removedKeys)));
    }

    private <T> T sendRequest(Function<IdempotencyToken, CompletableFuture<T>> request) {
        return tokenPool.callWithToken(token -> Retrier.retryAndWait(() -> request.apply(token)));
    }
}
