package io.delayqueue.internal.consumer.execution;

import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import lombok.RequiredArgsConstructor;
import org.jspecify.annotations.Nullable;

/**
 * One handler invocation, shared by the worker that runs it and the event loop, which interrupts it on timeout, lease
 * loss or shutdown. An interrupt ends no attempt: the worker does that after the handler has returned, so the lease is
 * renewed for as long as the handler runs. Thread-safe.
 */
@RequiredArgsConstructor
final class InvocationMonitor {

    /** How long a handler may take to return after its first interrupt, before it counts as stuck. */
    private static final long INTERRUPT_GRACE_PERIOD_NANOS = TimeUnit.SECONDS.toNanos(1);

    private static final int MAX_STACK_FRAMES = 50;

    private final HandlerInvocation invocation;
    private final long startedAtNanos;

    // Guarded by this.
    private @Nullable Thread handlerThread;
    private @Nullable TimeoutException timeoutException;
    private @Nullable CancellationException leaseLossException;
    private boolean interruptedForShutdown;
    private long firstInterruptAtNanos;

    /**
     * The result of an invocation.
     *
     * @param error what the handler threw, or the reason why its result is discarded; null on success
     * @param aborted whether shutdown or lease loss interrupted the handler, in which case a failure uses no retry
     * @param leaseLost whether lease loss was the reason for that
     */
    record Result(@Nullable Throwable error, boolean aborted, boolean leaseLost) {}

    /** Runs the handler on the calling thread, and leaves that thread's interrupt status clear. */
    Result invoke() {
        // Clears a stale interrupt: code that kept a reference to this thread may have interrupted it while idle.
        Thread.interrupted();
        synchronized (this) {
            handlerThread = Thread.currentThread();
        }
        Throwable error = invocation.invoke();
        synchronized (this) {
            // The event loop interrupts only handlerThread, so no interrupt can reach the next invocation.
            handlerThread = null;
            Thread.interrupted();
            if (timeoutException != null) {
                return new Result(timeoutException, false, false);
            }
            // A normal return after lease loss is no success: the handler may have caught the interrupt and skipped its
            // work, and the store still accepts an acknowledgement if no consumer has recovered the lease.
            return new Result(hasLostLease() ? leaseLossException : error, isInterrupted(), hasLostLease());
        }
    }

    /** Interrupts the handler once when it exceeds its timeout, and once when one of its leases has expired. */
    synchronized void interruptIfOverdue(Duration queueTimeout, long nowNanos) {
        Thread thread = handlerThread;
        if (thread == null) {
            return;
        }
        Duration timeout = findShortestTimeout(queueTimeout);
        if (timeoutException == null && nowNanos - startedAtNanos > timeout.toNanos()) {
            timeoutException = abort(
                    thread,
                    new TimeoutException("The handler exceeded timeout=" + timeout.toMillis() + " ms"),
                    nowNanos);
        }
        if (leaseLossException == null
                && getAttempts().stream().anyMatch(attempt -> attempt.getLease().isExpired(nowNanos))) {
            leaseLossException = abort(
                    thread,
                    new CancellationException("The handler was interrupted, because its lease had expired"),
                    nowNanos);
        }
    }

    synchronized void interruptForShutdown(long nowNanos) {
        if (handlerThread != null) {
            interruptThread(handlerThread, nowNanos);
            interruptedForShutdown = true;
        }
    }

    /** Returns whether the handler was interrupted because a lease had expired. */
    synchronized boolean hasLostLease() {
        return leaseLossException != null;
    }

    /** Returns whether the handler has not yet returned. */
    synchronized boolean isRunning() {
        return handlerThread != null;
    }

    /** Returns whether the handler is still running although its interrupt is older than the grace period. */
    synchronized boolean isStuck(long nowNanos) {
        return isRunning() && isInterrupted() && nowNanos - firstInterruptAtNanos > INTERRUPT_GRACE_PERIOD_NANOS;
    }

    /** Returns the invocation's attempts; at least one. */
    List<DeliveryAttempt> getAttempts() {
        return invocation.getAttempts();
    }

    long getStartedAtNanos() {
        return startedAtNanos;
    }

    /** No message of a batch may exceed its timeout. Those with a longer one lose no retry: they run next alone. */
    private Duration findShortestTimeout(Duration queueTimeout) {
        return getAttempts().stream()
                .map(attempt -> attempt.getClaim().resolveTimeout(queueTimeout))
                .min(Duration::compareTo)
                .orElseThrow();
    }

    private <T extends Exception> T abort(Thread thread, T cause, long nowNanos) {
        // The handler thread's stack shows where it is blocked; the event loop's stack would be useless.
        StackTraceElement[] stack = thread.getStackTrace();
        cause.setStackTrace(Arrays.copyOf(stack, Math.min(stack.length, MAX_STACK_FRAMES)));
        getAttempts().forEach(attempt -> attempt.setAbortCause(cause));
        interruptThread(thread, nowNanos);
        return cause;
    }

    private void interruptThread(Thread thread, long nowNanos) {
        firstInterruptAtNanos = isInterrupted() ? firstInterruptAtNanos : nowNanos;
        invocation.markInterrupted();
        thread.interrupt();
    }

    private boolean isInterrupted() {
        return timeoutException != null || leaseLossException != null || interruptedForShutdown;
    }
}
