package io.delayqueue.internal.support;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;

/**
 * Creates threads that inherit no {@link InheritableThreadLocal} values. A pool starts its threads on whichever thread
 * submits a task, so they would otherwise keep that caller's context, such as its tenant, for all later tasks.
 */
public final class Threads {

    private Threads() {}

    /** Returns a factory of daemon threads, named {@code namePrefix} followed by a number. */
    public static ThreadFactory createDaemonFactory(String namePrefix) {
        AtomicInteger threadCount = new AtomicInteger();
        return task -> {
            Thread thread = new Thread(null, task, namePrefix + threadCount.incrementAndGet(), 0, false);
            thread.setDaemon(true);
            return thread;
        };
    }

    /**
     * Calls {@code constructor} on a temporary thread that has no thread-local values, and waits for its result. This is
     * for subclasses of {@link Thread} whose constructors always inherit.
     */
    public static <T extends Thread> T createWithoutInheritance(Supplier<T> constructor) {
        CompletableFuture<T> result = new CompletableFuture<>();
        Thread launcher = createDaemonFactory("delayqueue-launcher-")
                .newThread(() -> result.completeAsync(constructor, Runnable::run));
        launcher.start();
        // Waits for the thread instead of the future, whose wait would make a ForkJoinPool create another thread.
        boolean interrupted = false;
        while (launcher.isAlive()) {
            try {
                launcher.join();
            } catch (InterruptedException e) {
                interrupted = true;
            }
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
        return result.join();
    }
}
