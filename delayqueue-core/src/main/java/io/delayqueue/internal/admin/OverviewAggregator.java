package io.delayqueue.internal.admin;

import io.delayqueue.Overview;
import io.delayqueue.Overview.Trouble;
import io.delayqueue.QueueCounts;
import io.delayqueue.internal.admin.ScatterGatherResult.QueueResult;
import io.delayqueue.internal.admin.TimedReads.PartialResults;
import io.delayqueue.internal.store.AdminPartition.Activity;
import io.delayqueue.internal.store.StuckHandlerReport;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Sums the activity of each queue's partitions into an {@link Overview}, and classifies each queue's status. */
public final class OverviewAggregator {

    /** A lag up to this value causes no status. It exceeds the time that consumers take to report busy workers. */
    private static final Duration LAG_TOLERANCE = Duration.ofSeconds(5);

    private static final Duration BEHIND_LAG_THRESHOLD = Duration.ofSeconds(10);

    private OverviewAggregator() {}

    /** Returns the overview, with the queues sorted by {@link Trouble} and healthy queues last. */
    public static Overview of(ScatterGatherResult<Activity> queryResult) {
        Instant snapshotTime = queryResult.getReplies().stream()
                .map(Activity::timestamp)
                .max(Comparator.naturalOrder())
                .orElseGet(Instant::now);
        List<Overview.Queue> queues = queryResult.queues().stream()
                .map(OverviewAggregator::toQueueOverview)
                .sorted(Comparator.comparing(Overview.Queue::trouble, Comparator.nullsLast(Comparator.naturalOrder())))
                .toList();
        return new Overview(snapshotTime, queues, queryResult.listQueuesError());
    }

    private static Overview.Queue toQueueOverview(QueueResult<Activity> queueResult) {
        List<Activity> activities = queueResult.results().replies();
        QueueCounts counts = activities.stream().map(Activity::counts).reduce(QueueCounts.EMPTY, QueueCounts::plus);
        List<String> consumers = activities.stream()
                .flatMap(activity -> activity.consumers().stream())
                .distinct()
                .sorted()
                .toList();
        boolean overdueWithoutConsumer = counts.overdue() > 0 && consumers.isEmpty();
        String error = describeError(queueResult);
        String commonError = activities.stream()
                .flatMap(activity -> Stream.ofNullable(activity.commonError()))
                .findFirst()
                .orElse(null);
        // A consumer sends the same report to every partition.
        StuckHandlerReport stuckHandlers = activities.stream()
                .map(Activity::stuckHandlers)
                .max(Comparator.comparingInt(StuckHandlerReport::count))
                .orElse(StuckHandlerReport.NONE);
        return new Overview.Queue(
                queueResult.queueCode(),
                queueResult.partitionCount(),
                counts,
                activities.stream()
                        .flatMap(activity -> Stream.ofNullable(activity.nextDueAt()))
                        .min(Comparator.naturalOrder())
                        .orElse(null),
                consumers,
                activities.stream().mapToLong(Activity::doneTotal).sum(),
                activities.stream().mapToLong(Activity::failedTotal).sum(),
                activities.stream().mapToLong(Activity::deadLetterTotal).sum(),
                overdueWithoutConsumer,
                activities.stream().mapToLong(Activity::blockedGroupCount).sum(),
                error,
                error != null ? Trouble.INCOMPLETE : classifyStatus(counts, overdueWithoutConsumer, activities),
                commonError,
                stuckHandlers.count(),
                stuckHandlers.longestRunning());
    }

    private static @Nullable Trouble classifyStatus(
            QueueCounts counts, boolean overdueWithoutConsumer, List<Activity> activities) {
        if (counts.paused()) {
            return Trouble.PAUSED;
        }
        if (overdueWithoutConsumer) {
            return Trouble.NO_CONSUMER;
        }
        if (activities.stream().anyMatch(activity -> activity.stuckHandlers().count() > 0)) {
            return Trouble.STUCK;
        }
        if (activities.stream().anyMatch(activity -> activity.commonError() != null)) {
            return Trouble.FAILING;
        }
        if (counts.lag().compareTo(LAG_TOLERANCE) <= 0) {
            return null;
        }
        if (activities.stream().anyMatch(Activity::workersBusy)) {
            return Trouble.WORKERS_BUSY;
        }
        if (activities.stream().anyMatch(activity -> activity.blockedGroupCount() > 0)) {
            return Trouble.BLOCKED_GROUPS;
        }
        if (activities.stream().anyMatch(Activity::rateLimited)) {
            return Trouble.RATE_LIMITED;
        }
        return counts.lag().compareTo(BEHIND_LAG_THRESHOLD) > 0 ? Trouble.BEHIND : null;
    }

    private static @Nullable String describeError(QueueResult<Activity> queueResult) {
        PartialResults<Activity> partialResults = queueResult.results();
        if (!partialResults.failures().isEmpty()) {
            String partialFailurePrefix = "%d of %d partitions could not be read. "
                    .formatted(partialResults.failures().size(), queueResult.partitionCount());
            return (partialResults.replies().isEmpty() ? "" : partialFailurePrefix)
                    + partialResults.getErrorMessages().get(0);
        }
        boolean partiallyPaused = partialResults.replies().stream()
                        .map(activity -> activity.counts().paused())
                        .distinct()
                        .count()
                > 1;
        return partiallyPaused ? "Only some of its partitions are paused. Pause or resume it again." : null;
    }
}
