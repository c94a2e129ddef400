package io.delayqueue.internal.redis;

import static io.delayqueue.internal.redis.codec.ScriptArgs.encodeArg;

import io.delayqueue.DeadCause;
import io.delayqueue.DeadFilter;
import io.delayqueue.Forecast;
import io.delayqueue.GroupSummary;
import io.delayqueue.MessageDetails;
import io.delayqueue.MessageHistory;
import io.delayqueue.MessageSummary;
import io.delayqueue.Outcome;
import io.delayqueue.internal.redis.codec.AdminScriptCodec;
import io.delayqueue.internal.redis.codec.ArrayReply;
import io.delayqueue.internal.redis.codec.LuaScript;
import io.delayqueue.internal.redis.codec.StuckHandlerCodec;
import io.delayqueue.internal.store.AdminPartition;
import io.delayqueue.internal.store.DueTime;
import io.delayqueue.internal.store.IdempotencyToken;
import io.delayqueue.internal.store.MovePartition;
import io.delayqueue.internal.store.PageCursor;
import io.delayqueue.internal.store.Partition;
import io.delayqueue.internal.support.SerializedError;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import lombok.RequiredArgsConstructor;
import org.jspecify.annotations.Nullable;

/** The Redis implementation of {@link AdminPartition}. Each operation runs one Lua script. */
@RequiredArgsConstructor
final class RedisAdminPartition implements AdminPartition {

    private static final LuaScript GET_ACTIVITY = LuaScript.load("admin/get-activity");
    private static final LuaScript GET_ACTIVITY_SAMPLES = LuaScript.load("admin/get-activity-samples");
    private static final LuaScript COUNT_BY_DUE_TIME = LuaScript.load("admin/count-by-due-time");
    private static final LuaScript FIND_MESSAGE = LuaScript.load("queue/find-message");
    private static final LuaScript LIST_WAITING = LuaScript.load("admin/list-waiting-messages");
    private static final LuaScript LIST_SCHEDULES = LuaScript.load("admin/list-schedules");
    private static final LuaScript LIST_SERIES = LuaScript.load("admin/list-series");
    private static final LuaScript LIST_RUNNING = LuaScript.load("admin/list-running-messages");
    private static final LuaScript LIST_DEAD_LETTERS = LuaScript.load("admin/list-dead-letters");
    private static final LuaScript COUNT_DEAD_LETTERS = LuaScript.load("admin/count-dead-letters");
    private static final LuaScript REPLAY_OR_PURGE_DEAD_LETTERS = LuaScript.load("admin/replay-or-purge-dead-letters");
    private static final LuaScript COUNT_DEAD_LETTERS_BY_CAUSE = LuaScript.load("admin/count-dead-letters-by-cause");
    private static final LuaScript LIST_GROUPS = LuaScript.load("admin/list-groups");
    private static final LuaScript CANCEL_GROUP = LuaScript.load("admin/cancel-group");
    private static final LuaScript RUN_NOW = LuaScript.load("admin/run-message-now");
    private static final LuaScript SET_SERIES_PAUSED = LuaScript.load("admin/set-series-paused");
    private static final LuaScript SET_PAUSED = LuaScript.load("admin/set-paused");

    private final String queueCode;
    private final RedisPartition partition;
    private final OversizedItemCleaner oversizedItemCleaner;
    private final Supplier<CompletableFuture<byte[]>> liveInstanceLookup;

    @Override
    public Partition getPartition() {
        return partition;
    }

    @Override
    public CompletableFuture<Activity> getActivity() {
        return liveInstanceLookup
                .get()
                .thenCompose(instanceIds -> executeRead(GET_ACTIVITY, List.of(instanceIds)))
                .thenCombine(
                        partition.countMessages(),
                        (reply, counts) -> new Activity(
                                Instant.ofEpochMilli(reply.getLong(0)),
                                counts,
                                reply.getLong(1),
                                reply.getLong(2),
                                reply.getLong(3),
                                AdminScriptCodec.toInstantOrNull(reply.getLong(4)),
                                reply.getArray(5).toStringList(),
                                reply.getLong(6) == 1,
                                reply.getLong(7) == 1,
                                SerializedError.getFirstLine(reply.getString(8)),
                                reply.getLong(9),
                                StuckHandlerCodec.decodeReports(reply.getArray(10), reply.getLong(0))));
    }

    @Override
    public CompletableFuture<SampleSeries> getSamples() {
        return executeRead(GET_ACTIVITY_SAMPLES, List.of()).thenApply(AdminScriptCodec::decodeSamples);
    }

    @Override
    public CompletableFuture<Forecast> countByDueTime(List<DueTime> intervalEnds) {
        List<byte[]> args = intervalEnds.stream()
                .map(intervalEnd ->
                        encodeArg((intervalEnd.kind() == DueTime.Kind.AFTER ? "+" : "") + intervalEnd.millis()))
                .toList();
        return executeRead(COUNT_BY_DUE_TIME, args).thenApply(reply -> {
            List<Long> intervalCounts = IntStream.range(2, reply.size())
                    .mapToObj(i -> reply.getLong(i) - reply.getLong(i - 1))
                    .toList();
            Instant from = Instant.ofEpochMilli(reply.getLong(0));
            return new Forecast(
                    from,
                    reply.getLong(1),
                    intervalCounts.subList(0, intervalEnds.size()),
                    intervalCounts.get(intervalEnds.size()),
                    List.of());
        });
    }

    @Override
    public CompletableFuture<List<MessageSummary>> findMessages(String id) {
        return executeRead(FIND_MESSAGE, List.of(encodeArg(id), encodeArg("")))
                .thenApply(rows -> rows.streamArrays()
                        .map(row -> AdminScriptCodec.decodeSummary(queueCode, row))
                        .toList());
    }

    @Override
    public CompletableFuture<MessageHistory> getHistory(String id) {
        return new HistorySearch(this::executeRead, queueCode, id).search();
    }

    @Override
    public CompletableFuture<Optional<MessageDetails>> readMessage(String id, String ref) {
        return executeRead(FIND_MESSAGE, List.of(encodeArg(id), encodeArg(ref)))
                .thenApply(reply -> reply.size() == 0
                        ? Optional.empty()
                        : Optional.of(AdminScriptCodec.decodeDetails(queueCode, reply)));
    }

    @Override
    public CompletableFuture<Page<PageEntry>> listWaiting(
            String idPrefix, @Nullable PageCursor afterCursor, int limit) {
        return executeListScript(LIST_WAITING, AdminScriptCodec.encodeCursorArgs(afterCursor, limit, idPrefix));
    }

    @Override
    public CompletableFuture<Page<PageEntry>> listRecurring(@Nullable PageCursor afterCursor, int limit) {
        return executeListScript(LIST_SCHEDULES, AdminScriptCodec.encodeCursorArgs(afterCursor, limit));
    }

    @Override
    public CompletableFuture<Page<PageEntry>> listSeries(@Nullable PageCursor afterCursor, int limit) {
        return executeListScript(LIST_SERIES, AdminScriptCodec.encodeCursorArgs(afterCursor, limit));
    }

    @Override
    public CompletableFuture<Page<PageEntry>> listRunning(@Nullable PageCursor afterCursor, int limit) {
        return executeListScript(LIST_RUNNING, AdminScriptCodec.encodeCursorArgs(afterCursor, limit));
    }

    @Override
    public CompletableFuture<Page<PageEntry>> listDeadLetters(
            DeadFilter filter, @Nullable PageCursor beforeCursor, int limit) {
        return executeListScript(LIST_DEAD_LETTERS, AdminScriptCodec.encodeDeadFilterArgs(filter, beforeCursor, limit));
    }

    @Override
    public CompletableFuture<BulkStepResult> countDeadLetters(DeadFilter filter, @Nullable PageCursor afterCursor) {
        return executeRead(COUNT_DEAD_LETTERS, AdminScriptCodec.encodeDeadFilterArgs(filter, afterCursor))
                .thenApply(AdminScriptCodec::decodeBulkStepResult);
    }

    @Override
    public CompletableFuture<Page<DeadCause>> countDeadLettersByCause(
            DeadFilter filter, @Nullable PageCursor beforeCursor) {
        return executeRead(COUNT_DEAD_LETTERS_BY_CAUSE, AdminScriptCodec.encodeDeadFilterArgs(filter, beforeCursor))
                .thenApply(AdminScriptCodec::decodeCauses);
    }

    @Override
    public MovePartition getMovePartition() {
        return new RedisMovePartition(partition.getScriptExecutor());
    }

    @Override
    public CompletableFuture<BulkStepResult> replayDeadLetters(
            IdempotencyToken token,
            DeadFilter filter,
            @Nullable PageCursor afterCursor,
            long dueMicros,
            long intervalMicros) {
        return executeBulkStep(
                REPLAY_OR_PURGE_DEAD_LETTERS,
                token,
                AdminScriptCodec.encodeDeadFilterArgs(filter, afterCursor, "replay", dueMicros, intervalMicros));
    }

    @Override
    public CompletableFuture<BulkStepResult> purgeDeadLetters(
            IdempotencyToken token, DeadFilter filter, @Nullable PageCursor afterCursor) {
        return executeBulkStep(
                        REPLAY_OR_PURGE_DEAD_LETTERS,
                        token,
                        AdminScriptCodec.encodeDeadFilterArgs(filter, afterCursor, "purge", 0, 0))
                .thenCompose(result -> result.processedCount() == 0
                        ? CompletableFuture.completedFuture(result)
                        : removeOversizedItems(result));
    }

    /** Returns {@code purgeResult} within a second, even after a failure, since the clean-up also runs periodically. */
    private CompletableFuture<BulkStepResult> removeOversizedItems(BulkStepResult purgeResult) {
        return oversizedItemCleaner
                .removeUnreferencedItems()
                .handle((ignored, error) -> purgeResult)
                .completeOnTimeout(purgeResult, 1, TimeUnit.SECONDS);
    }

    @Override
    public CompletableFuture<List<GroupSummary>> listGroups(boolean blocked, int limit) {
        return readGroupPages(blocked, limit, new byte[0], List.of()).thenApply(groups -> {
            Set<String> groupNames = new HashSet<>();
            return groups.stream()
                    .filter(summary -> groupNames.add(summary.group()))
                    .toList();
        });
    }

    private CompletableFuture<List<GroupSummary>> readGroupPages(
            boolean blocked, int limit, byte[] cursor, List<GroupSummary> previousGroups) {
        List<byte[]> args =
                List.of(encodeArg(blocked ? "blocked" : "largest"), encodeArg(limit - previousGroups.size()), cursor);
        return executeRead(LIST_GROUPS, args).thenCompose(reply -> {
            List<GroupSummary> groups = new ArrayList<>(previousGroups);
            groups.addAll(AdminScriptCodec.decodeGroups(queueCode, reply.getArray(1)));
            return reply.getBytes(0).length == 0
                    ? CompletableFuture.completedFuture(groups)
                    : readGroupPages(blocked, limit, reply.getBytes(0), groups);
        });
    }

    @Override
    public CompletableFuture<BulkStepResult> cancelGroup(
            IdempotencyToken token, String group, @Nullable PageCursor afterCursor) {
        return executeBulkStep(CANCEL_GROUP, token, AdminScriptCodec.encodeCursorArgs(afterCursor, group));
    }

    @Override
    public CompletableFuture<Outcome> runNow(IdempotencyToken token, String id) {
        return partition
                .getScriptExecutor()
                .executeWrite(RUN_NOW, token, List.of(encodeArg(id)))
                .thenApply(reply -> LuaScript.fromCode(Outcome.values(), ((byte[]) reply)[0]));
    }

    @Override
    public CompletableFuture<Optional<Outcome>> setSeriesPaused(IdempotencyToken token, String id, boolean paused) {
        return partition
                .getScriptExecutor()
                .executeWrite(SET_SERIES_PAUSED, token, List.of(encodeArg(id), encodeArg(paused)))
                .thenApply(reply -> Optional.of((byte[]) reply)
                        .filter(codes -> codes.length > 0)
                        .map(codes -> LuaScript.fromCode(Outcome.values(), codes[0])));
    }

    @Override
    public CompletableFuture<Void> setPaused(IdempotencyToken token, boolean paused) {
        return partition
                .getScriptExecutor()
                .executeWrite(SET_PAUSED, token, List.of(encodeArg(paused)))
                .thenAccept(reply -> {});
    }

    private CompletableFuture<ArrayReply> executeRead(LuaScript script, List<byte[]> args) {
        return partition.getScriptExecutor().executeRead(script, args).thenApply(ArrayReply::of);
    }

    private CompletableFuture<Page<PageEntry>> executeListScript(LuaScript script, List<byte[]> args) {
        return executeRead(script, args).thenApply(reply -> AdminScriptCodec.decodeEntries(queueCode, reply));
    }

    private CompletableFuture<BulkStepResult> executeBulkStep(
            LuaScript script, IdempotencyToken token, List<byte[]> args) {
        return partition
                .getScriptExecutor()
                .executeWrite(script, token, args)
                .thenApply(ArrayReply::of)
                .thenApply(AdminScriptCodec::decodeBulkStepResult);
    }
}
