package io.delayqueue.internal.spring.listener;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/**
 * A subscription to the {@link Mono} that a listener returned. This class is loaded only when a listener returns one.
 *
 * <p>Cancelling a Mono returns at once, although a task such as {@code fromCallable(...).subscribeOn(...)} may ignore
 * its interrupt and keep running. A schedule hook therefore tracks the tasks that the subscription schedules, directly
 * or through other tracked tasks. The hook is global, so it is installed only while a subscription is active, and
 * returns all other tasks unchanged.
 */
final class MonoSubscription {

    private static final ThreadLocal<@Nullable MonoSubscription> CURRENT = new ThreadLocal<>();

    /** Unique per class loader, since several applications may share one copy of Reactor. */
    private static final String HOOK_KEY =
            MonoSubscription.class.getName() + "@" + System.identityHashCode(MonoSubscription.class);

    /** Guarded by the class. */
    private static int activeSubscriptionCount;

    /** Guarded by this. */
    private int runningTaskCount;

    private MonoSubscription() {}

    /**
     * Subscribes and blocks until the Mono terminates.
     *
     * @throws InterruptedException after an interrupt has cancelled the subscription and its running tasks have ended
     */
    static void subscribeAndAwait(Mono<?> mono) throws InterruptedException, ExecutionException {
        retainHook();
        try {
            new MonoSubscription().awaitTermination(mono);
        } finally {
            releaseHook();
        }
    }

    private static synchronized void retainHook() {
        if (activeSubscriptionCount == 0) {
            Schedulers.onScheduleHook(HOOK_KEY, MonoSubscription::decorateTask);
        }
        activeSubscriptionCount++;
    }

    private static synchronized void releaseHook() {
        if (--activeSubscriptionCount == 0) {
            Schedulers.resetOnScheduleHook(HOOK_KEY);
        }
    }

    private void awaitTermination(Mono<?> mono) throws InterruptedException, ExecutionException {
        CompletableFuture<?> result;
        CURRENT.set(this);
        try {
            result = mono.toFuture();
        } finally {
            CURRENT.remove();
        }
        try {
            result.get();
        } catch (InterruptedException e) {
            result.cancel(true);
            awaitRunningTasks();
            throw e;
        }
    }

    private static Runnable decorateTask(Runnable task) {
        MonoSubscription subscription = CURRENT.get();
        return subscription == null ? task : () -> subscription.runTrackedTask(task);
    }

    private void runTrackedTask(Runnable task) {
        MonoSubscription previousSubscription = CURRENT.get();
        CURRENT.set(this);
        addRunningTasks(1);
        try {
            task.run();
        } finally {
            addRunningTasks(-1);
            CURRENT.set(previousSubscription);
        }
    }

    private synchronized void addRunningTasks(int delta) {
        runningTaskCount += delta;
        notifyAll();
    }

    private synchronized void awaitRunningTasks() {
        while (runningTaskCount > 0) {
            try {
                wait();
            } catch (InterruptedException repeatedInterrupt) {
                // The caller is already handling an interrupt, and rethrows it.
            }
        }
    }
}
