package io.delayqueue.internal.admin;

import io.delayqueue.DeadSelection;
import io.delayqueue.DelayQueueAdmin;
import io.delayqueue.SweepProgress;
import io.delayqueue.internal.store.AdminPartition;
import io.delayqueue.internal.support.Validation;
import io.delayqueue.internal.support.retry.Futures;
import io.delayqueue.internal.support.retry.Retrier;
import java.time.Duration;
import java.util.List;
import lombok.RequiredArgsConstructor;
import org.jspecify.annotations.Nullable;

/** Validates and runs the steps of the admin operations that change many messages. */
@RequiredArgsConstructor
public final class BulkOperations {

    private static final Duration MAX_REPLAY_SPREAD = Duration.ofDays(366);

    private final PartitionResolver resolver;
    private final IdempotencyTokenPool tokenPool;

    /** See {@link DelayQueueAdmin#cancelGroupStep}. */
    public SweepProgress cancelGroupStep(String queueCode, String group, @Nullable String cursor) {
        Validation.checkGroup(group);
        return BulkOperationCursor.ofCursor(cursor)
                .runStep(
                        tokenPool,
                        () -> resolver.getPartitions(queueCode),
                        (partition, token, bulkCursor) -> Retrier.retryAndWait(
                                () -> partition.cancelGroup(token, group, bulkCursor.pageCursor())));
    }

    /** See {@link DelayQueueAdmin#replayStep}. */
    public SweepProgress replayStep(DeadSelection selection, Duration spread, @Nullable String cursor) {
        if (Validation.requireNonNull(spread, "spread").isNegative() || spread.compareTo(MAX_REPLAY_SPREAD) > 0) {
            throw new IllegalArgumentException("The spread must be 0 to 366 days, but is " + spread);
        }
        long intervalMicros = spread.toNanos() / 1000 / Math.max(1, selection.count());
        return runBulkStep(
                selection,
                cursor,
                (partition, token, bulkCursor) -> Retrier.retryAndWait(() -> partition.replayDeadLetters(
                        token, selection.filter(), bulkCursor.pageCursor(), bulkCursor.dueMicros(), intervalMicros)));
    }

    /** See {@link DelayQueueAdmin#purgeStep}. */
    public SweepProgress purgeStep(DeadSelection selection, @Nullable String cursor) {
        return runBulkStep(
                selection,
                cursor,
                (partition, token, bulkCursor) -> Retrier.retryAndWait(
                        () -> partition.purgeDeadLetters(token, selection.filter(), bulkCursor.pageCursor())));
    }

    /** See {@link DelayQueueAdmin#moveStep}. */
    public SweepProgress moveStep(String fromQueue, String toQueue, @Nullable String cursor) {
        if (Validation.checkQueueCode(fromQueue).equals(toQueue)) {
            throw new IllegalArgumentException(
                    "A move requires two queues, but fromQueue and toQueue are both '" + fromQueue + "'");
        }
        List<AdminPartition> sourcePartitions = resolver.getPartitions(fromQueue);
        if (Futures.awaitResult(TimedReads.readAll(sourcePartitions, AdminPartition::getActivity)).stream()
                .anyMatch(activity -> !activity.consumers().isEmpty())) {
            throw new IllegalArgumentException("Queue '" + fromQueue
                    + "' has a consumer, so a message could run in both queues. Stop that consumer first");
        }
        return BulkOperationCursor.ofCursor(cursor)
                .runStep(
                        tokenPool,
                        () -> sourcePartitions,
                        new MoveMessagesOperation(resolver.getPartitions(toQueue), tokenPool));
    }

    private SweepProgress runBulkStep(
            DeadSelection selection, @Nullable String cursor, BulkOperationCursor.StepAction action) {
        return BulkOperationCursor.ofCursor(cursor)
                .runStep(tokenPool, () -> resolver.getPartitions(selection.queueCode(), selection.filter()), action);
    }
}
