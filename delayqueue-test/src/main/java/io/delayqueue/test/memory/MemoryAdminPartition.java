package io.delayqueue.test.memory;

import io.delayqueue.DeadCause;
import io.delayqueue.DeadFilter;
import io.delayqueue.Forecast;
import io.delayqueue.GroupSummary;
import io.delayqueue.MessageDetails;
import io.delayqueue.MessageHistory;
import io.delayqueue.MessageSummary;
import io.delayqueue.Outcome;
import io.delayqueue.QueueSettings;
import io.delayqueue.internal.store.AdminPartition;
import io.delayqueue.internal.store.DueTime;
import io.delayqueue.internal.store.IdempotencyToken;
import io.delayqueue.internal.store.MovePartition;
import io.delayqueue.internal.store.PageCursor;
import io.delayqueue.internal.store.Partition;
import io.delayqueue.internal.store.StuckHandlerReport;
import java.time.Instant;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;
import lombok.RequiredArgsConstructor;
import org.jspecify.annotations.Nullable;

/**
 * The {@link AdminPartition} of a {@link MemoryPartition}. Only the list methods return several pages. The others
 * process everything in one call and return no cursor, so they never receive one.
 */
@RequiredArgsConstructor
final class MemoryAdminPartition implements AdminPartition {

    private final String queueCode;
    private final MemoryPartition partition;
    private final VirtualClock clock;

    /** Null if the queue has no handler. */
    private final @Nullable QueueSettings handlerSettings;

    @Override
    public Partition getPartition() {
        return partition;
    }

    @Override
    public CompletableFuture<Activity> getActivity() {
        return partition.executeRead(state -> {
            NavigableSet<MessageRecord> waitingMessages = state.messageTable.getUnpausedMessages();
            return new Activity(
                    clock.instant(),
                    state.countMessages(),
                    state.historyTable.getDoneTotal(),
                    state.historyTable.getFailedTotal(),
                    state.deadLetterTable.getCreatedCount(),
                    waitingMessages.isEmpty()
                            ? null
                            : Instant.ofEpochMilli(waitingMessages.first().dueMillis()),
                    handlerSettings == null ? List.of() : List.of("test-kit"),
                    false,
                    state.leaseTable.isRateLimited(),
                    null,
                    waitingMessages.stream().filter(MessageRecord::blocksGroup).count(),
                    StuckHandlerReport.NONE);
        });
    }

    @Override
    public CompletableFuture<SampleSeries> getSamples() {
        return partition.executeRead(state -> new SampleSeries(clock.instant(), state.historyTable.getSamples()));
    }

    @Override
    public CompletableFuture<Forecast> countByDueTime(List<DueTime> intervalEnds) {
        return executeQuery(queries -> queries.countByDueTime(intervalEnds));
    }

    @Override
    public CompletableFuture<List<MessageSummary>> findMessages(String id) {
        return partition.executeRead(state -> Stream.concat(
                        state.findLiveEntries(id), state.findDeadEntries(id).limit(MAX_ENTRIES_PER_ID))
                .map(entry -> entry.toSummary(queueCode, state.heldChangeTable))
                .toList());
    }

    /** Applies {@code history-retention}. {@code history-size} has an effect only if it disables the history. */
    @Override
    public CompletableFuture<MessageHistory> getHistory(String id) {
        QueueSettings settings = Objects.requireNonNullElse(handlerSettings, QueueSettings.DEFAULTS);
        Instant since = clock.instant().minus(settings.historyRetention());
        return partition.executeRead(state -> settings.historyRetention().isZero() || settings.historySize() == 0
                ? new MessageHistory(List.of(), null)
                : new MessageHistory(state.historyTable.findEntries(id, since), since));
    }

    @Override
    public CompletableFuture<Optional<MessageDetails>> readMessage(String id, String ref) {
        return executeQuery(queries -> queries.readMessage(id, ref));
    }

    @Override
    public CompletableFuture<Page<PageEntry>> listWaiting(String idPrefix, @Nullable PageCursor after, int limit) {
        return listMatchingWaiting(message -> message.key().id().startsWith(idPrefix), after, limit);
    }

    @Override
    public CompletableFuture<Page<PageEntry>> listRecurring(@Nullable PageCursor after, int limit) {
        return listMatchingWaiting(MemoryAdminPartition::isSeries, after, limit);
    }

    @Override
    public CompletableFuture<Page<PageEntry>> listSeries(@Nullable PageCursor after, int limit) {
        return partition.executeRead(state -> toPage(
                state,
                Stream.concat(
                                state.messageTable.getWaitingMessages().stream().map(MessageRecord::key),
                                state.messageTable.getRunningKeys().stream())
                        .flatMap(key -> state.messageTable.findEntry(key).stream())
                        .filter(entry -> isSeries(entry.message())),
                entry -> new PageCursor(1, toCursor(entry).key()),
                Comparator.naturalOrder(),
                after,
                limit));
    }

    @Override
    public CompletableFuture<Page<PageEntry>> listRunning(@Nullable PageCursor after, int limit) {
        return partition.executeRead(state -> toPage(
                state,
                state.messageTable.getRunningKeys().stream()
                        .flatMap(key -> state.messageTable.findEntry(key).stream())
                        .map(entry -> entry.withDueAt(
                                Instant.ofEpochMilli(entry.message().dueMillis()))),
                MemoryAdminPartition::toCursor,
                Comparator.naturalOrder(),
                after,
                limit));
    }

    @Override
    public CompletableFuture<Page<PageEntry>> listDeadLetters(
            DeadFilter filter, @Nullable PageCursor before, int limit) {
        return partition.executeRead(state -> toPage(
                state,
                state.deadLetterTable.find(filter).stream().map(MessageEntry::ofDeadLetter),
                MemoryAdminPartition::toCursor,
                Comparator.reverseOrder(),
                before,
                limit));
    }

    @Override
    public CompletableFuture<BulkStepResult> countDeadLetters(DeadFilter filter, @Nullable PageCursor after) {
        return partition.executeRead(
                state -> new BulkStepResult(state.deadLetterTable.find(filter).size(), 0, null, 0));
    }

    @Override
    public CompletableFuture<Page<DeadCause>> countDeadLettersByCause(DeadFilter filter, @Nullable PageCursor before) {
        return executeQuery(queries -> queries.countDeadLettersByCause(filter));
    }

    @Override
    public MovePartition getMovePartition() {
        return new MemoryMovePartition(partition, clock);
    }

    @Override
    public CompletableFuture<List<GroupSummary>> listGroups(boolean blockedOnly, int limit) {
        return executeQuery(queries -> queries.listGroups(blockedOnly, limit));
    }

    @Override
    public CompletableFuture<BulkStepResult> replayDeadLetters(
            IdempotencyToken token,
            DeadFilter filter,
            @Nullable PageCursor after,
            long dueMicros,
            long intervalMicros) {
        return partition.executeWrite(
                token, state -> state.adminCommands.replayDeadLetters(filter, dueMicros, intervalMicros));
    }

    @Override
    public CompletableFuture<BulkStepResult> purgeDeadLetters(
            IdempotencyToken token, DeadFilter filter, @Nullable PageCursor after) {
        return partition.executeWrite(
                token,
                state -> new BulkStepResult(
                        state.deadLetterTable.purge(state.deadLetterTable.find(filter)), 0, null, 0));
    }

    @Override
    public CompletableFuture<BulkStepResult> cancelGroup(
            IdempotencyToken token, String group, @Nullable PageCursor afterCursor) {
        return partition.executeWrite(token, state -> state.adminCommands.cancelGroup(group));
    }

    @Override
    public CompletableFuture<Outcome> runNow(IdempotencyToken token, String id) {
        return partition.executeWrite(token, state -> state.adminCommands.runNow(id));
    }

    @Override
    public CompletableFuture<Optional<Outcome>> setSeriesPaused(IdempotencyToken token, String id, boolean paused) {
        return partition.executeWrite(token, state -> state.seriesCommands.setPaused(id, paused));
    }

    @Override
    public CompletableFuture<Void> setPaused(IdempotencyToken token, boolean paused) {
        return partition
                .executeWrite(token, state -> {
                    state.paused = paused;
                    return paused;
                })
                .thenAccept(ignored -> {});
    }

    private <T> CompletableFuture<T> executeQuery(Function<AdminQueries, T> query) {
        return partition.executeRead(state -> query.apply(new AdminQueries(queueCode, state, clock)));
    }

    private CompletableFuture<Page<PageEntry>> listMatchingWaiting(
            Predicate<MessageRecord> filter, @Nullable PageCursor after, int limit) {
        return partition.executeRead(state -> toPage(
                state,
                state.messageTable.getWaitingMessages().stream().filter(filter).map(MessageEntry::ofWaiting),
                MemoryAdminPartition::toCursor,
                Comparator.naturalOrder(),
                after,
                limit));
    }

    private Page<PageEntry> toPage(
            PartitionState state,
            Stream<MessageEntry> entries,
            Function<MessageEntry, PageCursor> cursorMapper,
            Comparator<PageCursor> order,
            @Nullable PageCursor startCursor,
            int limit) {
        List<PageEntry> pageEntries = entries.map(entry -> Map.entry(cursorMapper.apply(entry), entry))
                .filter(entry -> startCursor == null || order.compare(entry.getKey(), startCursor) > 0)
                .sorted(Map.Entry.comparingByKey(order))
                .limit(limit + 1L)
                .map(entry ->
                        new PageEntry(entry.getKey(), entry.getValue().toSummary(queueCode, state.heldChangeTable)))
                .toList();
        return pageEntries.size() > limit
                ? new Page<>(
                        pageEntries.subList(0, limit),
                        pageEntries.get(limit - 1).cursor())
                : new Page<>(pageEntries, null);
    }

    private static boolean isSeries(MessageRecord message) {
        return message.key().isPrimary() && message.body().options().series() != null;
    }

    private static PageCursor toCursor(MessageEntry entry) {
        MessageRecord message = entry.message();
        return new PageCursor(
                entry.state() == MessageSummary.State.DEAD
                        ? message.attemptHistory().failedAtMillis()
                        : message.dueMillis(),
                HexFormat.of().formatHex(message.key().toBytes()));
    }
}
