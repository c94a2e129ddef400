package io.delayqueue.internal.producer;

import io.delayqueue.Outcome;
import io.delayqueue.internal.store.StoreException;
import io.delayqueue.internal.store.WriteCommand;
import io.delayqueue.internal.support.retry.Retrier;
import java.util.concurrent.CompletableFuture;

/** A write command and the future of its outcome. It completes exceptionally only with a {@code StoreException}. */
final class PendingWrite extends CompletableFuture<Outcome> {

    private static final long RETRY_TIMEOUT_NANOS = Retrier.RETRY_TIMEOUT.toNanos();

    final WriteCommand command;
    final int sizeBytes;
    final long createdAtNanos;

    /** Whether a thread waits for the outcome. Must be set before submission. */
    boolean awaited = true;

    /** Its number in its {@link PartitionWriteBuffer}. Guarded by the dispatcher's lock, as is the next field. */
    long sequence;

    /** The number of requests with this write that the store is not known to have rejected. */
    int unrejectedRequestCount;

    PendingWrite(WriteCommand command) {
        this(command, System.nanoTime());
    }

    PendingWrite(WriteCommand command, long createdAtNanos) {
        this.command = command;
        this.sizeBytes = command.estimateSizeBytes();
        this.createdAtNanos = createdAtNanos;
    }

    long getDeadlineNanos() {
        return createdAtNanos + RETRY_TIMEOUT_NANOS;
    }

    boolean mayHaveExecuted() {
        return unrejectedRequestCount > 0;
    }

    /** Returns an action that fails this write with {@code failure}, and its own current {@link #mayHaveExecuted}. */
    Runnable createFailureAction(StoreException failure) {
        StoreException ownFailure = new StoreException(
                failure.getKind(), mayHaveExecuted(), String.valueOf(failure.getMessage()), failure.getCause());
        return () -> completeExceptionally(ownFailure);
    }
}
