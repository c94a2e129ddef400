package io.delayqueue;

import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The state of all queues, over all instances.
 *
 * @param at the time of the snapshot on Redis's clock, or on this JVM's clock if there is no queue
 * @param problem the reason why {@code queues} may be incomplete, or null
 */
public record Overview(
        Instant at, List<Queue> queues, @Nullable String problem) {

    /**
     * The state of one queue. The totals are monotonic counters, so two snapshots give a rate.
     *
     * @param partitions the partition count, or 0 if the queue could not be read at all
     * @param nextDueAt the due time of the first waiting message, or null if there is none
     * @param consumers the ids of the consumers that sent a heartbeat in the last five seconds
     * @param doneTotal the number of attempts that succeeded
     * @param failedTotal the number of attempts that failed
     * @param deadTotal the number of dead letters ever created
     * @param unattended whether the queue has overdue messages and no consumer, for example because of a mistyped code
     * @param blockedGroups the number of groups that are blocked by a failed message
     * @param problem the reason why the values are incomplete, or null
     * @param trouble the queue's abnormal status, or null if it is healthy
     * @param commonError the first line of the most frequent error while a consumer's failure rate is high, or the
     *     problem of a failing job; else null
     * @param stuckHandlers the number of handlers, on all instances, that ignore their interrupt
     * @param longestStuckHandlers up to 10 of those, in descending order of running time
     */
    public record Queue(
            String code,
            int partitions,
            QueueCounts counts,
            @Nullable Instant nextDueAt,
            List<String> consumers,
            long doneTotal,
            long failedTotal,
            long deadTotal,
            boolean unattended,
            long blockedGroups,
            @Nullable String problem,
            @Nullable Trouble trouble,
            @Nullable String commonError,
            int stuckHandlers,
            List<StuckHandler> longestStuckHandlers) {}

    /** An abnormal status of a queue, in descending order of urgency. */
    public enum Trouble {
        /** Some or all partitions cannot be read, or only some of them are paused. */
        INCOMPLETE,
        /** The queue has overdue messages and no consumer. */
        NO_CONSUMER,
        /** At least one handler ignores its interrupt, so its message is not retried; see {@link StuckHandler}. */
        STUCK,
        /**
         * On at least one instance, more than a quarter of the recent attempts failed. Or the queue belongs to a
         * {@code @Recurring} job whose latest run did not succeed, or that cannot be scheduled.
         */
        FAILING,
        /** The lag exceeds five seconds, and a rate limit delays messages. */
        RATE_LIMITED,
        /** The lag exceeds five seconds, and all workers are busy. */
        WORKERS_BUSY,
        /** The lag exceeds five seconds, and groups are blocked by failed messages. */
        BLOCKED_GROUPS,
        /** The lag exceeds ten seconds, and the consumers report no cause. */
        BEHIND,
        /** The queue is paused. This status takes precedence over all others except {@link #INCOMPLETE}. */
        PAUSED
    }
}
