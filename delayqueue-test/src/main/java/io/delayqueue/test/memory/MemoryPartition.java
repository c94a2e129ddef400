package io.delayqueue.test.memory;

import io.delayqueue.MessageSummary;
import io.delayqueue.Outcome;
import io.delayqueue.QueueCounts;
import io.delayqueue.internal.store.ClaimRequest;
import io.delayqueue.internal.store.ConsumerReport;
import io.delayqueue.internal.store.IdempotencyToken;
import io.delayqueue.internal.store.MessageKey;
import io.delayqueue.internal.store.Partition;
import io.delayqueue.internal.store.RecoveryResult;
import io.delayqueue.internal.store.SettleAndClaimResult;
import io.delayqueue.internal.store.Settlement;
import io.delayqueue.internal.store.Settlement.SettlementResult;
import io.delayqueue.internal.store.StoreException;
import io.delayqueue.internal.store.WakeupListener;
import io.delayqueue.internal.store.WriteCommand;
import io.delayqueue.internal.support.retry.Futures;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * An in-memory {@link Partition}. Each operation runs on the calling thread under this object's lock, and at most once
 * per idempotency token.
 */
final class MemoryPartition implements Partition {
    /** See {@link io.delayqueue.DelayQueueAdmin#remove}. */
    private static final Duration MIN_IDLE_TIME = Duration.ofSeconds(15);

    private final String queueCode;
    private final VirtualClock clock;
    private final IdempotencyTable idempotencyTable;
    private final List<WakeupListener> wakeupListeners = new CopyOnWriteArrayList<>();
    private final List<Function<PartitionState, ?>> startupWrites = new ArrayList<>();
    private boolean startingUp;
    private PartitionState state;
    private boolean repartitioned;

    MemoryPartition(String queueCode, VirtualClock clock, boolean startingUp) {
        this.queueCode = queueCode;
        this.clock = clock;
        this.idempotencyTable = new IdempotencyTable(queueCode);
        this.startingUp = startingUp;
        this.state = new PartitionState(queueCode, clock);
    }

    @Override
    public CompletableFuture<List<@Nullable Outcome>> write(IdempotencyToken token, List<WriteCommand> commands) {
        long receivedAtMillis = clock.millis();
        Function<PartitionState, List<@Nullable Outcome>> writer = currentState -> {
            List<@Nullable Outcome> outcomes = new ArrayList<>(commands.size());
            commands.forEach(command -> outcomes.add(
                    receivedAtMillis < command.deadlineMillis() ? currentState.apply(command) : Outcome.KEPT));
            return outcomes;
        };
        return executeAtomically(() -> idempotencyTable.writeOnce(token, commands.size(), () -> commitWrite(writer)));
    }

    @Override
    public CompletableFuture<SettleAndClaimResult> settleAndClaim(
            IdempotencyToken token, List<Settlement> settlements, ClaimRequest request) {
        return executeAtomically(() -> {
            LeaseTable leaseTable = state.leaseTable;
            state.batchClaimer.clearBatchRecheck();
            List<SettlementResult> settlementResults = idempotencyTable.executeOnce(token, () -> {
                SettlementResult[] results = new SettlementResult[settlements.size()];
                for (List<Integer> indexes :
                        Settlement.groupIndexesByLease(settlements).values()) {
                    indexes.forEach(i -> results[i] = state.settlementProcessor.settle(settlements.get(i), request));
                }
                leaseTable.applyRefunds(request);
                state.groupScheduler.flush();
                state.messageTable.getIdLockTable().releaseLocks();
                state.messageTable.getIdLockTable().recheckBlockedMessages();
                state.expiryCap.capDueTimes(request);
                leaseTable.claimMessages(token.toLeaseId(), state.paused ? request.withLimit(0) : request);
                return List.of(results);
            });
            // A retried request restarts the lease's duration.
            List<String> leaseIds = leaseTable.getLeaseIds(token.toLeaseId());
            leaseIds.forEach(leaseId -> leaseTable.renew(leaseId, request.leaseDuration()));
            return new SettleAndClaimResult(
                    settlementResults,
                    leaseIds.stream()
                            .flatMap(leaseId -> leaseTable.getClaims(leaseId).stream())
                            .toList(),
                    List.of(),
                    0,
                    clock.millis() * 1000,
                    state.computeWaitMicros(request),
                    state.batchClaimer.getDeferredCount());
        });
    }

    @Override
    public CompletableFuture<List<String>> renewLeases(List<String> leaseIds, Duration leaseDuration) {
        return executeAtomically(() -> leaseIds.stream()
                .filter(leaseId -> !state.leaseTable.renew(leaseId, leaseDuration))
                .toList());
    }

    @Override
    public CompletableFuture<RecoveryResult> recoverExpired(String consumerId, @Nullable Duration deadRetention) {
        return executeAtomically(() -> state.recover(deadRetention));
    }

    /** Does nothing, since the test kit has no consumer that reports. */
    @Override
    public CompletableFuture<Void> saveConsumerReport(ConsumerReport report) {
        return CompletableFuture.completedFuture(null);
    }

    @Override
    public CompletableFuture<Void> removeStaleMetadata() {
        return executeAtomically(() -> true).thenAccept(ignored -> {});
    }

    /** Stores no limits, since {@link MemoryAdminPartition} applies them when it reads the history. */
    @Override
    public CompletableFuture<Void> setHistoryLimits(long maxBytes, Duration retention) {
        return removeStaleMetadata();
    }

    @Override
    public CompletableFuture<Optional<MessageSummary>> findMessage(String id) {
        return executeAtomically(() -> state.messageTable
                .findPendingReplacement(MessageKey.of(id))
                .or(() -> state.messageTable.findEntry(state.messageTable.resolveKey(id)))
                .map(entry -> entry.toSummary(queueCode, state.heldChangeTable)));
    }

    @Override
    public CompletableFuture<QueueCounts> countMessages() {
        return executeAtomically(() -> state.countMessages());
    }

    @Override
    public Subscription subscribeToWakeups(WakeupListener listener) {
        wakeupListeners.add(listener);
        return () -> wakeupListeners.remove(listener);
    }

    synchronized <T> T readState(Function<PartitionState, T> reader) {
        return reader.apply(state);
    }

    synchronized void markRepartitioned() {
        repartitioned = true;
    }

    synchronized void endStartup() {
        startingUp = false;
    }

    synchronized void reset() {
        state = new PartitionState(queueCode, clock);
        startupWrites.forEach(this::applyWrite);
    }

    /** Deletes the totals and history if the partition is empty and idle, and returns whether it did. */
    synchronized boolean clearIfIdle() {
        Instant lastWriteAt = state.lastWriteAt;
        boolean idle = state.countMessages().equals(QueueCounts.EMPTY)
                && (lastWriteAt == null || lastWriteAt.plus(MIN_IDLE_TIME).isBefore(clock.instant()));
        if (idle) {
            state = new PartitionState(queueCode, clock);
        }
        return idle;
    }

    <T> CompletableFuture<T> executeRead(Function<PartitionState, T> reader) {
        return executeAtomically(() -> reader.apply(state));
    }

    /** Applies {@code writer} once per token. If it runs during start-up, {@link #reset} applies it again. */
    <T> CompletableFuture<T> executeWrite(IdempotencyToken token, Function<PartitionState, T> writer) {
        return executeAtomically(() -> idempotencyTable.executeOnce(token, () -> commitWrite(writer)));
    }

    private <T> T commitWrite(Function<PartitionState, T> writer) {
        if (startingUp) {
            startupWrites.add(writer);
        }
        T result = applyWrite(writer);
        wakeupListeners.forEach(WakeupListener::onWakeup);
        return result;
    }

    private <T> T applyWrite(Function<PartitionState, T> writer) {
        T result = writer.apply(state);
        state.groupScheduler.flush();
        state.lastWriteAt = clock.instant();
        return result;
    }

    private synchronized <T> CompletableFuture<T> executeAtomically(Supplier<T> operation) {
        return Futures.callCatchingExceptions(() -> {
            if (repartitioned) {
                throw new StoreException(
                        StoreException.Kind.REPARTITIONED,
                        false,
                        "The partition count of queue '" + queueCode + "' has changed.",
                        null);
            }
            state.groupScheduler.incrementStep();
            return CompletableFuture.completedFuture(operation.get());
        });
    }
}
