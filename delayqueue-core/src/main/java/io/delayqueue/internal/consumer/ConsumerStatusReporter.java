package io.delayqueue.internal.consumer;

import io.delayqueue.ConsumerStatus;
import io.delayqueue.internal.consumer.execution.ConsumerContext;
import io.delayqueue.internal.consumer.execution.DeliveryAttempt;
import io.delayqueue.internal.consumer.execution.HandlerWatchdog;
import io.delayqueue.internal.consumer.execution.PoisonMessageDetector;
import io.delayqueue.internal.consumer.execution.WorkerPool;
import io.delayqueue.internal.store.ConsumerReport;
import io.delayqueue.internal.store.Settlement.Disposition;
import io.delayqueue.internal.store.StuckHandlerReport;
import io.delayqueue.internal.support.JobStatusRegistry;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Tracks a consumer's health for {@link ConsumerStatus}, and sends its {@link ConsumerReport}s to the store. Accessed
 * only by the event loop, except where noted.
 */
final class ConsumerStatusReporter {

    private static final long STALL_TIMEOUT_NANOS = TimeUnit.SECONDS.toNanos(10);

    /** Twice the longest delay after which an occurrence with an unreadable rule is claimed again. */
    private static final long UNREADABLE_RULE_REPORT_NANOS = TimeUnit.SECONDS.toNanos(60);

    private final ConsumerContext context;
    private final PartitionBalancer partitionBalancer;
    private final WorkerPool workerPool;
    private final HandlerWatchdog watchdog;
    private final ConsumerStatsCollector statsCollector;
    private volatile long lastProgressAtNanos;
    private volatile @Nullable UnreadableRule lastUnreadableRule;

    private record UnreadableRule(String error, long foundAtNanos) {}

    ConsumerStatusReporter(
            ConsumerContext context,
            PartitionBalancer partitionBalancer,
            WorkerPool workerPool,
            HandlerWatchdog watchdog,
            JobStatusRegistry jobStatuses,
            long nowNanos) {
        this.context = context;
        this.partitionBalancer = partitionBalancer;
        this.workerPool = workerPool;
        this.watchdog = watchdog;
        this.statsCollector = new ConsumerStatsCollector(
                context.consumerName(),
                watchdog::findStuckHandlers,
                () -> jobStatuses.findProblem(context.registration().getQueueCode()),
                nowNanos);
        this.lastProgressAtNanos = nowNanos;
    }

    /** Records a step of the consumer, and sends a report if one is due. */
    void onStep(boolean backpressured, boolean poisonCandidatesWaiting, int workerLoad, long nowNanos) {
        if (!isStalled(backpressured, poisonCandidatesWaiting)) {
            lastProgressAtNanos = nowNanos;
        }
        List<PartitionConsumer> partitionConsumers = partitionBalancer.getConsumers();
        ConsumerReport report = partitionConsumers.isEmpty()
                ? null
                : statsCollector.pollReport(
                        workerLoad >= context.registration().settings().concurrency(), nowNanos);
        if (report != null) {
            partitionConsumers.forEach(partition -> partition.sendReport(report));
        }
    }

    void onSettled(DeliveryAttempt attempt, long nowNanos) {
        String unreadableRuleError = attempt.getSettlement().getUnreadableRuleError();
        if (unreadableRuleError != null) {
            lastUnreadableRule = new UnreadableRule(unreadableRuleError, nowNanos);
        }
        // A requeue is no progress, except for a poison candidate, which is requeued while it waits for a permit.
        if (attempt.getSettlement().disposition() != Disposition.REQUEUE
                || PoisonMessageDetector.isPoisonCandidate(attempt)) {
            lastProgressAtNanos = nowNanos;
        }
        statsCollector.onSettled(attempt.getSettlement(), nowNanos);
    }

    /**
     * Returns the consumer's health. It is stalled if for 10 seconds it ran no step, or had due messages and idle
     * workers but settled nothing. Thread-safe.
     */
    ConsumerStatus getStatus() {
        StuckHandlerReport stuckHandlers = watchdog.findStuckHandlers();
        UnreadableRule unreadableRule = lastUnreadableRule;
        long nowNanos = context.ticker().nanoTime();
        return new ConsumerStatus(
                context.registration().getQueueCode(),
                true,
                nowNanos - lastProgressAtNanos > STALL_TIMEOUT_NANOS,
                partitionBalancer.getOutageMessage(),
                stuckHandlers.count(),
                stuckHandlers.longestRunning(),
                unreadableRule != null && nowNanos - unreadableRule.foundAtNanos() < UNREADABLE_RULE_REPORT_NANOS
                        ? unreadableRule.error()
                        : null);
    }

    /** Returns whether a worker is idle although there may be work. */
    private boolean isStalled(boolean backpressured, boolean poisonCandidatesWaiting) {
        int busyWorkerCount = workerPool.getBusyWorkerCount();
        boolean claimedButNotStarted = busyWorkerCount == 0
                && !poisonCandidatesWaiting
                && partitionBalancer.anyMatch(PartitionConsumer::hasUnsettledClaims);
        return busyWorkerCount < context.registration().settings().concurrency()
                && (claimedButNotStarted
                        || backpressured
                        || partitionBalancer.anyMatch(PartitionConsumer::hasMoreDueMessages));
    }
}
