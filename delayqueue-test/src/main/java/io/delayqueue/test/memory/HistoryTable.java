package io.delayqueue.test.memory;

import io.delayqueue.ActivitySample;
import io.delayqueue.FinishedMessage;
import io.delayqueue.RunResult;
import io.delayqueue.internal.store.AdminPartition;
import io.delayqueue.internal.store.MessageKey;
import io.delayqueue.internal.store.Settlement;
import io.delayqueue.internal.store.Settlement.Disposition;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import lombok.RequiredArgsConstructor;

/** Records the results of finished messages, and counts attempts in total and by sample interval. */
@RequiredArgsConstructor
final class HistoryTable {

    private final String queueCode;
    private final VirtualClock clock;
    private final Map<String, Deque<FinishedMessage>> entriesById = new HashMap<>();
    private final NavigableMap<Instant, ActivitySample> samplesByStart = new TreeMap<>();
    private long doneTotal;
    private long failedTotal;

    void recordSettlement(Settlement settlement) {
        String error = settlement.getOccurrenceError();
        RunResult result = error == null ? settlement.getRunResult() : RunResult.FAILED;
        if (result != null) {
            addEntry(new FinishedMessage(
                    queueCode,
                    settlement.claim().key().id(),
                    result,
                    clock.instant(),
                    Instant.ofEpochMilli(settlement.claim().scheduledForMillis()),
                    settlement.getStartedAttemptCount(),
                    settlement.durationMillis() < 0 ? null : Duration.ofMillis(settlement.durationMillis()),
                    error));
        }
        if (settlement.claim().key().getKind().isIncludedInStatistics()) {
            countAttempt(settlement.disposition(), settlement.claim().dueMillis());
        }
    }

    /** Records a cancellation or a purge. */
    void recordRemoval(MessageKey key, RunResult result) {
        addEntry(new FinishedMessage(queueCode, key.id(), result, clock.instant(), null, null, null, null));
    }

    /** Returns the entries of {@code id} that finished at or after {@code since}, newest first. */
    List<FinishedMessage> findEntries(String id, Instant since) {
        return entriesById.getOrDefault(id, new ArrayDeque<>()).stream()
                .filter(entry -> !entry.finishedAt().isBefore(since))
                .toList();
    }

    List<ActivitySample> getSamples() {
        samplesByStart
                .headMap(clock.instant().minus(AdminPartition.SAMPLE_RETENTION))
                .clear();
        return List.copyOf(samplesByStart.values());
    }

    long getDoneTotal() {
        return doneTotal;
    }

    long getFailedTotal() {
        return failedTotal;
    }

    private void addEntry(FinishedMessage entry) {
        Deque<FinishedMessage> entries = entriesById.computeIfAbsent(entry.id(), id -> new ArrayDeque<>(1));
        entries.addFirst(entry);
        if (entries.size() > AdminPartition.MAX_ENTRIES_PER_ID) {
            entries.removeLast();
        }
    }

    private void countAttempt(Disposition disposition, long dueMillis) {
        int doneCount = disposition == Disposition.DONE ? 1 : 0;
        int failedCount = switch (disposition) {
            case RETRY, DEAD, DROPPED -> 1;
            default -> 0;
        };
        doneTotal += doneCount;
        failedTotal += failedCount;
        long nowMillis = clock.millis();
        Instant start = Instant.ofEpochMilli(nowMillis - nowMillis % AdminPartition.SAMPLE_INTERVAL.toMillis());
        samplesByStart.merge(
                start,
                new ActivitySample(
                        start,
                        Instant.ofEpochMilli(nowMillis + 1),
                        doneCount,
                        failedCount,
                        Duration.ofMillis(nowMillis - dueMillis)),
                (previous, latest) -> new ActivitySample(
                        start,
                        latest.until(),
                        previous.done() + latest.done(),
                        previous.failed() + latest.failed(),
                        previous.lag().compareTo(latest.lag()) > 0 ? previous.lag() : latest.lag()));
    }
}
