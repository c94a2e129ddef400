package io.delayqueue.internal.support.retry;

import io.delayqueue.internal.store.StoreException;
import io.delayqueue.internal.support.DelayScheduler;
import io.delayqueue.internal.support.EventLoopGuard;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Supplier;
import lombok.AccessLevel;
import lombok.RequiredArgsConstructor;

/**
 * Retries an asynchronous store request with exponential backoff while it fails with a {@code TRANSIENT} {@link
 * StoreException}. The request must be idempotent. Each instance serves one request, one attempt at a time.
 */
@RequiredArgsConstructor(access = AccessLevel.PRIVATE)
public final class Retrier<T> {

    /** The default time limit of a request, including all its retries. */
    public static final Duration RETRY_TIMEOUT = Duration.ofSeconds(10);

    private final DelayScheduler scheduler;
    private final Supplier<CompletableFuture<T>> request;
    private final long deadlineNanos;
    private final Consumer<StoreException> onFailure;
    private final CompletableFuture<T> result = new CompletableFuture<>();
    private int failureCount;
    /** Whether any attempt so far may have been executed by the store. */
    private boolean mayHaveExecuted;

    /**
     * Sends {@code request}, and retries it until {@code deadlineNanos} on the {@link System#nanoTime()} clock.
     *
     * @param onFailure called with each failure that is followed by a retry
     */
    public static <T> CompletableFuture<T> retryUntil(
            long deadlineNanos, Supplier<CompletableFuture<T>> request, Consumer<StoreException> onFailure) {
        return retryUntil(DelayScheduler.SYSTEM, deadlineNanos, request, onFailure);
    }

    /** Like {@link #retryUntil(long, Supplier, Consumer)}, on the clock of {@code scheduler}. */
    public static <T> CompletableFuture<T> retryUntil(
            DelayScheduler scheduler,
            long deadlineNanos,
            Supplier<CompletableFuture<T>> request,
            Consumer<StoreException> onFailure) {
        Retrier<T> retrier = new Retrier<>(scheduler, request, deadlineNanos, onFailure);
        retrier.sendRequest();
        return retrier.result;
    }

    /** Like {@link #retryUntil(long, Supplier, Consumer)}, with a deadline of {@link #RETRY_TIMEOUT} from now. */
    public static <T> CompletableFuture<T> retryWithDefaultTimeout(
            Supplier<CompletableFuture<T>> request, Consumer<StoreException> onFailure) {
        return retryUntil(System.nanoTime() + RETRY_TIMEOUT.toNanos(), request, onFailure);
    }

    /**
     * Sends {@code request}, retries it for up to {@link #RETRY_TIMEOUT}, and waits for its result.
     *
     * @throws io.delayqueue.DelayQueueException if the request fails or the thread is interrupted
     * @throws IllegalStateException on a Netty event loop thread
     */
    public static <T> T retryAndWait(Supplier<CompletableFuture<T>> request) {
        EventLoopGuard.requireBlockingAllowed();
        return Futures.awaitResult(retryWithDefaultTimeout(request, failure -> {}));
    }

    /** Returns the delay before the next retry: 10 ms after the first failure, doubling up to 500 ms. */
    public static long computeBackoffNanos(int consecutiveFailureCount) {
        return TimeUnit.MILLISECONDS.toNanos(Math.min(500, 5L << Math.min(consecutiveFailureCount, 10)));
    }

    private void sendRequest() {
        long sentAtNanos = scheduler.nanoTime();
        Futures.callCatchingExceptions(request).whenComplete((value, error) -> {
            if (error == null) {
                result.complete(value);
                return;
            }
            try {
                handleFailure(StoreException.of(error), sentAtNanos);
            } catch (RuntimeException | Error e) {
                result.completeExceptionally(e);
            }
        });
    }

    private void handleFailure(StoreException failure, long sentAtNanos) {
        mayHaveExecuted |= failure.mayHaveExecuted();
        StoreException reportedFailure = mayHaveExecuted ? failure.withUnknownOutcome() : failure;
        long nowNanos = scheduler.nanoTime();
        long backoffNanos = computeBackoffNanos(++failureCount);
        // No retry starts if, judged by the last attempt's duration, it would end after the deadline: a timeout would
        // turn a definite failure into an unknown outcome.
        if (failure.getKind() != StoreException.Kind.TRANSIENT
                || nowNanos + backoffNanos + (nowNanos - sentAtNanos) - deadlineNanos > 0) {
            result.completeExceptionally(reportedFailure);
        } else {
            onFailure.accept(reportedFailure);
            scheduler.schedule(backoffNanos, this::sendRequest);
        }
    }
}
