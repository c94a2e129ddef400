package io.delayqueue.internal.support.retry;

import io.delayqueue.internal.store.StoreException;
import java.util.concurrent.TimeUnit;
import lombok.RequiredArgsConstructor;
import lombok.extern.slf4j.Slf4j;
import org.jspecify.annotations.Nullable;

/** Logs the repeated Redis failures of a background task at most once a minute, and logs its recovery. */
@Slf4j
@RequiredArgsConstructor
public final class ThrottledFailureLogger {

    private static final long LOG_INTERVAL_NANOS = TimeUnit.MINUTES.toNanos(1);

    private final String taskName;
    private volatile @Nullable String lastError;
    private long lastLoggedAtNanos = System.nanoTime() - LOG_INTERVAL_NANOS;
    private boolean failureLogged;
    private int consecutiveFailureCount;

    /** Records a failure, and returns the backoff before the next attempt in nanoseconds. Not thread-safe. */
    public long recordFailure(Throwable error) {
        String errorMessage = String.valueOf(StoreException.of(error).getMessage());
        lastError = errorMessage;
        consecutiveFailureCount++;
        if (System.nanoTime() - lastLoggedAtNanos >= LOG_INTERVAL_NANOS) {
            lastLoggedAtNanos = System.nanoTime();
            failureLogged = true;
            log.warn("{}: a Redis request failed and will be retried: {}", taskName, errorMessage);
        }
        return Retrier.computeBackoffNanos(consecutiveFailureCount);
    }

    /** Records a success, which resets the backoff. Not thread-safe. */
    public void recordSuccess() {
        if (consecutiveFailureCount > 0) {
            if (failureLogged) {
                log.info("{} recovered after {} failed attempts", taskName, consecutiveFailureCount);
            }
            lastError = null;
            failureLogged = false;
            consecutiveFailureCount = 0;
        }
    }

    /** Returns the last failure's message, or null if a success has followed it. Safe to call from any thread. */
    public @Nullable String getLastError() {
        return lastError;
    }
}
