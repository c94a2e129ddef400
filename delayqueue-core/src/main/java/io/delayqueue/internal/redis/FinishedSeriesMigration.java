package io.delayqueue.internal.redis;

import static io.delayqueue.internal.redis.codec.ScriptArgs.encodeArg;
import static java.util.concurrent.CompletableFuture.completedFuture;

import io.delayqueue.internal.redis.codec.ArrayReply;
import io.delayqueue.internal.redis.codec.LuaScript;
import io.delayqueue.internal.redis.transport.KeyNamespace;
import io.delayqueue.internal.redis.transport.ScriptRunner;
import io.delayqueue.internal.store.Partition;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import lombok.RequiredArgsConstructor;

/**
 * Moves a queue's finished series to their new partitions, in short steps, for one change of the partition count. The
 * first partition has the same keys under every count.
 */
@RequiredArgsConstructor
final class FinishedSeriesMigration {

    private static final LuaScript LIST_FINISHED_SERIES = LuaScript.load("queue/list-finished-series");
    private static final LuaScript UPDATE_FINISHED_SERIES = LuaScript.load("queue/update-finished-series");

    private final ScriptRunner runner;
    private final List<KeyNamespace> oldNamespaces;
    private final List<KeyNamespace> newNamespaces;

    /** By index of the old partition: its time when it was first read, in epoch milliseconds. */
    private final Map<Integer, Long> firstReadTimes = new ConcurrentHashMap<>();

    @SuppressWarnings("ArrayRecordComponent")
    private record Entry(String id, long timeMillis, byte[] value) {}

    /**
     * Copies the entries to their new partitions. A second call copies only those written since the first began, so it
     * is short enough to run while the partitions are fenced.
     */
    CompletableFuture<Void> copyEntries() {
        return forEachOldPartition(index -> scanEntries(
                index, firstReadTimes.getOrDefault(index, 0L), 0, page -> addEntries(index, page), entry -> true));
    }

    /** Removes the entries that no longer belong to their old partition. Call it after the count has changed. */
    CompletableFuture<Void> removeOldEntries() {
        return forEachOldPartition(index -> {
            Predicate<Entry> isRetained = entry -> index == 0 && getNewIndex(entry) == 0;
            return scanEntries(
                    index,
                    0,
                    0,
                    page -> updateEntries(
                            oldNamespaces.get(index),
                            "remove",
                            page.stream()
                                    .filter(isRetained.negate())
                                    .map(entry -> encodeArg(entry.id()))
                                    .toList()),
                    isRetained);
        });
    }

    private CompletableFuture<Void> forEachOldPartition(IntFunction<CompletableFuture<Void>> action) {
        return CompletableFuture.allOf(
                IntStream.range(0, oldNamespaces.size()).mapToObj(action).toArray(CompletableFuture<?>[]::new));
    }

    /** Passes each page to {@code action}. {@code isRetained} tells which entries still exist after that. */
    private CompletableFuture<Void> scanEntries(
            int index,
            long fromMillis,
            long skipCount,
            Function<List<Entry>, CompletableFuture<?>> action,
            Predicate<Entry> isRetained) {
        return runner.run(LIST_FINISHED_SERIES, oldNamespaces.get(index), encodeArg(fromMillis), encodeArg(skipCount))
                .thenApply(ArrayReply::of)
                .thenCompose(reply -> {
                    firstReadTimes.putIfAbsent(index, reply.getLong(0));
                    List<Entry> page = IntStream.range(0, reply.getArray(1).size())
                            .mapToObj(reply.getArray(1)::getArray)
                            .map(row -> new Entry(row.getString(0), row.getLong(1), row.getBytes(2)))
                            .toList();
                    if (page.isEmpty()) {
                        return completedFuture(null);
                    }
                    long lastMillis = page.get(page.size() - 1).timeMillis();
                    long nextSkipCount = (lastMillis == fromMillis ? skipCount : 0)
                            + page.stream()
                                    .filter(isRetained.and(entry -> entry.timeMillis() == lastMillis))
                                    .count();
                    return action.apply(page)
                            .thenCompose(ignored -> scanEntries(index, lastMillis, nextSkipCount, action, isRetained));
                });
    }

    private CompletableFuture<?> addEntries(int oldIndex, List<Entry> page) {
        // The first partition also has the entries that this migration has copied to it.
        Map<Integer, List<Entry>> entriesByNewIndex = page.stream()
                .filter(entry -> Partition.indexOf(entry.id(), oldNamespaces.size()) == oldIndex)
                .collect(Collectors.groupingBy(this::getNewIndex));
        List<CompletableFuture<?>> updates = new ArrayList<>();
        entriesByNewIndex.forEach((newIndex, entries) -> updates.add(updateEntries(
                newNamespaces.get(newIndex),
                "add",
                entries.stream()
                        .flatMap(entry ->
                                List.of(encodeArg(entry.id()), encodeArg(entry.timeMillis()), entry.value()).stream())
                        .toList())));
        return CompletableFuture.allOf(updates.toArray(CompletableFuture<?>[]::new));
    }

    private CompletableFuture<?> updateEntries(KeyNamespace namespace, String action, List<byte[]> values) {
        List<byte[]> args = new ArrayList<>(values);
        args.add(0, encodeArg(action));
        return values.isEmpty() ? completedFuture(null) : runner.run(UPDATE_FINISHED_SERIES, namespace, args.toArray());
    }

    private int getNewIndex(Entry entry) {
        return Partition.indexOf(entry.id(), newNamespaces.size());
    }
}
