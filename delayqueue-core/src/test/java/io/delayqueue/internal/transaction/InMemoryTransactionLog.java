package io.delayqueue.internal.transaction;

import io.delayqueue.internal.support.TransactionLog;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiPredicate;
import java.util.stream.Collectors;

/** A transaction log in memory, whose transactions a test opens and ends, and which it can make unavailable. */
final class InMemoryTransactionLog implements TransactionLog {

    private final String name = UUID.randomUUID().toString();
    private final Set<String> openIds = ConcurrentHashMap.newKeySet();
    private final Map<String, StoredRow> committedRows = new ConcurrentHashMap<>();

    final Set<String> probedIds = ConcurrentHashMap.newKeySet();
    volatile boolean available = true;
    volatile Runnable beforeProbe = () -> {};
    private final AtomicLong deletionWatermark = new AtomicLong();

    private record StoredRow(String storeId, long releaseMillis) {}

    void insert(Row row) {
        openIds.add(row.transactionId());
    }

    void commit(Row row) {
        committedRows.put(row.transactionId(), new StoredRow(row.storeId(), 0));
        openIds.remove(row.transactionId());
    }

    void rollBack(Row row) {
        openIds.remove(row.transactionId());
    }

    Set<String> getCommittedIds() {
        return Set.copyOf(committedRows.keySet());
    }

    /** Moves all release times back, as if {@code duration} had elapsed. */
    void advanceTime(Duration duration) {
        committedRows.replaceAll((id, row) -> row.releaseMillis() == 0
                ? row
                : new StoredRow(row.storeId(), row.releaseMillis() - duration.toMillis()));
    }

    @Override
    public String getName() {
        return name;
    }

    @Override
    public Set<String> findCommitted(List<String> transactionIds) {
        requireAvailable();
        return transactionIds.stream().filter(committedRows::containsKey).collect(Collectors.toSet());
    }

    @Override
    public Status probe(String transactionId) {
        requireAvailable();
        beforeProbe.run();
        probedIds.add(transactionId);
        if (openIds.contains(transactionId)) {
            return Status.OPEN;
        }
        return committedRows.containsKey(transactionId) ? Status.COMMITTED : Status.ROLLED_BACK;
    }

    @Override
    public List<String> findByReleaseTime(String storeId, long minEpochMillis, long maxEpochMillis, int limit) {
        return findIds(
                (id, row) -> row.storeId().equals(storeId)
                        && row.releaseMillis() >= minEpochMillis
                        && row.releaseMillis() <= maxEpochMillis,
                limit);
    }

    @Override
    public List<String> findOfOtherStores(String storeId, String transactionId, int limit) {
        return findIds((id, row) -> !row.storeId().equals(storeId) && id.compareTo(transactionId) < 0, limit);
    }

    @Override
    public void setReleaseTime(List<String> transactionIds, long epochMillis) {
        requireAvailable();
        transactionIds.forEach(
                id -> committedRows.computeIfPresent(id, (key, row) -> new StoredRow(row.storeId(), epochMillis)));
    }

    @Override
    public void delete(List<String> transactionIds) {
        requireAvailable();
        transactionIds.forEach(committedRows::remove);
    }

    @Override
    public long getDeletionWatermark() {
        return deletionWatermark.get();
    }

    @Override
    public void advanceDeletionWatermark(long epochMillis) {
        deletionWatermark.accumulateAndGet(epochMillis, Math::max);
    }

    private List<String> findIds(BiPredicate<String, StoredRow> condition, int limit) {
        requireAvailable();
        return committedRows.entrySet().stream()
                .filter(entry -> condition.test(entry.getKey(), entry.getValue()))
                .map(Map.Entry::getKey)
                .limit(limit)
                .toList();
    }

    private void requireAvailable() {
        if (!available) {
            throw new IllegalStateException("The database is unavailable");
        }
    }
}
