package io.delayqueue.internal.admin;

import io.delayqueue.DelayQueueException;
import io.delayqueue.SweepProgress;
import io.delayqueue.internal.store.AdminPartition;
import io.delayqueue.internal.store.AdminPartition.BulkStepResult;
import io.delayqueue.internal.store.IdempotencyToken;
import io.delayqueue.internal.store.PageCursor;
import io.delayqueue.internal.support.LogSanitizer;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The position and totals of a bulk operation (replay, purge, move or group cancellation), which processes a queue's
 * partitions sequentially. All state is serialized into {@link SweepProgress#next()}, so any instance can run the next
 * step.
 *
 * @param dueMicros the earliest due time of the next replayed message, in epoch microseconds
 * @param pageCursor the position within the partition at {@code partitionIndex}; null at its start
 */
public record BulkOperationCursor(
        int partitionIndex,
        long removedCount,
        long skippedCount,
        long dueMicros,
        @Nullable PageCursor pageCursor) {

    private static final long MAX_STEP_NANOS = TimeUnit.MILLISECONDS.toNanos(200);
    private static final Pattern CURSOR_PATTERN =
            Pattern.compile("(\\d{1,2})_(\\d{1,15})_(\\d{1,15})_(\\d{1,16})_(.*)");

    /** Processes one page of a partition. It blocks, and throws {@link DelayQueueException} if the store fails. */
    public interface StepAction {
        BulkStepResult apply(AdminPartition partition, IdempotencyToken token, BulkOperationCursor bulkCursor);
    }

    /** Parses a {@link SweepProgress#next()}, or returns the initial state if {@code cursor} is null. */
    public static BulkOperationCursor ofCursor(@Nullable String cursor) {
        if (cursor == null) {
            return new BulkOperationCursor(0, 0, 0, 0, null);
        }
        Matcher matcher = CURSOR_PATTERN.matcher(cursor);
        if (!matcher.matches()) {
            throw new IllegalArgumentException(
                    "The cursor must be the 'next' of an earlier step, but is " + LogSanitizer.quote(cursor));
        }
        return new BulkOperationCursor(
                Integer.parseInt(matcher.group(1)),
                Long.parseLong(matcher.group(2)),
                Long.parseLong(matcher.group(3)),
                Long.parseLong(matcher.group(4)),
                matcher.group(5).isEmpty() ? null : PageCursor.parse(matcher.group(5)));
    }

    /** Applies {@code action} repeatedly until all partitions are complete or {@code MAX_STEP_NANOS} has elapsed. */
    public SweepProgress runStep(
            IdempotencyTokenPool tokenPool, Supplier<List<AdminPartition>> partitionsSupplier, StepAction action) {
        BulkOperationCursor bulkCursor = this;
        try {
            List<AdminPartition> partitions = partitionsSupplier.get();
            long startNanos = System.nanoTime();
            while (bulkCursor.partitionIndex < partitions.size()) {
                if (System.nanoTime() - startNanos > MAX_STEP_NANOS) {
                    return new SweepProgress(bulkCursor.removedCount, bulkCursor.skippedCount, bulkCursor.serialize());
                }
                bulkCursor = bulkCursor.advance(partitions.get(bulkCursor.partitionIndex), tokenPool, action);
            }
            return new SweepProgress(bulkCursor.removedCount, bulkCursor.skippedCount, null);
        } catch (DelayQueueException e) {
            String errorMessage = "Redis failed after " + bulkCursor.removedCount
                    + " messages; repeat the call to process the remaining ones.";
            throw bulkCursor.removedCount == 0 ? e : new DelayQueueException(errorMessage, true, e);
        }
    }

    private BulkOperationCursor advance(
            AdminPartition currentPartition, IdempotencyTokenPool tokenPool, StepAction action) {
        BulkStepResult stepResult = tokenPool.callWithToken(token -> action.apply(currentPartition, token, this));
        int nextPartitionIndex = stepResult.nextCursor() == null ? partitionIndex + 1 : partitionIndex;
        return new BulkOperationCursor(
                nextPartitionIndex,
                removedCount + stepResult.processedCount(),
                skippedCount + stepResult.skippedCount(),
                stepResult.nextDueMicros(),
                stepResult.nextCursor());
    }

    private String serialize() {
        return partitionIndex + "_" + removedCount + "_" + skippedCount + "_" + dueMicros + "_"
                + (pageCursor == null ? "" : pageCursor.encode());
    }
}
