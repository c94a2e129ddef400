package io.delayqueue.internal.transaction;

import io.delayqueue.internal.support.Threads;
import java.time.Duration;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import lombok.extern.slf4j.Slf4j;
import org.jspecify.annotations.Nullable;

/** Repeats a blocking action on its own thread, and logs its failures at most once a minute. Thread-safe. */
@Slf4j
final class BackgroundTask {

    private static final Duration LOG_INTERVAL = Duration.ofMinutes(1);
    private static final Duration MAX_RETRY_DELAY = Duration.ofSeconds(30);

    private final String description;
    private final Duration interval;
    private final Runnable action;
    private final Thread thread;
    private final Semaphore wakeups = new Semaphore(0);

    private long lastLoggedAtNanos = System.nanoTime() - LOG_INTERVAL.toNanos();
    private boolean failureLogged;
    private volatile @Nullable String problem;
    private volatile boolean closed;

    BackgroundTask(String threadNamePrefix, String description, Duration interval, Runnable action) {
        this.description = description;
        this.interval = interval;
        this.action = action;
        this.thread = Threads.createDaemonFactory(threadNamePrefix).newThread(this::runUntilClosed);
    }

    void start() {
        thread.start();
    }

    /** Starts the next run without waiting for the interval. */
    void wakeUp() {
        wakeups.release();
    }

    /** Returns the failure of the last run, or null if it succeeded. */
    @Nullable
    String getProblem() {
        return problem;
    }

    /** Prevents further runs. It does not interrupt the current one, since that closes an embedded database's file. */
    void close() {
        closed = true;
        wakeUp();
    }

    private void runUntilClosed() {
        try {
            while (!closed) {
                runOnce();
                long delayNanos =
                        problem == null ? interval.toNanos() : Math.min(interval.toNanos(), MAX_RETRY_DELAY.toNanos());
                if (wakeups.tryAcquire(delayNanos, TimeUnit.NANOSECONDS)) {
                    wakeups.drainPermits();
                }
            }
        } catch (InterruptedException e) {
            problem = description + " has stopped: its thread was interrupted";
            log.warn("{}", problem);
        }
    }

    private void runOnce() {
        try {
            action.run();
            problem = null;
            if (failureLogged) {
                failureLogged = false;
                log.info("{} has recovered", description);
            }
        } catch (RuntimeException | Error e) {
            problem = description + " failed and will be retried: " + (e.getMessage() == null ? e : e.getMessage());
            if (!closed && System.nanoTime() - lastLoggedAtNanos >= LOG_INTERVAL.toNanos()) {
                lastLoggedAtNanos = System.nanoTime();
                failureLogged = true;
                log.warn("{}", problem);
            }
        }
    }
}
