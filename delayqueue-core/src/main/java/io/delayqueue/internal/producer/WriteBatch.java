package io.delayqueue.internal.producer;

import io.delayqueue.Outcome;
import io.delayqueue.internal.store.IdempotencyToken;
import io.delayqueue.internal.store.Partition;
import io.delayqueue.internal.store.StoreException;
import io.delayqueue.internal.store.WriteCommand;
import io.delayqueue.internal.support.retry.Futures;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import lombok.RequiredArgsConstructor;
import org.jspecify.annotations.Nullable;

/** One request to a partition, with consecutively numbered writes, and its result. A retry is a new batch. */
@RequiredArgsConstructor
final class WriteBatch {

    final PartitionWriteBuffer buffer;
    private final Partition partition;
    final List<PendingWrite> writes;
    final IdempotencyToken token;
    final long sentAtNanos;

    /** Whether the store's client has the request. The next batch waits for that, so that it cannot overtake. */
    volatile boolean submitted;

    /** Whether the store executed the request within {@link #send}, as an in-memory one does. */
    boolean completedSynchronously;

    boolean hasResult;
    List<@Nullable Outcome> outcomes = List.of();

    @Nullable
    StoreException failure;

    CompletableFuture<List<@Nullable Outcome>> send() {
        CompletableFuture<List<@Nullable Outcome>> reply = Futures.callCatchingExceptions(() -> {
            List<WriteCommand> commands = new ArrayList<>(writes.size());
            writes.forEach(write -> commands.add(write.command));
            return partition.write(token, commands);
        });
        completedSynchronously = reply.isDone();
        submitted = true;
        return reply;
    }

    /** Records the outcomes of the writes that the store has processed, or the request's failure. */
    void recordResult(List<@Nullable Outcome> outcomes, @Nullable StoreException failure) {
        this.hasResult = true;
        this.outcomes = outcomes;
        this.failure = failure;
        if (failure == null || !failure.mayHaveExecuted()) {
            writes.subList(outcomes.size(), writes.size()).forEach(write -> write.unrejectedRequestCount--);
        }
    }

    boolean isAwaited() {
        for (PendingWrite write : writes) {
            if (write.awaited) {
                return true;
            }
        }
        return false;
    }

    /** Completes the processed writes. A null outcome means that Redis is at maxmemory. */
    void completeWrites() {
        for (int i = 0; i < outcomes.size(); i++) {
            Outcome outcome = outcomes.get(i);
            if (outcome != null) {
                writes.get(i).complete(outcome);
            } else {
                String message = "Redis is full: it has reached maxmemory, and rejects new messages.";
                writes.get(i)
                        .completeExceptionally(new StoreException(StoreException.Kind.PERMANENT, false, message, null));
            }
        }
    }
}
