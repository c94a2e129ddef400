package io.delayqueue.internal.producer;

import io.delayqueue.internal.store.Partition;
import io.delayqueue.internal.store.StoreException;
import io.delayqueue.internal.store.WriteCommand;
import io.delayqueue.internal.support.DelayScheduler;
import io.delayqueue.internal.support.EventLoopGuard;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import lombok.RequiredArgsConstructor;
import org.jspecify.annotations.Nullable;

/**
 * Writes many commands in order, for {@code scheduleAll}, feeds and transactions. About four batches per queue are in
 * flight at a time, so that other callers' writes are not starved, and a queue gets no further batch once a failure has
 * been seen. Commands are added by one thread, before the first write.
 */
@RequiredArgsConstructor
public final class BulkWriter {

    private static final int MAX_IN_FLIGHT_BATCHES = 4;

    /** {@link #writeAndWait} submits another batch when the writes in flight are within both thresholds. */
    private static final int REFILL_THRESHOLD_WRITES = (MAX_IN_FLIGHT_BATCHES - 1) * Partition.MAX_BATCH_SIZE;

    private static final long REFILL_THRESHOLD_BYTES = (MAX_IN_FLIGHT_BATCHES - 1L) * Partition.MAX_BATCH_BYTES;

    /** Prevents recursion from chunk to chunk when the store completes its futures synchronously. */
    private static final Executor ASYNC_EXECUTOR = task -> DelayScheduler.SYSTEM.schedule(0, task);

    private final Producer producer;
    private final Map<QueueWriter, List<WriteCommand>> commandsByQueue = new LinkedHashMap<>(2);
    private int commandCount;
    private volatile boolean chunked;

    /**
     * The result of {@link #writeAndWait}.
     *
     * @param writes the submitted writes in command order, all completed; after a failure, fewer than the commands
     */
    record Result(List<PendingWrite> writes, @Nullable StoreException firstFailure) {}

    /** Adds a command for the queue of {@code writer}. */
    public void add(QueueWriter writer, WriteCommand command) {
        commandsByQueue.computeIfAbsent(writer, key -> new ArrayList<>(1)).add(command);
        commandCount++;
    }

    BulkWriter addAll(QueueWriter writer, List<WriteCommand> commands) {
        commandsByQueue.computeIfAbsent(writer, key -> new ArrayList<>()).addAll(commands);
        commandCount += commands.size();
        return this;
    }

    /** Returns whether no command has been added. */
    public boolean isEmpty() {
        return commandCount == 0;
    }

    /**
     * Writes the added commands to all their queues in parallel, one chunk of {@link #MAX_IN_FLIGHT_BATCHES} batches
     * after another. No thread blocks, so an interrupt cannot abort it. Calling it again resends all commands.
     *
     * @param awaited whether a thread will wait for the result; if not, the writes may be delayed to share a batch
     * @return a future that completes when no write is in flight, with a {@link StoreException} if any has failed
     */
    public CompletableFuture<?> writeAsync(boolean awaited) {
        List<CompletableFuture<?>> queueFutures = new ArrayList<>(commandsByQueue.size());
        commandsByQueue.forEach(
                (writer, commands) -> queueFutures.add(writeChunks(writer, new ArrayDeque<>(commands), awaited)));
        return allOf(queueFutures);
    }

    /** Returns whether {@link #writeAsync} has left commands for a later chunk, which other writes can overtake. */
    public boolean isChunked() {
        return chunked;
    }

    private CompletableFuture<?> writeChunks(
            QueueWriter writer, Queue<WriteCommand> remainingCommands, boolean awaited) {
        CompletableFuture<?> chunkFuture =
                allOf(submitBatches(writer, remainingCommands, MAX_IN_FLIGHT_BATCHES, awaited));
        if (remainingCommands.isEmpty()) {
            return chunkFuture;
        }
        chunked = true;
        return chunkFuture.thenComposeAsync(ignored -> writeChunks(writer, remainingCommands, awaited), ASYNC_EXECUTOR);
    }

    /**
     * Writes the added commands through a sliding window, one queue after another, and waits for all that it has
     * submitted. The calling thread submits every batch, which orders them with its other writes. A failure or an
     * interrupt stops further batches.
     */
    Result writeAndWait() {
        EventLoopGuard.requireBlockingAllowed();
        List<PendingWrite> writes = new ArrayList<>(commandCount);
        for (Map.Entry<QueueWriter, List<WriteCommand>> entry : commandsByQueue.entrySet()) {
            StoreException failure = writeQueueAndWait(entry.getKey(), new ArrayDeque<>(entry.getValue()), writes);
            if (failure != null) {
                return new Result(writes, failure);
            }
        }
        return new Result(writes, null);
    }

    /** Appends the submitted writes to {@code writes}, and returns the first failure. */
    private @Nullable StoreException writeQueueAndWait(
            QueueWriter writer, Queue<WriteCommand> remainingCommands, List<PendingWrite> writes) {
        int completedCount = writes.size();
        long inFlightBytes = 0;
        StoreException firstFailure = null;
        while (completedCount < writes.size() || (firstFailure == null && !remainingCommands.isEmpty())) {
            boolean windowFull =
                    writes.size() - completedCount > REFILL_THRESHOLD_WRITES || inFlightBytes > REFILL_THRESHOLD_BYTES;
            if (windowFull || firstFailure != null || remainingCommands.isEmpty()) {
                PendingWrite oldestWrite = writes.get(completedCount++);
                inFlightBytes -= oldestWrite.sizeBytes;
                StoreException failure = awaitFailure(oldestWrite);
                firstFailure = firstFailure != null ? firstFailure : failure;
            } else if (!writes.isEmpty() && Thread.currentThread().isInterrupted()) {
                // The first batch is sent even on an interrupted thread, as a single write is.
                firstFailure =
                        new StoreException(StoreException.Kind.PERMANENT, false, "The thread was interrupted.", null);
            } else {
                for (PendingWrite write : submitBatches(writer, remainingCommands, 1, true)) {
                    writes.add(write);
                    inFlightBytes += write.sizeBytes;
                }
            }
        }
        return firstFailure;
    }

    /** Removes up to {@code maxBatches} batches from the head of {@code remainingCommands}, and submits them. */
    private List<PendingWrite> submitBatches(
            QueueWriter writer, Queue<WriteCommand> remainingCommands, int maxBatches, boolean awaited) {
        List<PendingWrite> writes = new ArrayList<>();
        for (int i = 0; i < maxBatches && !remainingCommands.isEmpty(); i++) {
            for (WriteCommand command :
                    Partition.BATCH_SPLITTER.pollBatch(remainingCommands, WriteCommand::estimateSizeBytes)) {
                PendingWrite write = producer.createWrite(writer, command);
                write.awaited = awaited;
                writes.add(write);
            }
        }
        writer.submit(writes, false);
        return writes;
    }

    /** Waits uninterruptibly for {@code write}, and returns null if it succeeded. */
    private static @Nullable StoreException awaitFailure(PendingWrite write) {
        try {
            write.join();
            return null;
        } catch (CompletionException e) {
            return StoreException.of(e);
        }
    }

    private static CompletableFuture<?> allOf(List<? extends CompletableFuture<?>> futures) {
        return futures.size() == 1
                ? futures.get(0)
                : CompletableFuture.allOf(futures.toArray(CompletableFuture<?>[]::new));
    }
}
