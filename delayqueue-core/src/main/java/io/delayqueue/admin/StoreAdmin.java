package io.delayqueue.admin;

import io.delayqueue.ActivitySample;
import io.delayqueue.DeadCause;
import io.delayqueue.DeadFilter;
import io.delayqueue.DeadSelection;
import io.delayqueue.DelayQueueAdmin;
import io.delayqueue.DelayQueueStore;
import io.delayqueue.Forecast;
import io.delayqueue.GroupSummary;
import io.delayqueue.MessageDetails;
import io.delayqueue.MessageHistory;
import io.delayqueue.MessagePage;
import io.delayqueue.MessageSummary;
import io.delayqueue.Outcome;
import io.delayqueue.Overview;
import io.delayqueue.SearchResult;
import io.delayqueue.SweepProgress;
import io.delayqueue.internal.admin.BulkOperations;
import io.delayqueue.internal.admin.DeadLetterCounter;
import io.delayqueue.internal.admin.ForecastAggregator;
import io.delayqueue.internal.admin.IdempotencyTokenPool;
import io.delayqueue.internal.admin.MessageSearch;
import io.delayqueue.internal.admin.OverviewAggregator;
import io.delayqueue.internal.admin.Pager;
import io.delayqueue.internal.admin.PartitionResolver;
import io.delayqueue.internal.admin.SampleAggregator;
import io.delayqueue.internal.admin.ScatterGatherQuery;
import io.delayqueue.internal.admin.SchedulePager;
import io.delayqueue.internal.admin.TimedReads;
import io.delayqueue.internal.store.AdminPartition;
import io.delayqueue.internal.store.AdminStore;
import io.delayqueue.internal.store.MessageKey;
import io.delayqueue.internal.store.Partition;
import io.delayqueue.internal.store.StoreException;
import io.delayqueue.internal.store.WriteCommand;
import io.delayqueue.internal.support.PendingCommits;
import io.delayqueue.internal.support.Validation;
import io.delayqueue.internal.support.retry.Futures;
import io.delayqueue.internal.support.retry.Retrier;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Implements {@link DelayQueueAdmin} on a store: {@code new StoreAdmin(redisStore.admin())}. It is thread-safe,
 * requires no engine, and has no resources to close.
 */
public final class StoreAdmin implements DelayQueueAdmin {

    private final AdminStore store;
    private final PartitionResolver resolver;
    private final BulkOperations bulkOperations;
    private final IdempotencyTokenPool tokenPool = new IdempotencyTokenPool();

    /** Creates an admin for the store that {@code view} belongs to. */
    public StoreAdmin(DelayQueueStore.AdminView view) {
        this.store = (AdminStore) view;
        this.resolver = new PartitionResolver(store);
        this.bulkOperations = new BulkOperations(resolver, tokenPool);
    }

    @Override
    public Overview overview() {
        PendingCommits.awaitAll();
        return OverviewAggregator.of(new ScatterGatherQuery<>(store, AdminPartition::getActivity).queryAllQueues());
    }

    @Override
    public Overview overview(String queueCode) {
        PendingCommits.awaitAll();
        return OverviewAggregator.of(new ScatterGatherQuery<>(store, AdminPartition::getActivity)
                .queryQueue(Validation.checkQueueCode(queueCode)));
    }

    @Override
    public List<ActivitySample> lastHour() {
        return SampleAggregator.sumSamples(new ScatterGatherQuery<>(store, AdminPartition::getSamples)
                .queryAllQueues()
                .getReplies());
    }

    @Override
    public List<ActivitySample> lastHour(String queueCode) {
        return SampleAggregator.sumSamples(
                Futures.awaitResult(TimedReads.readAll(resolver.getPartitions(queueCode), AdminPartition::getSamples)));
    }

    @Override
    public SearchResult find(String id) {
        PendingCommits.awaitAll();
        return MessageSearch.searchAllQueues(store, MessageKey.checkQualifiedId(id));
    }

    @Override
    public MessageHistory history(String queueCode, String id) {
        return TimedReads.awaitRead(resolver.getPartition(queueCode, id).getHistory(id));
    }

    @Override
    public List<MessageSummary> find(String queueCode, String id) {
        return TimedReads.awaitRead(resolver.getPartition(queueCode, id).findMessages(id));
    }

    @Override
    public Optional<MessageDetails> read(String queueCode, String id, String ref) {
        return TimedReads.awaitRead(
                resolver.getPartition(queueCode, id).readMessage(id, Validation.checkName(ref, "ref")));
    }

    @Override
    public MessagePage waiting(String queueCode, String idPrefix, @Nullable String cursor, int limit) {
        String prefix = Validation.requireNonNull(idPrefix, "idPrefix").isEmpty() ? "" : Validation.checkId(idPrefix);
        Pager.PageQuery pageQuery =
                (partition, pageCursor, remainingCount) -> partition.listWaiting(prefix, pageCursor, remainingCount);
        return Pager.readPage(resolver.getPartitions(queueCode), pageQuery, Comparator.naturalOrder(), cursor, limit);
    }

    @Override
    public MessagePage running(String queueCode, @Nullable String cursor, int limit) {
        return Pager.readPage(
                resolver.getPartitions(queueCode),
                AdminPartition::listRunning,
                Comparator.naturalOrder(),
                cursor,
                limit);
    }

    @Override
    public MessagePage schedules(String queueCode, @Nullable String cursor, int limit) {
        List<MessageSummary> runningMessages =
                cursor == null ? running(queueCode, null, limit).messages() : List.of();
        MessagePage waitingPage = Pager.readPage(
                resolver.getPartitions(queueCode),
                AdminPartition::listRecurring,
                Comparator.naturalOrder(),
                cursor,
                limit);
        return new MessagePage(
                Stream.concat(
                                runningMessages.stream().filter(summary -> summary.schedule() != null),
                                waitingPage.messages().stream())
                        .toList(),
                waitingPage.next());
    }

    @Override
    public MessagePage listSchedules(@Nullable String cursor, int limit) {
        return SchedulePager.readPage(store, cursor, limit);
    }

    @Override
    public MessagePage dead(String queueCode, DeadFilter filter, @Nullable String cursor, int limit) {
        Pager.PageQuery pageQuery = (partition, pageCursor, remainingCount) ->
                partition.listDeadLetters(filter, pageCursor, remainingCount);
        return Pager.readPage(
                resolver.getPartitions(queueCode, filter), pageQuery, Comparator.reverseOrder(), cursor, limit);
    }

    @Override
    public Forecast forecast(Duration interval, int intervalCount) {
        return ForecastAggregator.forecastAllQueues(store, ForecastAggregator.toIntervalEnds(interval, intervalCount));
    }

    @Override
    public Forecast forecast(String queueCode, Duration interval, int intervalCount) {
        return ForecastAggregator.forecastQueue(
                ForecastAggregator.toIntervalEnds(interval, intervalCount), resolver.getPartitions(queueCode));
    }

    @Override
    public Forecast forecast(List<Instant> intervalEnds) {
        return ForecastAggregator.forecastAllQueues(store, ForecastAggregator.toIntervalEnds(intervalEnds));
    }

    @Override
    public Forecast forecast(String queueCode, List<Instant> intervalEnds) {
        return ForecastAggregator.forecastQueue(
                ForecastAggregator.toIntervalEnds(intervalEnds), resolver.getPartitions(queueCode));
    }

    @Override
    public Outcome runNow(String queueCode, String id) {
        AdminPartition partition = resolver.getPartition(queueCode, id);
        return tokenPool.callWithToken(token -> Retrier.retryAndWait(() -> partition.runNow(token, id)));
    }

    @Override
    public Outcome pauseSchedule(String queueCode, String id) {
        return setSeriesPaused(queueCode, id, true);
    }

    @Override
    public Outcome resumeSchedule(String queueCode, String id) {
        return setSeriesPaused(queueCode, id, false);
    }

    private Outcome setSeriesPaused(String queueCode, String id, boolean paused) {
        AdminPartition partition = resolver.getPartition(queueCode, id);
        return tokenPool
                .callWithToken(token -> Retrier.retryAndWait(() -> partition.setSeriesPaused(token, id, paused)))
                .orElseThrow(() -> new IllegalArgumentException(
                        "The message with id '%s' in queue '%s' is not a series, so it has no schedule to %s"
                                .formatted(id, queueCode, paused ? "pause" : "resume")));
    }

    @Override
    public Outcome cancel(String queueCode, String id) {
        Partition partition = resolver.getPartition(queueCode, id).getPartition();
        // The outcome is null only if Redis is out of memory and rejects a new message, never for a cancellation.
        return Objects.requireNonNull(tokenPool
                .callWithToken(
                        token -> Retrier.retryAndWait(() -> partition.write(token, List.of(WriteCommand.cancel(id)))))
                .get(0));
    }

    @Override
    public List<GroupSummary> largestGroups(String queueCode, int limit) {
        return TimedReads.awaitRead(
                resolver.getPartitions(queueCode).get(0).listGroups(false, Pager.checkLimit(limit)));
    }

    @Override
    public List<GroupSummary> blockedGroups(String queueCode, int limit) {
        return TimedReads.awaitRead(resolver.getPartitions(queueCode).get(0).listGroups(true, Pager.checkLimit(limit)));
    }

    @Override
    public SweepProgress cancelGroupStep(String queueCode, String group, @Nullable String cursor) {
        return bulkOperations.cancelGroupStep(queueCode, group, cursor);
    }

    @Override
    public void pause(String queueCode) {
        setPaused(queueCode, true);
    }

    @Override
    public void resume(String queueCode) {
        setPaused(queueCode, false);
    }

    private void setPaused(String queueCode, boolean paused) {
        long deadlineNanos = System.nanoTime() + Retrier.RETRY_TIMEOUT.toNanos();
        TimedReads.PartialResults<Void> results =
                tokenPool.callWithToken(token -> Futures.awaitResult(TimedReads.collectResults(
                        resolver.getPartitions(queueCode),
                        partition -> Retrier.retryUntil(
                                deadlineNanos, () -> partition.setPaused(token, paused), failure -> {}))));
        if (!results.failures().isEmpty()) {
            StoreException failure = results.failures().get(0);
            throw (results.replies().isEmpty() ? failure : failure.withUnknownOutcome()).toDelayQueueException();
        }
    }

    @Override
    public DeadSelection selectDead(String queueCode, DeadFilter filter) {
        return DeadLetterCounter.createSelection(queueCode, resolver.getPartitions(queueCode, filter), filter);
    }

    @Override
    public List<DeadCause> deadCauses(String queueCode, DeadFilter filter) {
        return DeadLetterCounter.countByCause(resolver.getPartitions(queueCode, filter), filter);
    }

    @Override
    public SweepProgress replayStep(DeadSelection selection, Duration spread, @Nullable String cursor) {
        return bulkOperations.replayStep(selection, spread, cursor);
    }

    @Override
    public SweepProgress purgeStep(DeadSelection selection, @Nullable String cursor) {
        return bulkOperations.purgeStep(selection, cursor);
    }

    @Override
    public SweepProgress moveStep(String fromQueue, String toQueue, @Nullable String cursor) {
        return bulkOperations.moveStep(fromQueue, toQueue, cursor);
    }

    @Override
    public boolean remove(String queueCode) {
        return resolver.getPartitions(queueCode).size() == 1
                && Retrier.retryAndWait(() -> store.removeQueue(queueCode));
    }
}
