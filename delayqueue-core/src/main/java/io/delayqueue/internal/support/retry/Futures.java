package io.delayqueue.internal.support.retry;

import io.delayqueue.internal.store.StoreException;
import io.delayqueue.internal.support.EventLoopGuard;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.function.Supplier;

/** Starts and awaits asynchronous store requests, and translates their failures. */
public final class Futures {

    private Futures() {}

    /** Starts {@code request}, and returns a failed future if it throws synchronously. */
    public static <T> CompletableFuture<T> callCatchingExceptions(Supplier<CompletableFuture<T>> request) {
        try {
            return request.get();
        } catch (VirtualMachineError e) {
            // OutOfMemoryError and StackOverflowError are often temporary, and the request may carry other callers'
            // writes, so the failure is retryable.
            return CompletableFuture.failedFuture(
                    new StoreException(StoreException.Kind.TRANSIENT, true, e.toString(), e));
        } catch (RuntimeException | Error e) {
            return CompletableFuture.failedFuture(e);
        }
    }

    /**
     * Waits for the result of {@code future}, on behalf of an application's call.
     *
     * @throws io.delayqueue.DelayQueueException if the future fails or the thread is interrupted
     * @throws IllegalStateException on an event loop thread; a caller that writes must check that before it sends
     */
    public static <T> T awaitResult(CompletableFuture<T> future) {
        EventLoopGuard.requireBlockingAllowed();
        try {
            return future.get();
        } catch (ExecutionException e) {
            throw StoreException.of(e).toDelayQueueException();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new StoreException(StoreException.Kind.PERMANENT, true, "The thread was interrupted.", e)
                    .toDelayQueueException();
        }
    }

    /**
     * Waits for the result of {@code future}, even if the thread is interrupted.
     *
     * @throws StoreException if the future fails
     */
    public static <T> T joinUninterruptibly(CompletableFuture<T> future) {
        try {
            return future.join();
        } catch (CompletionException e) {
            throw StoreException.of(e);
        }
    }
}
