package io.delayqueue.test;

import io.delayqueue.internal.support.PendingCommits;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import lombok.RequiredArgsConstructor;
import org.jspecify.annotations.Nullable;

/**
 * Runs the tasks of one {@link DelayQueueTester#advance} call one at a time, on threads that have no thread-local state
 * of the test's thread. Each method returns when its task has ended.
 */
@RequiredArgsConstructor
final class IsolatingExecutor implements Executor {

    /** Starting a thread costs more than a typical attempt, so further tasks share the delivery loop's thread. */
    private static final int MAX_THREAD_COUNT = 1_000;

    private static final long INTERRUPT_GRACE_PERIOD_MILLIS = 1_000;

    private final ThreadFactory workerThreadFactory;
    private final @Nullable ClassLoader classLoader;
    private final AtomicInteger taskCount = new AtomicInteger();
    private volatile boolean cancelled;

    /**
     * Runs {@code deliveryLoop} on a worker thread, and returns its result or rethrows its exception. If the calling
     * thread is interrupted, it interrupts the running task, and throws even if that task does not end.
     */
    int runLoop(Supplier<Integer> deliveryLoop) {
        PendingCommits.awaitAll();
        CompletableFuture<Integer> result = new CompletableFuture<>();
        // A thread inherits from its creator, so this thread, which inherits nothing, calls workerThreadFactory.
        Runnable launcher = () -> {
            try {
                runOnNewThread(() -> result.complete(deliveryLoop.get()));
            } catch (RuntimeException | Error e) {
                result.completeExceptionally(e);
            }
        };
        Thread thread = new Thread(null, launcher, "delayqueue-test-launcher", 0, false);
        thread.setContextClassLoader(classLoader);
        thread.setDaemon(true);
        thread.start();
        try {
            thread.join();
        } catch (InterruptedException e) {
            cancel(thread);
            throw new IllegalStateException("The thread was interrupted while it advanced the clock", e);
        }
        return getResult(result);
    }

    /** Runs a handler invocation or an event's listeners. Only the threads of {@link #runLoop} may call this. */
    @Override
    public void execute(Runnable task) {
        if (taskCount.incrementAndGet() <= MAX_THREAD_COUNT) {
            runOnNewThread(task);
        } else {
            task.run();
        }
    }

    /** Ends the delivery loop of an interrupted {@link #runLoop}, which could otherwise run during the next test. */
    void throwIfCancelled() {
        if (cancelled) {
            throw new IllegalStateException("The thread that advanced the clock was interrupted");
        }
    }

    private void cancel(Thread thread) {
        cancelled = true;
        thread.interrupt();
        try {
            thread.join(INTERRUPT_GRACE_PERIOD_MILLIS);
        } catch (InterruptedException repeatedInterrupt) {
            // It only shortens the grace period.
        }
        Thread.currentThread().interrupt();
    }

    /** Forwards an interrupt of the calling thread to the new one, and keeps waiting for it. */
    private void runOnNewThread(Runnable task) {
        CompletableFuture<Boolean> result = new CompletableFuture<>();
        Thread thread = workerThreadFactory.newThread(() -> {
            try {
                task.run();
                PendingCommits.awaitAll();
                result.complete(true);
            } catch (Throwable e) {
                // Kotlin code throws undeclared checked exceptions, and an incomplete result would block forever.
                result.completeExceptionally(e);
            }
        });
        thread.setName("delayqueue-test-worker");
        thread.start();
        while (thread.isAlive()) {
            try {
                thread.join();
            } catch (InterruptedException e) {
                thread.interrupt();
            }
        }
        getResult(result);
    }

    private static <T> T getResult(CompletableFuture<T> result) {
        try {
            return result.join();
        } catch (CompletionException e) {
            if (e.getCause() instanceof Error error) {
                throw error;
            }
            throw e.getCause() instanceof RuntimeException cause ? cause : e;
        }
    }
}
