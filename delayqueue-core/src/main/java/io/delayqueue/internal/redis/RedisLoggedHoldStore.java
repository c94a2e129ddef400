package io.delayqueue.internal.redis;

import static io.delayqueue.internal.redis.codec.ScriptArgs.encodeArg;
import static java.util.concurrent.CompletableFuture.completedFuture;

import io.delayqueue.internal.redis.codec.ArrayReply;
import io.delayqueue.internal.redis.codec.LuaScript;
import io.delayqueue.internal.redis.codec.StoredFormat;
import io.delayqueue.internal.redis.transport.KeyNamespace;
import io.delayqueue.internal.redis.transport.ScriptRunner;
import io.delayqueue.internal.store.LoggedHold;
import io.delayqueue.internal.store.LoggedHoldStore;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import lombok.RequiredArgsConstructor;

/** The Redis implementation of {@link LoggedHoldStore}. */
@RequiredArgsConstructor
final class RedisLoggedHoldStore implements LoggedHoldStore {

    private static final LuaScript FIND_LOGGED_HOLDS = LuaScript.load("queue/find-logged-holds");
    private static final LuaScript LIST_UNRESOLVED_QUEUES = LuaScript.load("registry/list-unresolved-queues");

    /** The ZSCAN cursor that starts an iteration, and that is returned at its end. */
    private static final String INITIAL_CURSOR = "0";

    private static final Comparator<ArrayReply> BY_GROUP_POSITION =
            Comparator.comparing(row -> row.getBytes(3), Arrays::compareUnsigned);

    private final String prefix;
    private final ScriptRunner runner;
    private final QueueRegistry registry;
    private final DataLossMonitor dataLossMonitor;

    @Override
    public CompletableFuture<String> getStoreId() {
        return dataLossMonitor.readSharedMarker();
    }

    @Override
    public CompletableFuture<Set<String>> listQueueCodes() {
        return registry.listQueueCodes();
    }

    @Override
    public CompletableFuture<Map<String, Long>> listReportedQueues() {
        return runner.run(LIST_UNRESOLVED_QUEUES, KeyNamespace.ofShared(prefix))
                .thenApply(ArrayReply::of)
                .thenApply(reply -> IntStream.range(0, reply.size() / 2)
                        .boxed()
                        .collect(Collectors.toMap(i -> reply.getString(2 * i), i -> reply.getScore(2 * i + 1))));
    }

    @Override
    public CompletableFuture<List<LoggedHold>> findHolds(String queueCode, String logName, boolean onlyIfRecoveryDue) {
        return registry.getPartitionCount(queueCode).thenCompose(partitionCount -> {
            QueueScan scan = new QueueScan(queueCode, LoggedHold.toIdSuffix(logName));
            CompletableFuture<?> result = completedFuture(null);
            for (int i = 0; i < partitionCount; i++) {
                int index = i;
                result = result.thenCompose(ignored -> scan.readPages(
                        KeyNamespace.ofPartition(prefix, queueCode, index, partitionCount.intValue()),
                        onlyIfRecoveryDue,
                        INITIAL_CURSOR,
                        List.of()));
            }
            return result.thenApply(ignored -> scan.getHolds());
        });
    }

    /** Collects the rows of {@code find-logged-holds.lua}, one page at a time. */
    @RequiredArgsConstructor
    private final class QueueScan {
        private final String queueCode;
        private final String idSuffix;
        /** ZSCAN can return an id twice; the later page replaces its rows. */
        private final Map<String, List<ArrayReply>> rowsById = new HashMap<>();

        CompletableFuture<?> readPages(
                KeyNamespace namespace, boolean onlyIfRecoveryDue, String cursor, List<?> unreadIds) {
            List<Object> args =
                    new ArrayList<>(List.of(encodeArg(idSuffix), encodeArg(onlyIfRecoveryDue), encodeArg(cursor)));
            args.addAll(unreadIds);
            return runner.run(FIND_LOGGED_HOLDS, namespace, args.toArray()).thenCompose(reply -> {
                if (reply instanceof String format) {
                    throw StoredFormat.createUnsupportedFormatException(queueCode, format);
                }
                ArrayReply page = ArrayReply.of(reply);
                rowsById.putAll(
                        page.getArray(2).streamArrays().collect(Collectors.groupingBy(row -> row.getString(0))));
                return page.getString(0).equals(INITIAL_CURSOR)
                                && page.getArray(1).size() == 0
                        ? completedFuture(null)
                        : readPages(
                                namespace,
                                false,
                                page.getString(0),
                                page.getArray(1).items());
            });
        }

        List<LoggedHold> getHolds() {
            return rowsById.values().stream()
                    .flatMap(List::stream)
                    .sorted(BY_GROUP_POSITION)
                    .map(row -> new LoggedHold(row.getString(0), row.getString(1), row.getLong(2) == 1))
                    .toList();
        }
    }
}
