package io.delayqueue.internal.redis;

import static io.delayqueue.internal.redis.codec.ScriptArgs.encodeArg;
import static java.util.concurrent.CompletableFuture.completedFuture;

import io.delayqueue.internal.redis.codec.ArrayReply;
import io.delayqueue.internal.redis.codec.LuaScript;
import io.delayqueue.internal.redis.codec.ScriptArgs;
import io.delayqueue.internal.redis.transport.KeyNamespace;
import io.delayqueue.internal.redis.transport.ScriptRunner;
import io.delayqueue.internal.store.StoreException;
import io.delayqueue.internal.support.retry.Retrier;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import lombok.RequiredArgsConstructor;

/**
 * Maintains the Redis set of all queue codes under one key prefix: enforces {@link #MAX_QUEUE_COUNT}, and deletes
 * unused queues. The set and a queue may be on different Cluster shards, so no script changes both atomically.
 */
@RequiredArgsConstructor
final class QueueRegistry {

    static final int MAX_QUEUE_COUNT = 10_000;

    /** The SSCAN cursor that starts an iteration, and that is returned at its end. */
    private static final String INITIAL_CURSOR = "0";

    /** The result of {@code delete-unused-queue.lua} that requests another call. */
    private static final Long DELETION_INCOMPLETE = 2L;

    private static final LuaScript REGISTER_QUEUE = LuaScript.load("registry/register-queue");
    private static final LuaScript UNREGISTER_QUEUES = LuaScript.load("registry/unregister-queues");
    private static final LuaScript LIST_QUEUES = LuaScript.load("registry/list-queues");
    private static final LuaScript LIST_REMOVED_QUEUES = LuaScript.load("registry/list-removed-queues");
    private static final LuaScript LIST_INSTANCES = LuaScript.load("registry/list-instances");
    private static final LuaScript COUNT_PARTITIONS = LuaScript.load("registry/count-partitions");
    private static final LuaScript SET_QUEUE_COUNT = LuaScript.load("registry/set-queue-count");
    private static final LuaScript DELETE_UNUSED_QUEUE = LuaScript.load("registry/delete-unused-queue");

    private final String prefix;
    private final ScriptRunner runner;

    private record Page(List<String> queueCodes, String nextCursor) {}

    CompletableFuture<Set<String>> listQueueCodes() {
        return listQueueCodesFrom(INITIAL_CURSOR, new HashSet<>());
    }

    private CompletableFuture<Set<String>> listQueueCodesFrom(String cursor, Set<String> queueCodes) {
        return fetchPage(cursor).thenCompose(page -> {
            queueCodes.addAll(page.queueCodes());
            return page.nextCursor().equals(INITIAL_CURSOR)
                    ? completedFuture(queueCodes)
                    : listQueueCodesFrom(page.nextCursor(), queueCodes);
        });
    }

    private CompletableFuture<Page> fetchPage(String cursor) {
        return runner.run(LIST_QUEUES, KeyNamespace.ofShared(prefix), encodeArg(cursor))
                .thenApply(ArrayReply::of)
                .thenApply(reply -> new Page(reply.getArray(1).toStringList(), reply.getString(0)));
    }

    /** Returns the ids of the live instances that have consumers, as an argument for other scripts. */
    CompletableFuture<byte[]> listLiveInstances() {
        return runner.run(LIST_INSTANCES, KeyNamespace.ofShared(prefix)).thenApply(byte[].class::cast);
    }

    /** Returns the queue's partition count, or 0 if the queue does not exist. Does not create the queue. */
    CompletableFuture<Long> getPartitionCount(String queueCode) {
        return runner.run(COUNT_PARTITIONS, getFirstNamespace(queueCode)).thenApply(Long.class::cast);
    }

    /**
     * Registers a queue. Completes normally within 500 ms, so that an outage of the registry's shard blocks no queue.
     */
    CompletableFuture<?> registerBestEffort(String queueCode) {
        return tryRegister(queueCode, 0);
    }

    /** Like {@link #registerBestEffort}, but fails if a new queue would exceed {@link #MAX_QUEUE_COUNT}. */
    CompletableFuture<?> registerWithinLimit(String queueCode) {
        return tryRegister(queueCode, MAX_QUEUE_COUNT)
                .thenCompose(added -> added ? completedFuture(true) : queueExists(queueCode))
                .thenAccept(allowed -> {
                    if (!allowed) {
                        throw createQueueLimitException(queueCode);
                    }
                });
    }

    private CompletableFuture<Boolean> tryRegister(String queueCode, int maxQueueCount) {
        return register(queueCode, maxQueueCount)
                .exceptionally(error -> true)
                .completeOnTimeout(true, 500, TimeUnit.MILLISECONDS);
    }

    private CompletableFuture<Boolean> register(String queueCode, int maxQueueCount) {
        return runner.run(REGISTER_QUEUE, KeyNamespace.ofShared(prefix), encodeArg(queueCode), encodeArg(maxQueueCount))
                .thenApply(reply -> reply.equals(1L));
    }

    private static StoreException createQueueLimitException(String queueCode) {
        String message = ("Cannot create queue '%s': Redis already has the maximum of 10,000 queues."
                        + " Use fewer queue codes, and put the variable part into the id or the group."
                        + " An empty queue without a handler is removed about two minutes after its last use.")
                .formatted(queueCode);
        return new StoreException(StoreException.Kind.PERMANENT, false, message, null);
    }

    /**
     * Deletes each empty queue that has had no write for {@code writeIdleTimeout} and no consumer for
     * {@code consumerIdleTimeout}, then updates the stored queue count.
     */
    CompletableFuture<?> removeUnusedQueues(Duration writeIdleTimeout, Duration consumerIdleTimeout) {
        return recheckRemovedQueues(writeIdleTimeout.dividedBy(2), List.of())
                .thenCompose(ignored -> removeUnusedFrom(
                        INITIAL_CURSOR,
                        0,
                        queueCode ->
                                deleteIfUnused(queueCode, writeIdleTimeout, consumerIdleTimeout, new byte[0], true)))
                .thenCompose(retainedCount ->
                        runner.run(SET_QUEUE_COUNT, KeyNamespace.ofShared(prefix), encodeArg(retainedCount)));
    }

    /**
     * Deletes the queue if it is empty, has one partition and has been idle for 15 s. Returns whether it is deleted.
     */
    CompletableFuture<Boolean> removeQueue(String queueCode) {
        Duration idleTimeout = Retrier.RETRY_TIMEOUT.plusSeconds(5);
        return listLiveInstances()
                .thenCompose(instanceIds -> deleteIfUnused(queueCode, idleTimeout, idleTimeout, instanceIds, true))
                .thenCompose(deleted ->
                        unregister(deleted ? List.of(queueCode) : List.of()).thenApply(ignored -> deleted));
    }

    private CompletableFuture<Boolean> deleteIfUnused(
            String queueCode,
            Duration writeIdleTimeout,
            Duration consumerIdleTimeout,
            byte[] liveInstanceIds,
            boolean isFirstStep) {
        return runner.run(
                        DELETE_UNUSED_QUEUE,
                        getFirstNamespace(queueCode),
                        encodeArg(writeIdleTimeout.toMillis()),
                        encodeArg(consumerIdleTimeout.toMillis()),
                        encodeArg(isFirstStep),
                        liveInstanceIds)
                .thenCompose(reply -> reply.equals(DELETION_INCOMPLETE)
                        ? deleteIfUnused(queueCode, writeIdleTimeout, consumerIdleTimeout, liveInstanceIds, false)
                        : completedFuture(reply.equals(1L)));
    }

    /** Applies {@code deleteAction} to the pages from {@code cursor} on, and returns the total of retained queues. */
    private CompletableFuture<Integer> removeUnusedFrom(
            String cursor, int previousRetainedCount, Function<String, CompletableFuture<Boolean>> deleteAction) {
        return fetchPage(cursor)
                .thenCompose(page -> filterAsync(page.queueCodes(), deleteAction)
                        .thenCompose(deletedCodes -> unregister(deletedCodes)
                                .thenApply(ignored -> previousRetainedCount
                                        + page.queueCodes().size()
                                        - deletedCodes.size()))
                        .thenCompose(retainedCount -> page.nextCursor().equals(INITIAL_CURSOR)
                                ? completedFuture(retainedCount)
                                : removeUnusedFrom(page.nextCursor(), retainedCount, deleteAction)));
    }

    private CompletableFuture<Object> unregister(List<String> queueCodes) {
        return queueCodes.isEmpty()
                ? completedFuture(0L)
                : runner.run(UNREGISTER_QUEUES, KeyNamespace.ofShared(prefix), encodeArgs(queueCodes.stream()));
    }

    /** Registers again the queues that a concurrent write recreated between their deletion and their unregistration. */
    private CompletableFuture<Void> recheckRemovedQueues(Duration minAge, List<String> recheckedCodes) {
        Object[] args = encodeArgs(Stream.concat(Stream.of(Long.toString(minAge.toMillis())), recheckedCodes.stream()));
        return runner.run(LIST_REMOVED_QUEUES, KeyNamespace.ofShared(prefix), args)
                .thenCompose(reply -> filterAsync(ArrayReply.of(reply).toStringList(), this::registerIfExists))
                .thenCompose(newlyRecheckedCodes -> newlyRecheckedCodes.isEmpty()
                        ? completedFuture(null)
                        : recheckRemovedQueues(minAge, newlyRecheckedCodes));
    }

    private CompletableFuture<Boolean> registerIfExists(String queueCode) {
        return queueExists(queueCode).thenCompose(exists -> exists ? register(queueCode, 0) : completedFuture(true));
    }

    CompletableFuture<Boolean> queueExists(String queueCode) {
        return getPartitionCount(queueCode).thenApply(count -> count > 0);
    }

    /** Returns the codes that match {@code asyncPredicate}. A failure counts as false, and affects no other queue. */
    private static CompletableFuture<List<String>> filterAsync(
            List<String> queueCodes, Function<String, CompletableFuture<Boolean>> asyncPredicate) {
        List<CompletableFuture<Boolean>> results = queueCodes.stream()
                .map(queueCode -> asyncPredicate.apply(queueCode).exceptionally(error -> false))
                .toList();
        return CompletableFuture.allOf(results.toArray(CompletableFuture<?>[]::new))
                .thenApply(ignored -> IntStream.range(0, queueCodes.size())
                        .filter(i -> results.get(i).join())
                        .mapToObj(queueCodes::get)
                        .toList());
    }

    private KeyNamespace getFirstNamespace(String queueCode) {
        return KeyNamespace.ofPartition(prefix, queueCode, 0, 1);
    }

    private static Object[] encodeArgs(Stream<String> values) {
        return values.map(ScriptArgs::encodeArg).toArray();
    }
}
