package io.delayqueue.internal.admin;

import io.delayqueue.DeadCause;
import io.delayqueue.DeadFilter;
import io.delayqueue.DeadSelection;
import io.delayqueue.internal.store.AdminPartition;
import io.delayqueue.internal.store.AdminPartition.Activity;
import io.delayqueue.internal.store.AdminPartition.BulkStepResult;
import io.delayqueue.internal.store.AdminPartition.Page;
import io.delayqueue.internal.store.PageCursor;
import io.delayqueue.internal.support.retry.Futures;
import java.time.Instant;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Counts the dead letters of a queue's partitions, one page per request. */
public final class DeadLetterCounter {

    private static final int MAX_CAUSE_COUNT = 100;

    private DeadLetterCounter() {}

    /** Limits {@code filter.until()} to the store's current time, and counts the matching dead letters. */
    public static DeadSelection createSelection(String queueCode, List<AdminPartition> partitions, DeadFilter filter) {
        Instant snapshotEnd = Futures.awaitResult(TimedReads.readAll(partitions, AdminPartition::getActivity)).stream()
                .map(Activity::timestamp)
                .max(Comparator.naturalOrder())
                .orElseThrow()
                .plusMillis(1);
        Instant until = filter.until() != null && filter.until().isBefore(snapshotEnd) ? filter.until() : snapshotEnd;
        Instant from = filter.from() != null && filter.from().isAfter(until) ? until : filter.from();
        DeadFilter boundedFilter = filter.toBuilder().from(from).until(until).build();
        long count = 0;
        for (AdminPartition partition : partitions) {
            PageCursor cursor = null;
            do {
                BulkStepResult stepResult = TimedReads.awaitRead(partition.countDeadLetters(boundedFilter, cursor));
                count += stepResult.processedCount();
                cursor = stepResult.nextCursor();
            } while (cursor != null);
        }
        return new DeadSelection(queueCode, boundedFilter, count);
    }

    /** Returns up to {@code MAX_CAUSE_COUNT} causes of the matching dead letters, most frequent first. */
    public static List<DeadCause> countByCause(List<AdminPartition> partitions, DeadFilter filter) {
        Map<String, DeadCause> causes = new HashMap<>();
        for (AdminPartition partition : partitions) {
            PageCursor cursor = null;
            do {
                Page<DeadCause> page = TimedReads.awaitRead(partition.countDeadLettersByCause(filter, cursor));
                page.entries().forEach(cause -> causes.merge(cause.cause(), cause, DeadLetterCounter::mergeCauses));
                cursor = page.nextCursor();
            } while (cursor != null);
        }
        return causes.values().stream()
                .sorted(Comparator.comparingLong(DeadCause::count).reversed().thenComparing(DeadCause::cause))
                .limit(MAX_CAUSE_COUNT)
                .toList();
    }

    private static DeadCause mergeCauses(DeadCause first, DeadCause second) {
        DeadCause newerCause = second.lastDiedAt().isAfter(first.lastDiedAt()) ? second : first;
        return new DeadCause(
                first.cause(), first.count() + second.count(), newerCause.lastDiedAt(), newerCause.error());
    }
}
