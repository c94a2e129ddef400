package io.delayqueue.internal.transaction;

import io.delayqueue.internal.producer.BulkWriter;
import io.delayqueue.internal.producer.IdGenerator;
import io.delayqueue.internal.producer.Producer;
import io.delayqueue.internal.producer.QueueWriter;
import io.delayqueue.internal.store.LoggedHold;
import io.delayqueue.internal.store.StoreException;
import io.delayqueue.internal.store.WriteCommand;
import io.delayqueue.internal.store.WriteCommand.Kind;
import io.delayqueue.internal.store.WriteCommand.TransactionRef;
import io.delayqueue.internal.support.retry.Futures;
import io.delayqueue.internal.transaction.TransactionBuffer.NetChange;
import io.delayqueue.internal.transaction.TransactionBuffer.QueueAndId;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import lombok.RequiredArgsConstructor;
import lombok.extern.slf4j.Slf4j;
import org.jspecify.annotations.Nullable;

/**
 * The changes that one transaction holds (has prepared, but not committed) in the store. It writes them, renews their
 * timeout, and sends their release (commit) or discard (rollback).
 *
 * <p>Not thread-safe. Only {@link #renewHoldsIfDue} and {@link #releaseId} run concurrently; a step continues on a network thread while its
 * caller waits.
 */
@Slf4j
@RequiredArgsConstructor
final class TransactionHolds {

    private static final int RENEWALS_PER_TIMEOUT = 4;
    private static final CompletableFuture<?> COMPLETED_FUTURE = CompletableFuture.completedFuture(null);

    private final Producer producer;
    private final TransactionCoordinator coordinator;
    private final Duration holdTimeout;
    private @Nullable String transactionId;
    /** The two transaction ids between which {@link HeldMessageChanges} alternates. */
    private List<TransactionRef> transactionRefs = List.of();

    private final Map<QueueAndId, HeldMessageChanges> heldChangesByTarget = new LinkedHashMap<>(2);
    /** A field, because the coordinator identifies a heartbeat by its instance. */
    private final Runnable heartbeat = this::renewHoldsIfDue;
    /** The queues that may contain held changes. Also read by the heartbeat. */
    private final Set<QueueWriter> heldQueues = ConcurrentHashMap.newKeySet(1);

    /** Whether the heartbeat continues between holds. {@link #keepHeld} may set it before the first hold. */
    private boolean keepHeldRequested;

    private volatile long lastRenewalNanos;

    private List<TransactionRef> createRefs(String suffix) {
        return List.of(
                new TransactionRef(getTransactionId() + suffix, holdTimeout),
                new TransactionRef(getTransactionId() + "+" + suffix, holdTimeout));
    }

    /** Generated on first use, so that a long transaction's id is later than its log's deletion watermark. */
    String getTransactionId() {
        if (transactionId == null) {
            transactionId = IdGenerator.nextId();
        }
        return transactionId;
    }

    /** Makes every held change name the transaction log that has this transaction's row. */
    void setLogName(String logName) {
        List<TransactionRef> loggedRefs = createRefs(LoggedHold.toIdSuffix(logName));
        if (!heldQueues.isEmpty() && !loggedRefs.equals(transactionRefs)) {
            throw new IllegalStateException("A transaction log must be attached before the first hold");
        }
        transactionRefs = loggedRefs;
    }

    /** Runs the heartbeat between holds too, until {@link #leaveInDoubt} or the completion. */
    void keepHeld() {
        if (!keepHeldRequested) {
            keepHeldRequested = true;
            coordinator.startHeartbeat(heartbeat);
        }
    }

    void leaveInDoubt() {
        keepHeldRequested = false;
        coordinator.stopHeartbeat(heartbeat);
    }

    /** Replaces the held changes of the given ids. If it fails, all previously held changes remain valid. */
    CompletableFuture<?> holdChanges(List<NetChange> netChanges) {
        if (netChanges.isEmpty()) {
            return COMPLETED_FUTURE;
        }
        // A large hold can take longer than holdTimeout.
        coordinator.startHeartbeat(heartbeat);
        return Futures.callCatchingExceptions(() -> stageChanges(netChanges))
                .thenCompose(stagedChanges -> {
                    for (int i = 0; i < netChanges.size(); i++) {
                        stagedChanges.get(i).confirm(netChanges.get(i));
                    }
                    return discardOutdatedChanges(stagedChanges);
                })
                .whenComplete((result, error) -> {
                    if (!keepHeldRequested) {
                        coordinator.stopHeartbeat(heartbeat);
                    }
                });
    }

    /** Writes the new changes beside the previously held ones, and returns the state of each id in the same order. */
    private CompletableFuture<List<HeldMessageChanges>> stageChanges(List<NetChange> netChanges) {
        if (transactionRefs.isEmpty()) {
            transactionRefs = createRefs("");
        }
        if (heldQueues.isEmpty()) {
            lastRenewalNanos = System.nanoTime();
        }
        BulkWriter bulkWriter = new BulkWriter(producer);
        List<HeldMessageChanges> stagedChanges = new ArrayList<>(netChanges.size());
        for (NetChange netChange : netChanges) {
            HeldMessageChanges heldChanges =
                    heldChangesByTarget.computeIfAbsent(netChange.target(), key -> new HeldMessageChanges(netChange));
            heldChanges.stage(netChange, transactionRefs, bulkWriter);
            stagedChanges.add(heldChanges);
            heldQueues.add(netChange.target().writer());
        }
        return bulkWriter.writeAsync(true).thenApply(ignored -> stagedChanges);
    }

    /** Discards the changes that a hold has replaced, so that a crash cannot release them as in doubt. */
    private CompletableFuture<?> discardOutdatedChanges(List<HeldMessageChanges> confirmedChanges) {
        BulkWriter bulkWriter = new BulkWriter(producer);
        confirmedChanges.forEach(heldChanges -> heldChanges.discardStandby(bulkWriter));
        if (bulkWriter.isEmpty()) {
            return COMPLETED_FUTURE;
        }
        return bulkWriter
                .writeAsync(true)
                .thenRun(() -> confirmedChanges.forEach(HeldMessageChanges::clearStandby))
                .exceptionally(error -> {
                    if (LoggedHold.hasLog(transactionRefs.get(0).transactionId())) {
                        // After a commit and a crash, a resolver would apply the outdated changes as committed.
                        throw StoreException.of(error);
                    }
                    log.debug(
                            "Discarding outdated held changes failed; retrying at completion: {}",
                            StoreException.of(error).getMessage());
                    return null;
                });
    }

    /** Holds what is still only buffered at release. The database has committed by then, so a failure is only logged. */
    CompletableFuture<?> holdRemainingChanges(List<NetChange> dirtyChanges) {
        return holdChanges(dirtyChanges).exceptionally(error -> {
            // Ids whose held changes are outdated are left in doubt: a release could apply rolled-back commands.
            dirtyChanges.forEach(netChange -> heldChangesByTarget.computeIfPresent(
                    netChange.target(), (key, heldChanges) -> heldChanges.isHeld(netChange) ? heldChanges : null));
            log.error(
                    "A transaction committed, but Redis did not confirm its last writes to {} ids: {}",
                    dirtyChanges.size(),
                    StoreException.of(error).toDelayQueueException().getMessage());
            return null;
        });
    }

    /** Returns a writer with a RELEASE or DISCARD for each held id, in call order. */
    private BulkWriter createCompletionWriter(Kind kind) {
        BulkWriter bulkWriter = new BulkWriter(producer);
        List<HeldMessageChanges> orderedChanges = new ArrayList<>(heldChangesByTarget.values());
        orderedChanges.sort(Comparator.comparingInt(HeldMessageChanges::getPosition));
        orderedChanges.forEach(heldChanges -> heldChanges.complete(kind, bulkWriter));
        return bulkWriter;
    }

    /** Sends the RELEASE or DISCARD. The future completes normally when the first attempt has ended. */
    CompletableFuture<?> sendCompletion(Kind kind, boolean awaited) {
        BulkWriter bulkWriter = createCompletionWriter(kind);
        if (bulkWriter.isEmpty()) {
            coordinator.stopHeartbeat(heartbeat);
            return COMPLETED_FUTURE;
        }
        CompletableFuture<?> firstAttempt =
                coordinator.completeTransaction(kind, () -> bulkWriter.writeAsync(awaited), heartbeat);
        if (kind == Kind.RELEASE && bulkWriter.isChunked()) {
            producer.getLargeCommits().registerCommit(firstAttempt, this::releaseId);
        }
        return firstAttempt;
    }

    /** Runs on any thread, once the held changes no longer change. The commit's own release reports any failure. */
    private void releaseId(QueueWriter writer, String id) {
        HeldMessageChanges heldChanges = heldChangesByTarget.get(new QueueAndId(writer, id));
        if (heldChanges != null) {
            BulkWriter bulkWriter = new BulkWriter(producer);
            heldChanges.complete(Kind.RELEASE, bulkWriter);
            bulkWriter.writeAsync(false);
        }
    }

    /** Extends the timeout of all held changes. A failure is ignored, since the next renewal precedes the timeout. */
    private void renewHoldsIfDue() {
        long nowNanos = System.nanoTime();
        if (!heldQueues.isEmpty() && nowNanos - lastRenewalNanos >= holdTimeout.toNanos() / RENEWALS_PER_TIMEOUT) {
            lastRenewalNanos = nowNanos;
            heldQueues.forEach(writer -> writer.submitToEachPartition(id -> transactionRefs.stream()
                    .map(transactionRef -> WriteCommand.renewHold(id, transactionRef))
                    .toList()));
        }
    }
}
