package io.delayqueue.internal.redis;

import static io.delayqueue.internal.redis.codec.ScriptArgs.encodeArg;
import static java.util.concurrent.CompletableFuture.completedFuture;

import io.delayqueue.internal.redis.codec.ArrayReply;
import io.delayqueue.internal.redis.codec.LuaScript;
import io.delayqueue.internal.redis.codec.StoredFormat;
import io.delayqueue.internal.redis.transport.KeyNamespace;
import io.delayqueue.internal.redis.transport.ScriptRunner;
import io.delayqueue.internal.redis.transport.WakeupSubscriber;
import io.delayqueue.internal.store.StoreException;
import io.delayqueue.internal.store.StoreException.Kind;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Reads and changes a queue's layout: its partition count, and its epoch, a fencing token that every change of the
 * count increments. The first partition stores both. The count changes only after every partition has been fenced
 * against the old epoch and found empty, so an instance with a stale count cannot write to a partition that no consumer
 * reads.
 */
final class RedisQueueLayout {

    private static final LuaScript UPDATE_LAYOUT = LuaScript.load("queue/update-layout");
    private static final LuaScript FENCE_PARTITION = LuaScript.load("queue/fence-partition");

    private final String queueCode;
    private final String prefix;
    private final ScriptRunner runner;
    private final WakeupSubscriber wakeupSubscriber;
    private final QueueRegistry registry;
    private final KeyNamespace firstNamespace;
    private final UnresolvedHoldReporter unresolvedHoldReporter;

    private List<RedisPartition> partitions = List.of();
    private volatile boolean partitionCountApplied;

    private record Layout(long epoch, int partitionCount, boolean changing, boolean actionApplied) {}

    RedisQueueLayout(
            String queueCode,
            String prefix,
            ScriptRunner runner,
            WakeupSubscriber wakeupSubscriber,
            QueueRegistry registry) {
        this.queueCode = queueCode;
        this.prefix = prefix;
        this.runner = runner;
        this.wakeupSubscriber = wakeupSubscriber;
        this.registry = registry;
        this.firstNamespace = KeyNamespace.ofPartition(prefix, queueCode, 0, 1);
        this.unresolvedHoldReporter = new UnresolvedHoldReporter(prefix, queueCode, runner);
    }

    String getQueueCode() {
        return queueCode;
    }

    CompletableFuture<List<RedisPartition>> open(@Nullable Integer configuredCount) {
        Integer requestedCount = partitionCountApplied ? null : configuredCount;
        CompletableFuture<?> registration = registry.registerBestEffort(queueCode);
        return readLayout(
                        requestedCount != null
                                ? requestedCount
                                : Math.max(1, getPartitions().size()),
                        0)
                .thenCompose(layout -> requestedCount == null || requestedCount == layout.partitionCount()
                        ? completedFuture(layout)
                        : changePartitionCount(layout, requestedCount))
                .thenCombine(registration, (layout, ignored) -> {
                    if (requestedCount != null) {
                        partitionCountApplied = true;
                    }
                    return applyLayout(layout);
                });
    }

    /**
     * Returns the current epoch after a partition has rejected a script because it is fenced or has no keys (it is new,
     * or was flushed), and initializes the partition. Fails with {@code REPARTITIONED} if {@code partitionCount} is
     * stale.
     */
    CompletableFuture<Long> reopen(KeyNamespace namespace, int partitionCount, long observedEpoch) {
        CompletableFuture<?> registration = registry.registerBestEffort(queueCode);
        return readLayout(partitionCount, observedEpoch).thenCompose(layout -> {
            if (layout.partitionCount() != partitionCount) {
                String message = "The partition count of queue '%s' has changed from %d to %d."
                        .formatted(queueCode, partitionCount, layout.partitionCount());
                throw new StoreException(Kind.REPARTITIONED, false, message, null);
            }
            return fencePartition(namespace, layout.epoch())
                    .thenCombine(registration, (inUse, ignored) -> layout.epoch());
        });
    }

    /** Like {@link #reopen}, but fails if the queue does not exist, since a read must not recreate a deleted queue. */
    CompletableFuture<Long> reopenIfExists(KeyNamespace namespace, int partitionCount, long observedEpoch) {
        return registry.queueExists(queueCode).thenCompose(exists -> {
            if (!exists) {
                throw new StoreException(
                        Kind.REPARTITIONED, false, "Queue '" + queueCode + "' no longer exists.", null);
            }
            return reopen(namespace, partitionCount, observedEpoch);
        });
    }

    private CompletableFuture<Layout> readLayout(int countIfNew, long observedEpoch) {
        return executeLayoutAction("read", countIfNew, observedEpoch, 0).thenApply(layout -> {
            if (layout.changing()) {
                throw createRepartitioningException();
            }
            return layout;
        });
    }

    private CompletableFuture<Layout> changePartitionCount(Layout oldLayout, int requestedCount) {
        List<KeyNamespace> namespaces = createNamespaces(oldLayout.partitionCount());
        // Epoch 0 checks without fencing, so a change that cannot succeed does not disturb running instances.
        return isAnyPartitionInUse(namespaces, 0)
                .thenCompose(inUse ->
                        inUse ? completedFuture(oldLayout) : fenceAndChangeCount(oldLayout, namespaces, requestedCount))
                .thenApply(layout -> {
                    if (layout.partitionCount() != requestedCount) {
                        throw createCountMismatchException(oldLayout.partitionCount(), requestedCount);
                    }
                    return layout;
                });
    }

    private CompletableFuture<Layout> fenceAndChangeCount(
            Layout oldLayout, List<KeyNamespace> namespaces, int requestedCount) {
        FinishedSeriesMigration migration =
                new FinishedSeriesMigration(runner, namespaces, createNamespaces(requestedCount));
        return migration
                .copyEntries()
                .thenCompose(ignored -> executeLayoutAction("begin", oldLayout.partitionCount(), oldLayout.epoch(), 0))
                .thenApply(this::requireActionApplied)
                // Idle consumers send no request that the new epoch would reject. All consume the first partition.
                .thenCompose(changingLayout -> wakeupSubscriber
                        .publishWakeup(firstNamespace.getHashTag())
                        .thenApply(ignored -> changingLayout))
                .thenCompose(changingLayout -> isAnyPartitionInUse(namespaces, changingLayout.epoch())
                        .thenCompose(inUse -> migration.copyEntries().thenApply(ignored -> inUse))
                        .thenCompose(inUse -> executeLayoutAction(
                                "end",
                                oldLayout.partitionCount(),
                                changingLayout.epoch(),
                                inUse ? oldLayout.partitionCount() : requestedCount)))
                .thenApply(this::requireActionApplied)
                .thenCompose(layout -> layout.partitionCount() == requestedCount
                        ? migration.removeOldEntries().thenApply(ignored -> layout)
                        : completedFuture(layout));
    }

    private CompletableFuture<Layout> executeLayoutAction(String action, int countIfNew, long epoch, int newCount) {
        return runner.run(
                        UPDATE_LAYOUT,
                        firstNamespace,
                        encodeArg(countIfNew),
                        encodeArg(epoch),
                        encodeArg(action),
                        encodeArg(newCount))
                .thenApply(ArrayReply::of)
                .thenApply(reply -> {
                    if (reply.getLong(0) > StoredFormat.NEWEST) {
                        throw StoredFormat.createUnsupportedFormatException(queueCode, Long.toString(reply.getLong(0)));
                    }
                    return new Layout(
                            reply.getLong(1), (int) reply.getLong(2), reply.getLong(3) == 1, reply.getLong(4) == 1);
                });
    }

    /** Fences every partition with {@code epoch}, and returns whether any is in use (paused or not empty). */
    private CompletableFuture<Boolean> isAnyPartitionInUse(List<KeyNamespace> namespaces, long epoch) {
        return namespaces.stream()
                .map(namespace -> fencePartition(namespace, epoch))
                .reduce(completedFuture(false), (a, b) -> a.thenCombine(b, Boolean::logicalOr));
    }

    private CompletableFuture<Boolean> fencePartition(KeyNamespace namespace, long epoch) {
        return runner.run(FENCE_PARTITION, namespace, encodeArg(epoch)).thenApply(inUse -> inUse.equals(1L));
    }

    private List<KeyNamespace> createNamespaces(int partitionCount) {
        return IntStream.range(0, partitionCount)
                .mapToObj(index -> KeyNamespace.ofPartition(prefix, queueCode, index, partitionCount))
                .toList();
    }

    private synchronized List<RedisPartition> getPartitions() {
        return partitions;
    }

    private synchronized List<RedisPartition> applyLayout(Layout layout) {
        if (partitions.size() != layout.partitionCount()) {
            partitions = createNamespaces(layout.partitionCount()).stream()
                    .map(namespace -> new RedisPartition(
                            new PartitionScriptExecutor(
                                    this,
                                    namespace,
                                    layout.partitionCount(),
                                    layout.epoch(),
                                    runner,
                                    wakeupSubscriber.getChannelName()),
                            wakeupSubscriber,
                            unresolvedHoldReporter))
                    .toList();
        }
        return partitions;
    }

    private Layout requireActionApplied(Layout layout) {
        if (!layout.actionApplied()) {
            throw createRepartitioningException();
        }
        return layout;
    }

    private StoreException createRepartitioningException() {
        return new StoreException(
                Kind.TRANSIENT, false, "The partition count of queue '" + queueCode + "' is changing.", null);
    }

    private StoreException createCountMismatchException(int storedCount, int requestedCount) {
        return StoreException.ofSetupError(
                "Queue '%s' is set to %d partitions, but has %d in Redis and is in use."
                        .formatted(queueCode, requestedCount, storedCount),
                ("Set its partitions to %d or leave that setting unset. To change the count, first resume the queue,"
                                + " let it drain and remove its dead letters, or move to a new queue code.")
                        .formatted(storedCount));
    }
}
