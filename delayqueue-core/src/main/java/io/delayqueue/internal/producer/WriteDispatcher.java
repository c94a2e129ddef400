package io.delayqueue.internal.producer;

import io.delayqueue.internal.store.Partition;
import io.delayqueue.internal.store.StoreException;
import io.delayqueue.internal.support.DelayScheduler;
import io.delayqueue.internal.support.EventLoopGuard;
import io.delayqueue.internal.support.PendingCommits;
import io.delayqueue.internal.support.retry.Retrier;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Supplier;
import lombok.RequiredArgsConstructor;
import org.jspecify.annotations.Nullable;

/**
 * Does the I/O, waiting and timing for one queue's {@link QueueWriteBuffer}. It has no thread of its own:
 * batches are formed by a task on the event loop that delivered the last reply. That thread must write the request in
 * any case, and the writes that arrive until it runs share a batch at no cost in latency.
 *
 * <p>{@code lock} guards all mutable state. No request is sent and no future is completed while it is held.
 */
@RequiredArgsConstructor
final class WriteDispatcher {

    private static final long CHECK_INTERVAL_NANOS = TimeUnit.MILLISECONDS.toNanos(250);
    // The free stack that a caller needs to buffer a write and wake the event loop, and to call Redisson itself.
    private static final int STACK_KB_TO_ADD = 2;
    private static final int STACK_KB_TO_SEND = 24;

    private final Supplier<CompletableFuture<List<Partition>>> queueOpener;
    private final DelayScheduler scheduler;
    private final ReentrantLock lock = new ReentrantLock();
    private final Condition stateChanged = lock.newCondition();
    private final QueueWriteBuffer queueBuffer = new QueueWriteBuffer();
    private final EventLoopTask sendTask = new EventLoopTask(this::runPendingActions);
    private final Runnable flushAction = this::flushWrites;
    private @Nullable OpenRequest pendingOpenRequest;
    private boolean checkScheduled;
    private long lastCheckNanos;
    private long lingerCheckScheduledAtNanos;
    private boolean closed;

    private record OpenRequest(long startedAtNanos) {
        long getDeadlineNanos() {
            return startedAtNanos + Retrier.RETRY_TIMEOUT.toNanos();
        }
    }

    /**
     * Buffers {@code writes} and sends them if possible. Returns false, and accepts none, if the dispatcher is closed.
     *
     * @param applyBackpressure whether to wait for buffer capacity first; unnecessary for callers that wait for their
     *     results
     */
    boolean submit(List<PendingWrite> writes, boolean applyBackpressure) {
        Runnable action = null;
        lock.lock();
        try {
            StoreException bufferFullError = applyBackpressure ? awaitCapacity(writes.get(0)) : null;
            if (closed) {
                return false;
            }
            if (bufferFullError != null) {
                action = () -> writes.forEach(write -> write.completeExceptionally(bufferFullError));
            } else {
                StackDepthGuard.requireFreeStack(sendTask.isBound() ? STACK_KB_TO_ADD : STACK_KB_TO_SEND);
                scheduleTimeoutCheck(writes.get(0).createdAtNanos);
                for (PendingWrite write : writes) {
                    PartitionWriteBuffer buffer = queueBuffer.getBuffer(write);
                    buffer.add(write);
                    scheduleLingerCheck(buffer);
                    if (action == null && buffer.shouldSendLastWrite()) {
                        action = sendTask::requestRun;
                    }
                }
            }
        } finally {
            lock.unlock();
        }
        if (action != null) {
            action.run();
        }
        return true;
    }

    /** Waits until no write is pending or in flight, or until {@code deadlineNanos}. */
    void awaitIdle(long deadlineNanos) throws InterruptedException {
        lock.lock();
        try {
            long remainingNanos = deadlineNanos - scheduler.nanoTime();
            while (!queueBuffer.isIdle() && remainingNanos > 0) {
                remainingNanos = stateChanged.awaitNanos(remainingNanos);
            }
        } finally {
            lock.unlock();
        }
    }

    /**
     * Closes the dispatcher if it has no writes, and either has been idle for {@code idleNanos} or has no open queue.
     * Returns whether it is closed.
     */
    boolean closeIfIdleFor(long idleNanos) {
        return callWithLock(() -> {
            closed |= queueBuffer.isIdle()
                    && (!queueBuffer.isOpen() || scheduler.nanoTime() - lastCheckNanos >= idleNanos);
            return closed;
        });
    }

    /** Returns the partition count, or 0 while the queue is not open. */
    int getPartitionCount() {
        return callWithLock(
                () -> queueBuffer.isOpen() ? queueBuffer.getBuffers().size() : 0);
    }

    private @Nullable StoreException awaitCapacity(PendingWrite write) {
        try {
            long remainingNanos = write.getDeadlineNanos() - write.createdAtNanos;
            while (queueBuffer.getBuffer(write).isFull()
                    && !queueBuffer.getBuffer(write).isInOutage()
                    && EventLoopGuard.isBlockingAllowed()
                    && remainingNanos > 0) {
                remainingNanos = stateChanged.awaitNanos(remainingNanos);
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        PartitionWriteBuffer buffer = queueBuffer.getBuffer(write);
        return buffer.isFull() ? buffer.createBufferFullFailure() : null;
    }

    /** Returns the next send or open action, to be run after the lock is released, or null if there is none. */
    private @Nullable Runnable pollNextAction() {
        WriteBatch batch = queueBuffer.pollBatch(scheduler.nanoTime());
        if (batch != null) {
            stateChanged.signalAll();
            return () -> sendBatch(batch);
        }
        queueBuffer.getBuffers().forEach(this::scheduleLingerCheck);
        if (pendingOpenRequest != null || !queueBuffer.shouldOpen()) {
            return null;
        }
        OpenRequest openRequest = new OpenRequest(scheduler.nanoTime());
        pendingOpenRequest = openRequest;
        return () -> openQueue(openRequest);
    }

    // Iterates instead of recursing, since a store that completes synchronously would deepen the stack with each batch.
    private void runPendingActions() {
        Runnable action;
        while ((action = callWithLock(this::pollNextAction)) != null) {
            action.run();
        }
    }

    private void sendBatch(WriteBatch batch) {
        onCompletion(
                batch.send(),
                (outcomes, error) -> updateState(completions -> {
                    batch.recordResult(
                            error == null ? outcomes : List.of(), error == null ? null : StoreException.of(error));
                    long backoffNanos = batch.buffer.processResults(scheduler.nanoTime(), completions);
                    if (backoffNanos > 0) {
                        completions.add(() -> scheduler.schedule(backoffNanos, this::runPendingActions));
                    }
                }));
    }

    private void openQueue(OpenRequest openRequest) {
        CompletableFuture<List<Partition>> request = Retrier.retryUntil(
                scheduler,
                openRequest.getDeadlineNanos(),
                queueOpener,
                failure -> updateState(
                        completions -> queueBuffer.getBuffers().forEach(buffer -> buffer.recordOutage(failure))));
        onCompletion(
                request,
                (partitions, error) -> updateState(completions -> {
                    if (openRequest.equals(pendingOpenRequest)) {
                        pendingOpenRequest = null;
                        if (error == null) {
                            queueBuffer.redistributeWrites(partitions, completions);
                        } else {
                            queueBuffer.failPendingWrites(
                                    openRequest.startedAtNanos(), StoreException.of(error), completions);
                        }
                    }
                }));
    }

    private <T> void onCompletion(CompletableFuture<T> request, BiConsumer<T, @Nullable Throwable> handler) {
        boolean completedSynchronously = request.isDone();
        request.whenComplete((reply, error) -> {
            if (!completedSynchronously) {
                sendTask.bindToCurrentEventLoop();
            }
            handler.accept(reply, error);
            if (!completedSynchronously) {
                sendTask.requestRun();
            }
        });
    }

    /** Schedules a check if {@code buffer} lingers, unless one is pending. So a write lingers for two periods at most. */
    private void scheduleLingerCheck(PartitionWriteBuffer buffer) {
        if (buffer.isLingering()) {
            PendingCommits.addFlushAction(flushAction);
            long nowNanos = scheduler.nanoTime();
            if (Math.abs(nowNanos - lingerCheckScheduledAtNanos) >= PartitionWriteBuffer.LINGER_NANOS) {
                lingerCheckScheduledAtNanos = nowNanos;
                scheduler.schedule(PartitionWriteBuffer.LINGER_NANOS, this::sendOverdueWrites);
            }
        }
    }

    private void flushWrites() {
        updateState(completions -> queueBuffer.getBuffers().forEach(PartitionWriteBuffer::markWritesAwaited));
        sendTask.requestRun();
    }

    /** Sends from the current thread, so that it also replaces a run of {@code sendTask} that is delayed or lost. */
    private void sendOverdueWrites() {
        long nowNanos = scheduler.nanoTime();
        updateState(completions -> queueBuffer.getBuffers().forEach(buffer -> buffer.disableLingerIfOverdue(nowNanos)));
        sendTask.run();
    }

    /** Schedules {@link #checkTimeouts} unless it is scheduled. A check pending for 8 intervals is presumed lost. */
    private void scheduleTimeoutCheck(long nowNanos) {
        if (!checkScheduled || nowNanos - lastCheckNanos > 8 * CHECK_INTERVAL_NANOS) {
            scheduler.schedule(CHECK_INTERVAL_NANOS, this::checkTimeouts);
            checkScheduled = true;
            lastCheckNanos = nowNanos;
        }
    }

    /**
     * Expires overdue writes and open requests, so that neither an unresponsive Redis nor an error on another thread
     * blocks the queue.
     */
    private void checkTimeouts() {
        updateState(completions -> {
            long nowNanos = scheduler.nanoTime();
            checkScheduled = false;
            if (queueBuffer.isIdle()) {
                PendingCommits.removeFlushAction(flushAction);
            } else {
                scheduleTimeoutCheck(nowNanos);
            }
            if (pendingOpenRequest != null && nowNanos - pendingOpenRequest.getDeadlineNanos() > 0) {
                pendingOpenRequest = null;
            }
            queueBuffer.getBuffers().forEach(buffer -> buffer.expireWrites(nowNanos, completions));
        });
        sendOverdueWrites();
    }

    /** Runs {@code update} under the lock, and then, outside it, the actions that it has added to its argument. */
    private void updateState(Consumer<List<Runnable>> update) {
        List<Runnable> completions = new ArrayList<>(1);
        lock.lock();
        try {
            update.accept(completions);
            stateChanged.signalAll();
        } finally {
            lock.unlock();
        }
        completions.forEach(Runnable::run);
    }

    private <T extends @Nullable Object> T callWithLock(Supplier<T> action) {
        lock.lock();
        try {
            return action.get();
        } finally {
            lock.unlock();
        }
    }
}
