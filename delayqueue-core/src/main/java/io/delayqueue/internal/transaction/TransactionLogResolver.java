package io.delayqueue.internal.transaction;

import io.delayqueue.internal.producer.IdGenerator;
import io.delayqueue.internal.store.Store;
import io.delayqueue.internal.store.WriteCommand.Kind;
import io.delayqueue.internal.support.AsyncTransaction;
import io.delayqueue.internal.support.TransactionLog;
import java.time.Duration;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import lombok.RequiredArgsConstructor;
import lombok.extern.slf4j.Slf4j;
import org.jspecify.annotations.Nullable;

/**
 * Reads the outcome of transactions from one transaction log, and releases or discards their held changes. It resolves
 * any process's transactions that have timed out, and this process's whose commit result is unknown. An outcome is final
 * and its application idempotent, so resolvers need no coordination.
 *
 * <p>{@link #addLocalTransaction} is thread-safe; {@link #resolveTransactions} runs on one thread.
 */
@Slf4j
final class TransactionLogResolver {

    /** Bounds the memory for transactions that stay unresolved. */
    private static final Duration MAX_PENDING_TIME = Duration.ofMinutes(30);

    /** A probe of an open transaction waits for a lock, so each run starts probes only for this long. */
    private static final Duration MAX_PROBE_TIME = Duration.ofMillis(500);

    private static final Duration OPEN_WARNING_TIME = Duration.ofMinutes(1);

    private final TransactionLog transactionLog;

    private final TimedOutHoldFinder holdFinder;
    private final LoggedHoldCompleter holdCompleter;
    private final Map<String, PendingTransaction> pendingByRowId = new ConcurrentHashMap<>();
    private long probeCount;

    @RequiredArgsConstructor
    private static final class PendingTransaction {
        final String rowId;
        final long createdAtNanos = System.nanoTime();
        /** The queues with timed-out holds that are not completed yet. */
        final Set<String> queueCodes = new HashSet<>();

        volatile @Nullable AsyncTransaction localTransaction;
        /** The value of {@code probeCount} at its last probe, or 0. */
        long lastProbeNumber;

        boolean isOlderThan(Duration age) {
            return System.nanoTime() - createdAtNanos > age.toNanos();
        }
    }

    TransactionLogResolver(TransactionLog transactionLog, Store store) {
        this.transactionLog = transactionLog;

        this.holdFinder = new TimedOutHoldFinder(store.getLoggedHolds(), transactionLog.getName());
        this.holdCompleter = new LoggedHoldCompleter(store, transactionLog.getName());
    }

    /** Takes ownership of a transaction whose commit result is unknown. */
    void addLocalTransaction(String rowId, AsyncTransaction transaction) {
        pendingByRowId.computeIfAbsent(rowId, PendingTransaction::new).localTransaction = transaction;
    }

    /** Runs one blocking pass. It throws its first failure at the end, and the next pass retries what has failed. */
    void resolveTransactions() {
        Failures failures = new Failures();
        failures.runCatching(() -> holdFinder.findHolds(
                (queueCode, hold) -> pendingByRowId
                        .computeIfAbsent(hold.getRowId(), PendingTransaction::new)
                        .queueCodes
                        .add(queueCode),
                failures));
        // A transaction that is still held is found again.
        pendingByRowId.values().removeIf(pending -> pending.isOlderThan(MAX_PENDING_TIME));
        if (!pendingByRowId.isEmpty()) {
            failures.runCatching(() -> {
                // Applied first, because a probe may wait for a lock.
                applyOutcomes(readCommittedOutcomes(), failures);
                applyOutcomes(probeOutcomes(failures), failures);
            });
        }
        failures.throwIfAny();
        long openCount = pendingByRowId.values().stream()
                .filter(pending -> pending.isOlderThan(OPEN_WARNING_TIME))
                .count();
        if (openCount > 0) {
            throw new IllegalStateException(
                    "%d transactions with timed-out holds have been open in the database for more than %d s"
                            .formatted(openCount, OPEN_WARNING_TIME.toSeconds()));
        }
    }

    private Map<String, Kind> readCommittedOutcomes() {
        return transactionLog.findCommitted(List.copyOf(pendingByRowId.keySet())).stream()
                .collect(Collectors.toMap(rowId -> rowId, rowId -> Kind.RELEASE));
    }

    private Map<String, Kind> probeOutcomes(Failures failures) {
        Map<String, Kind> kindsByRowId = new HashMap<>();
        List<PendingTransaction> transactions = pendingByRowId.values().stream()
                .sorted(Comparator.comparingLong(pending -> pending.lastProbeNumber))
                .toList();
        long startNanos = System.nanoTime();
        for (PendingTransaction pending : transactions) {
            pending.lastProbeNumber = ++probeCount;
            failures.runCatching(() -> {
                TransactionLog.Status status = transactionLog.probe(pending.rowId);
                if (status == TransactionLog.Status.COMMITTED) {
                    kindsByRowId.put(pending.rowId, Kind.RELEASE);
                } else if (status == TransactionLog.Status.ROLLED_BACK) {
                    if (mayHaveDeletedRow(pending.rowId)) {
                        // Its holds end in doubt.
                        pendingByRowId.remove(pending.rowId);
                    } else {
                        kindsByRowId.put(pending.rowId, Kind.DISCARD);
                    }
                }
            });
            if (System.nanoTime() - startNanos > MAX_PROBE_TIME.toNanos()) {
                break;
            }
        }
        return kindsByRowId;
    }

    /** Must follow the probe, since a cleaner advances the watermark before it deletes. */
    private boolean mayHaveDeletedRow(String rowId) {
        return IdGenerator.getCreationMillis(rowId) <= transactionLog.getDeletionWatermark();
    }

    private void applyOutcomes(Map<String, Kind> kindsByRowId, Failures failures) {
        List<PendingTransaction> transactions = pendingByRowId.values().stream()
                .filter(pending -> kindsByRowId.containsKey(pending.rowId))
                .toList();
        // A local transaction knows all its holds, and retries its completion itself.
        transactions.stream()
                .map(pending ->
                        completeLocally(pending.localTransaction, kindsByRowId.get(pending.rowId) == Kind.RELEASE))
                .toList()
                .forEach(CompletableFuture::join);
        transactions.stream()
                .flatMap(pending -> pending.queueCodes.stream())
                .distinct()
                .toList()
                .forEach(queueCode -> failures.runCatching(() -> {
                    holdCompleter.completeHolds(queueCode, kindsByRowId);
                    transactions.forEach(pending -> pending.queueCodes.remove(queueCode));
                }));
        List<String> completedIds = transactions.stream()
                .filter(pending -> pending.queueCodes.isEmpty())
                .map(pending -> pending.rowId)
                .toList();
        completedIds.forEach(pendingByRowId::remove);
        List<String> releasedIds = completedIds.stream()
                .filter(rowId -> kindsByRowId.get(rowId) == Kind.RELEASE)
                .toList();
        if (!completedIds.isEmpty()) {
            log.info(
                    "Resolved transactions from the transaction log: {} committed, {} rolled back",
                    releasedIds.size(),
                    completedIds.size() - releasedIds.size());
        }
        if (!releasedIds.isEmpty()) {
            // If a failover has lost an earlier release, the retention of the row starts again.
            failures.runCatching(() -> transactionLog.setReleaseTime(releasedIds, TransactionLogCleaner.NOT_RELEASED));
        }
    }

    private static CompletableFuture<?> completeLocally(@Nullable AsyncTransaction transaction, boolean committed) {
        if (transaction == null) {
            return CompletableFuture.completedFuture(null);
        }
        return committed ? transaction.releaseAsync() : transaction.discardAsync();
    }
}
