package io.delayqueue.internal.transaction;

import static io.delayqueue.internal.support.retry.Futures.joinUninterruptibly;

import io.delayqueue.internal.producer.IdGenerator;
import io.delayqueue.internal.store.LoggedHold;
import io.delayqueue.internal.store.LoggedHoldStore;
import io.delayqueue.internal.store.Store;
import io.delayqueue.internal.support.TransactionLog;
import java.time.Duration;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import lombok.RequiredArgsConstructor;

/**
 * Deletes the rows of a transaction log that no held change needs. A committed row gets a release time when a later scan
 * of all queues finds no hold of its transaction, and is deleted if a scan after {@link #RELEASED_RETENTION} finds none
 * either. All state is in the table, so any number of instances can run this concurrently.
 *
 * <p>A scan misses a queue whose registration was lost, and holds that a restored backup of the store brings back. So
 * each deletion first advances the log's watermark, up to which a missing row proves no rollback.
 */
@RequiredArgsConstructor
final class TransactionLogCleaner {

    /** How long a row outlives its release, which a Redis failover can lose. */
    static final Duration RELEASED_RETENTION = Duration.ofHours(1);

    /** The age at which a row of another store is deleted, since that store may no longer exist. */
    private static final Duration ABANDONED_RETENTION = Duration.ofDays(30);

    /** The release time of a row whose transaction may still hold changes. */
    static final long NOT_RELEASED = 0;

    /** Large, because each page costs a scan of all queues. */
    private static final int PAGE_SIZE = 50_000;

    private static final int MAX_CONCURRENT_SCANS = 32;

    private final TransactionLog transactionLog;
    private final Store store;

    /** Blocks, and throws if the database or any part of the store is unavailable. */
    void removeObsoleteRows(String storeId) {
        boolean hasMoreRows = true;
        while (hasMoreRows) {
            hasMoreRows = removeReleasedRows(storeId) >= PAGE_SIZE / 2;
        }
        // The earlier of both clocks, so that one wrong clock deletes nothing.
        long nowMillis = Math.min(store.currentTimeMillis(), System.currentTimeMillis());
        String firstRetainedId = IdGenerator.getMinIdAt(nowMillis - ABANDONED_RETENTION.toMillis());
        List<String> abandonedIds;
        do {
            abandonedIds = transactionLog.findOfOtherStores(storeId, firstRetainedId, PAGE_SIZE);
            applyUnlessEmpty(abandonedIds, this::deleteRows);
        } while (abandonedIds.size() == PAGE_SIZE);
    }

    /** Processes one page of each kind of row, and returns the number of rows that it has marked or deleted. */
    private int removeReleasedRows(String storeId) {
        long maxReleaseMillis = store.currentTimeMillis() - RELEASED_RETENTION.toMillis();
        List<String> newIds = transactionLog.findByReleaseTime(storeId, NOT_RELEASED, NOT_RELEASED, PAGE_SIZE);
        List<String> oldIds = transactionLog.findByReleaseTime(storeId, NOT_RELEASED + 1, maxReleaseMillis, PAGE_SIZE);
        if (newIds.isEmpty() && oldIds.isEmpty()) {
            return 0;
        }
        // A hold precedes its commit, so a scan that starts after the rows were read misses none.
        Set<String> heldIds = findHeldRowIds();
        List<String> releasedIds =
                newIds.stream().filter(id -> !heldIds.contains(id)).toList();
        List<String> obsoleteIds =
                oldIds.stream().filter(id -> !heldIds.contains(id)).toList();
        applyUnlessEmpty(
                oldIds.stream().filter(heldIds::contains).toList(),
                ids -> transactionLog.setReleaseTime(ids, NOT_RELEASED));
        applyUnlessEmpty(releasedIds, ids -> transactionLog.setReleaseTime(ids, store.currentTimeMillis()));
        applyUnlessEmpty(obsoleteIds, this::deleteRows);
        return releasedIds.size() + obsoleteIds.size();
    }

    private void deleteRows(List<String> rowIds) {
        // The limit prevents one producer's wrong clock from moving the watermark into the future.
        transactionLog.advanceDeletionWatermark(
                Math.min(IdGenerator.getCreationMillis(Collections.max(rowIds)), store.currentTimeMillis()));
        transactionLog.delete(rowIds);
    }

    private Set<String> findHeldRowIds() {
        LoggedHoldStore holdStore = store.getLoggedHolds();
        List<String> queueCodes = List.copyOf(joinUninterruptibly(holdStore.listQueueCodes()));
        Set<String> rowIds = new HashSet<>();
        for (int i = 0; i < queueCodes.size(); i += MAX_CONCURRENT_SCANS) {
            List<CompletableFuture<List<LoggedHold>>> scans =
                    queueCodes.subList(i, Math.min(queueCodes.size(), i + MAX_CONCURRENT_SCANS)).stream()
                            .map(queueCode -> holdStore.findHolds(queueCode, transactionLog.getName(), false))
                            .toList();
            scans.forEach(scan -> joinUninterruptibly(scan).forEach(hold -> rowIds.add(hold.getRowId())));
        }
        return rowIds;
    }

    private static void applyUnlessEmpty(List<String> ids, Consumer<List<String>> statement) {
        if (!ids.isEmpty()) {
            statement.accept(ids);
        }
    }
}
