package io.delayqueue.internal.feed;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.delayqueue.FeedStatus;
import io.delayqueue.internal.support.retry.ThrottledFailureLogger;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;
import lombok.extern.slf4j.Slf4j;
import org.jspecify.annotations.Nullable;

/** Base class of feeds: calls {@link #runStep()} on a dedicated thread until stopped, and retries on any failure. */
@Slf4j
public abstract class FeedThread {

    /** Exceeds Redisson's own timeouts. Needed because an Error on a Redisson thread can leave a future incomplete. */
    public static final Duration REQUEST_TIMEOUT = Duration.ofSeconds(60);

    private static final long ERROR_BACKOFF_NANOS = MILLISECONDS.toNanos(100);

    private final String queueCode;
    private final String feedName;
    private final ThrottledFailureLogger failureLogger;
    private final Semaphore wakeupSignal = new Semaphore(0);
    private final CompletableFuture<Boolean> terminationFuture = new CompletableFuture<>();
    private volatile boolean stopRequested;

    FeedThread(String queueCode, String feedName, String taskDescription) {
        this.queueCode = queueCode;
        this.feedName = feedName;
        this.failureLogger = new ThrottledFailureLogger(taskDescription);
    }

    /** Creates a feed whose {@link FeedStatus} reports {@code queueCode} and {@code feedName}. */
    protected FeedThread(String queueCode, String feedName) {
        this(queueCode, feedName, "The " + feedName + " feed of queue '" + queueCode + "'");
    }

    /** Runs one iteration of the feed, and returns the delay in milliseconds before the next. */
    protected abstract long runStep();

    /** Runs once on the feed's thread, after the last step. */
    protected void onStop() {}

    /** Blocks briefly until the feed is ready. Overridden by feeds that miss events until then. */
    protected void awaitReady() {}

    /** Returns the current error other than a failed step, or null. Callable from any thread. */
    protected @Nullable String getError() {
        return null;
    }

    /** Returns the Redis key that this feed removes items from, or null. No other queue may use that key. */
    protected @Nullable String getSourceKey() {
        return null;
    }

    /** Returns the code of the destination queue. */
    protected final String getQueueCode() {
        return queueCode;
    }

    final void start() {
        // Inherits no thread-local values, such as a tenant, from the thread that starts the feed.
        Thread thread = new Thread(null, this::runLoop, "delayqueue-" + queueCode + "-" + feedName, 0, false);
        thread.setDaemon(true);
        thread.start();
    }

    /** Ends the delay before the next step. Callable from any thread. */
    protected final void wakeUp() {
        if (wakeupSignal.availablePermits() == 0) {
            wakeupSignal.release();
        }
    }

    final CompletableFuture<Boolean> stop() {
        stopRequested = true;
        wakeUp();
        return terminationFuture.copy();
    }

    /** Returns the feed's status. Callable from any thread. */
    protected final FeedStatus getStatus() {
        String outageMessage = failureLogger.getLastError();
        return new FeedStatus(queueCode, feedName, outageMessage != null ? outageMessage : getError());
    }

    private void runLoop() {
        while (!stopRequested) {
            try {
                awaitWakeup(tryRunStep());
            } catch (Throwable error) {
                // Recording the failure has itself failed, as on an OutOfMemoryError, so this block must not allocate.
                LockSupport.parkNanos(ERROR_BACKOFF_NANOS);
            }
        }
        try {
            onStop();
        } catch (RuntimeException e) {
            log.debug(
                    "The {} feed of queue '{}' failed to release its lease, which will expire", feedName, queueCode, e);
        } finally {
            terminationFuture.complete(true);
        }
    }

    private long tryRunStep() {
        try {
            long delayNanos = MILLISECONDS.toNanos(runStep());
            failureLogger.recordSuccess();
            return delayNanos;
        } catch (Throwable error) {
            wakeupSignal.drainPermits();
            return failureLogger.recordFailure(error);
        }
    }

    /** Blocks for {@code timeoutNanos} or until {@link #wakeUp()}. After a stop, skips waits of 50 ms or more. */
    protected final void awaitWakeup(long timeoutNanos) {
        try {
            if (!stopRequested || timeoutNanos < MILLISECONDS.toNanos(50)) {
                boolean unused = wakeupSignal.tryAcquire(timeoutNanos, NANOSECONDS);
            }
        } catch (InterruptedException e) {
            // Only user code, such as a payload's serializer, interrupts this thread; that must not stop the feed.
            log.debug("The {} feed of queue '{}' ignores an interrupt", feedName, queueCode);
        }
    }
}
