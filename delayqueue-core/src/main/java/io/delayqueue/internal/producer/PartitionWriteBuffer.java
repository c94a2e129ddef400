package io.delayqueue.internal.producer;

import io.delayqueue.internal.store.IdempotencyToken;
import io.delayqueue.internal.store.MessageSize;
import io.delayqueue.internal.store.Partition;
import io.delayqueue.internal.store.StoreException;
import io.delayqueue.internal.store.StoreException.Kind;
import io.delayqueue.internal.support.retry.Retrier;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * One partition's sliding window of writes. It numbers them, and the store applies them only in that order: see {@link
 * IdempotencyToken}. A write is sent immediately while fewer batches are in flight than {@link InFlightLimiter} allows;
 * otherwise it waits for the next batch. Results are processed in order, and from the first write without an outcome,
 * all are sent again (go-back-N).
 *
 * <p>Writes that no thread awaits, such as a transaction's release, linger for the next awaited write, so that both
 * share a request. They do so only while that is likely to pay: from when an awaited write has followed one within its
 * round trip, until one has lingered for {@link #LINGER_NANOS}.
 *
 * <p>It does no I/O, and adds the actions that complete futures to a list, {@code completions}. {@link WriteDispatcher}
 * runs both outside its lock, which guards all state here.
 */
final class PartitionWriteBuffer {

    /** Equals the resolution of due times, so that lingering hardly delays a delivery. */
    static final long LINGER_NANOS = TimeUnit.MILLISECONDS.toNanos(1);

    private static final int MAX_PENDING_WRITES = 20_000;
    private static final long MAX_PENDING_BYTES = 32 << 20;

    /** Waiting cannot enlarge a full batch, so this many may be in flight whatever the limiter says. */
    private static final int MIN_FULL_BATCHES_IN_FLIGHT = 4;

    /** Extra time after the deadline, in which a request in flight can report a more specific error. */
    private static final long GRACE_PERIOD_NANOS = TimeUnit.MILLISECONDS.toNanos(750);

    private final String clientId = IdempotencyToken.forNewClient().clientId();
    private final Deque<PendingWrite> pendingWrites = new ArrayDeque<>(1);
    private final Deque<WriteBatch> inFlightBatches = new ArrayDeque<>(1);
    private final InFlightLimiter inFlightLimiter = new InFlightLimiter();
    private final long maxPendingBytes;

    /** Null before the queue is opened, and after the partition has reported a change of the partition count. */
    private @Nullable Partition partition;

    private long lastSequence;
    private long lastAwaitedSequence;
    private long pendingBytes;
    private boolean lingerEnabled;

    /** Set from a resend until a batch is processed whole. Batches behind an incomplete one would only be rejected. */
    private boolean resending;

    /** The last transient failure since the last reply; non-null during an outage. */
    private @Nullable StoreException lastFailure;

    private int consecutiveFailureCount;
    private long backoffEndNanos;

    /** Creates one of a queue's {@code partitionCount} buffers, which share {@link MessageSize#HEAP_BUDGET_BYTES}. */
    PartitionWriteBuffer(@Nullable Partition partition, int partitionCount) {
        this.partition = partition;
        maxPendingBytes = Math.min(MAX_PENDING_BYTES, MessageSize.HEAP_BUDGET_BYTES / partitionCount);
    }

    void add(PendingWrite write) {
        if (write.awaited) {
            lingerEnabled |= lastAwaitedSequence < lastSequence && !isIdle();
            lastAwaitedSequence = lastSequence + 1;
        }
        write.sequence = ++lastSequence;
        pendingWrites.add(write);
        pendingBytes += write.sizeBytes;
    }

    boolean isFull() {
        return pendingWrites.size() >= MAX_PENDING_WRITES || pendingBytes >= maxPendingBytes;
    }

    boolean isIdle() {
        return pendingWrites.isEmpty() && inFlightBatches.isEmpty();
    }

    boolean isOpen() {
        return partition != null;
    }

    boolean hasInFlightBatches() {
        return !inFlightBatches.isEmpty();
    }

    /** Returns whether the partition may have executed a write of this buffer, which only it can then confirm. */
    boolean hasUnconfirmedWrites() {
        return hasInFlightBatches()
                || (isOpen()
                        && !pendingWrites.isEmpty()
                        && pendingWrites.element().mayHaveExecuted());
    }

    boolean isLingering() {
        return lingerEnabled
                && !pendingWrites.isEmpty()
                && pendingWrites.element().sequence > lastAwaitedSequence
                && !hasFullBatch();
    }

    /** Ends the linger period of the writes added so far. Later writes still linger. */
    void markWritesAwaited() {
        lastAwaitedSequence = lastSequence;
    }

    void disableLingerIfOverdue(long nowNanos) {
        if (isLingering() && nowNanos - pendingWrites.element().createdAtNanos >= LINGER_NANOS) {
            lingerEnabled = false;
        }
    }

    private boolean hasFullBatch() {
        return pendingWrites.size() >= Partition.MAX_BATCH_SIZE || pendingBytes >= Partition.MAX_BATCH_BYTES;
    }

    /** Returns whether to send the last write now. An unawaited one can share the batch that follows the next reply. */
    boolean shouldSendLastWrite() {
        return (lastAwaitedSequence == lastSequence || hasFullBatch())
                ? canStartBatch()
                : !hasInFlightBatches() && !isLingering();
    }

    private boolean canStartBatch() {
        WriteBatch lastBatch = inFlightBatches.peekLast();
        if (lastBatch == null) {
            return true;
        }
        int maxInFlight = inFlightLimiter.getMaxInFlight();
        if (hasFullBatch()) {
            maxInFlight = Math.max(maxInFlight, MIN_FULL_BATCHES_IN_FLIGHT);
        } else if (!lastBatch.isAwaited()) {
            // A transaction's hold does not wait for the previous transaction's release.
            maxInFlight++;
        }
        return !resending && lastBatch.submitted && inFlightBatches.size() < maxInFlight;
    }

    /** Removes the next batch and marks it as in flight, or returns null if none can be sent now. */
    @Nullable
    WriteBatch pollBatch(long nowNanos) {
        if (partition == null
                || pendingWrites.isEmpty()
                || isLingering()
                || !canStartBatch()
                || (consecutiveFailureCount > 0 && nowNanos - backoffEndNanos < 0)) {
            return null;
        }
        long firstSequence = pendingWrites.element().sequence;
        int pendingCount = pendingWrites.size();
        // An expired write leaves a gap in the numbers, at which a batch must end.
        List<PendingWrite> writes = Partition.BATCH_SPLITTER.pollBatchWhile(
                pendingWrites,
                write -> write.sizeBytes,
                write -> write.sequence - firstSequence == pendingCount - pendingWrites.size());
        for (PendingWrite write : writes) {
            pendingBytes -= write.sizeBytes;
            write.unrejectedRequestCount++;
        }
        long oldestUnacknowledged =
                hasInFlightBatches() ? inFlightBatches.element().token.sequence() : firstSequence;
        WriteBatch batch = new WriteBatch(
                this, partition, writes, new IdempotencyToken(clientId, firstSequence, oldestUnacknowledged), nowNanos);
        inFlightBatches.add(batch);
        return batch;
    }

    /** Processes the oldest batches that have a result. Returns the backoff before a retry in nanoseconds, or 0. */
    long processResults(long nowNanos, List<Runnable> completions) {
        while (hasInFlightBatches() && inFlightBatches.element().hasResult) {
            WriteBatch batch = inFlightBatches.element();
            if (batch.failure != null) {
                return handleFailure(batch, batch.failure, nowNanos, completions);
            }
            lastFailure = null;
            consecutiveFailureCount = 0;
            // Without a round trip there is no request to save, and the store's users expect each write at once.
            lingerEnabled &= !batch.completedSynchronously;
            inFlightLimiter.recordRoundTrip(batch.sentAtNanos, nowNanos);
            completions.add(batch::completeWrites);
            if (batch.outcomes.size() < batch.writes.size()) {
                requeueFrom(batch.token.sequence() + batch.outcomes.size());
            } else {
                inFlightBatches.remove();
                resending = false;
            }
        }
        return 0;
    }

    private long handleFailure(WriteBatch batch, StoreException failure, long nowNanos, List<Runnable> completions) {
        requeueFrom(batch.token.sequence());
        if (failure.getKind() == Kind.REPARTITIONED) {
            partition = null;
            return 0;
        }
        boolean isTransient = failure.getKind() == Kind.TRANSIENT;
        long backoffNanos = isTransient ? Retrier.computeBackoffNanos(++consecutiveFailureCount) : 0;
        backoffEndNanos = nowNanos + backoffNanos;
        lastFailure = isTransient ? failure : lastFailure;
        // No retry starts if, judged by this attempt's duration, it would end after the deadline: a timeout would turn
        // a definite failure into an unknown outcome.
        long retryEndNanos = backoffEndNanos + (nowNanos - batch.sentAtNanos);
        long endSequence = batch.token.sequence() + batch.writes.size();
        failPendingWhile(
                write -> write.sequence < endSequence && (!isTransient || retryEndNanos - write.getDeadlineNanos() > 0),
                failure,
                completions);
        return backoffNanos;
    }

    /** Forgets all batches in flight, and makes their incomplete writes from {@code firstSequence} on pending again. */
    private void requeueFrom(long firstSequence) {
        resending = true;
        while (hasInFlightBatches()) {
            List<PendingWrite> writes = inFlightBatches.removeLast().writes;
            for (int i = writes.size() - 1; i >= 0 && writes.get(i).sequence >= firstSequence; i--) {
                if (!writes.get(i).isDone()) {
                    pendingWrites.addFirst(writes.get(i));
                    pendingBytes += writes.get(i).sizeBytes;
                }
            }
        }
    }

    /** Removes and returns pending writes from the head while they match {@code condition}. */
    List<PendingWrite> removePendingWhile(Predicate<PendingWrite> condition) {
        List<PendingWrite> removedWrites = new ArrayList<>();
        while (!pendingWrites.isEmpty() && condition.test(pendingWrites.element())) {
            removedWrites.add(pendingWrites.element());
            pendingBytes -= pendingWrites.remove().sizeBytes;
        }
        return removedWrites;
    }

    void failPendingWhile(Predicate<PendingWrite> condition, StoreException failure, List<Runnable> completions) {
        removePendingWhile(condition).forEach(write -> completions.add(write.createFailureAction(failure)));
    }

    /** Fails each write that is past its deadline, and abandons the oldest batch if all of its writes are. */
    void expireWrites(long nowNanos, List<Runnable> completions) {
        StoreException failure =
                createFailure("Redis did not reply within " + Retrier.RETRY_TIMEOUT.toSeconds() + " s.");
        Predicate<PendingWrite> isOverdue = write -> nowNanos - write.getDeadlineNanos() > GRACE_PERIOD_NANOS;
        inFlightBatches.stream()
                .flatMap(batch -> batch.writes.stream())
                .filter(isOverdue)
                .forEach(write -> completions.add(write.createFailureAction(failure)));
        WriteBatch oldestBatch = inFlightBatches.peek();
        if (oldestBatch != null && oldestBatch.writes.stream().allMatch(isOverdue)) {
            requeueFrom(oldestBatch.token.sequence() + oldestBatch.writes.size());
        }
        failPendingWhile(write -> nowNanos - write.getDeadlineNanos() > 0, failure, completions);
    }

    void recordOutage(StoreException failure) {
        lastFailure = failure;
    }

    boolean isInOutage() {
        return lastFailure != null;
    }

    StoreException createBufferFullFailure() {
        return createFailure("The write buffer is full: %d writes (max %d) and %d bytes (max %d) are waiting for Redis."
                .formatted(pendingWrites.size(), MAX_PENDING_WRITES, pendingBytes, maxPendingBytes));
    }

    /** Creates a transient failure from {@code message} and, during an outage, the last failure. */
    private StoreException createFailure(String message) {
        return lastFailure == null
                ? new StoreException(Kind.TRANSIENT, false, message, null)
                : new StoreException(
                        Kind.TRANSIENT, false, message + " " + lastFailure.getMessage(), lastFailure.getCause());
    }
}
