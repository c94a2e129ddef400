package io.delayqueue.internal.redis;

import static io.delayqueue.internal.redis.codec.ScriptArgs.encodeArg;
import static java.util.concurrent.CompletableFuture.completedFuture;

import io.delayqueue.FinishedMessage;
import io.delayqueue.MessageHistory;
import io.delayqueue.RunResult;
import io.delayqueue.internal.redis.codec.ArrayReply;
import io.delayqueue.internal.redis.codec.HistoryCodec;
import io.delayqueue.internal.redis.codec.HistoryCodec.DecodedMessage;
import io.delayqueue.internal.redis.codec.LuaScript;
import io.delayqueue.internal.store.AdminPartition;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import java.util.stream.Stream;
import lombok.RequiredArgsConstructor;

/** Searches a partition's history for one message id, newest first, with one short script call per page. */
@RequiredArgsConstructor
final class HistorySearch {

    private static final LuaScript FIND_HISTORY = LuaScript.load("admin/search-history");

    private final BiFunction<LuaScript, List<byte[]>, CompletableFuture<ArrayReply>> scriptReader;
    private final String queueCode;
    private final String id;
    private final List<DecodedMessage> results = new ArrayList<>();
    private final List<DecodedMessage> failures = new ArrayList<>();

    CompletableFuture<MessageHistory> search() {
        return searchLog("", "", results).thenCompose(reply -> {
            if (reply.getLong(0) < 0) {
                return completedFuture(new MessageHistory(List.of(), null));
            }
            return (reply.getLong(4) == 1 ? searchLog("failures", "", failures) : completedFuture(reply))
                    .thenApply(ignored -> new MessageHistory(mergeLogs(), Instant.ofEpochMilli(reply.getLong(0))));
        });
    }

    /** Adds the log's entries to {@code matches}, newest first, and returns the last reply. */
    private CompletableFuture<ArrayReply> searchLog(String logName, Object cursor, List<DecodedMessage> matches) {
        return scriptReader
                .apply(FIND_HISTORY, List.of(encodeArg(id), encodeArg(cursor), encodeArg(logName)))
                .thenCompose(reply -> {
                    ArrayReply pages = reply.getArray(3);
                    for (int i = 0; i < pages.size(); i++) {
                        List<DecodedMessage> pageMatches = HistoryCodec.decodeEntries(pages.getBytes(i), queueCode, id);
                        pageMatches.removeIf(match -> match.timeMillis() < (double) reply.getLong(1));
                        Collections.reverse(pageMatches);
                        matches.addAll(pageMatches);
                    }
                    return reply.getLong(0) >= 0
                                    && reply.getLong(2) > 0
                                    && matches.size() < AdminPartition.MAX_ENTRIES_PER_ID
                            ? searchLog(logName, reply.getLong(2), matches)
                            : completedFuture(reply);
                });
    }

    /** An occurrence whose retry was skipped is in both logs with the same time, and only one entry has its error. */
    private List<FinishedMessage> mergeLogs() {
        results.removeIf(result -> result.message().result() == RunResult.FAILED
                && failures.stream().anyMatch(failure -> failure.timeMillis() == result.timeMillis()));
        return Stream.concat(results.stream(), failures.stream())
                .sorted(Comparator.comparingDouble(DecodedMessage::timeMillis).reversed())
                .limit(AdminPartition.MAX_ENTRIES_PER_ID)
                .map(DecodedMessage::message)
                .toList();
    }
}
