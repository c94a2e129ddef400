package io.delayqueue.internal.transaction;

import io.delayqueue.DelayQueueTransaction;
import io.delayqueue.internal.producer.Producer;
import io.delayqueue.internal.store.StoreException;
import io.delayqueue.internal.store.WriteCommand.Kind;
import io.delayqueue.internal.support.DelayScheduler;
import io.delayqueue.internal.support.PendingCommits;
import io.delayqueue.internal.support.retry.ThrottledFailureLogger;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import lombok.RequiredArgsConstructor;
import lombok.extern.slf4j.Slf4j;

/**
 * Begins an engine's transactions and does their background work: it runs their heartbeats, and retries their release
 * (commit) or discard (rollback). Thread-safe.
 */
@Slf4j
@RequiredArgsConstructor
public final class TransactionCoordinator {

    /** Sets the interval between heartbeat ticks. */
    private static final Executor DELAYED_EXECUTOR =
            CompletableFuture.delayedExecutor(100, TimeUnit.MILLISECONDS, Runnable::run);

    private static final CompletableFuture<?> NO_ATTEMPT = CompletableFuture.completedFuture(null);

    private final Producer producer;
    /** Each transaction's heartbeat, with its latest release or discard attempt, or else a completed future. */
    private final Map<Runnable, CompletableFuture<?>> attemptsByHeartbeat = new ConcurrentHashMap<>();

    /** Shared by all transactions, so that an outage logs once a minute. Guarded by its own monitor. */
    private final ThrottledFailureLogger failureLogger =
            new ThrottledFailureLogger("The release or discard of transactions");

    private final AtomicBoolean tickScheduled = new AtomicBoolean();
    private volatile boolean closed;

    /**
     * Begins a transaction whose held (prepared, uncommitted) changes are in doubt after {@code holdTimeout} without a
     * heartbeat.
     */
    public DelayQueueTransaction beginTransaction(Duration holdTimeout) {
        return new DefaultDelayQueueTransaction(producer, new TransactionHolds(producer, this, holdTimeout));
    }

    /** Runs {@code heartbeat}, which must not block, on every tick until {@link #stopHeartbeat}. */
    void startHeartbeat(Runnable heartbeat) {
        attemptsByHeartbeat.putIfAbsent(heartbeat, NO_ATTEMPT);
        scheduleTick();
    }

    void stopHeartbeat(Runnable heartbeat) {
        attemptsByHeartbeat.remove(heartbeat);
    }

    // All transactions share one scheduled task, since nearly all of them complete long before their first renewal.
    private void scheduleTick() {
        if (!tickScheduled.get()
                && !closed
                && !attemptsByHeartbeat.isEmpty()
                && tickScheduled.compareAndSet(false, true)) {
            DELAYED_EXECUTOR.execute(() -> {
                try {
                    attemptsByHeartbeat.keySet().forEach(Runnable::run);
                } finally {
                    tickScheduled.set(false);
                    scheduleTick();
                }
            });
        }
    }

    /**
     * Sends a transaction's RELEASE or DISCARD commands, and retries transient failures until {@link #close}.
     * The heartbeat runs until the last attempt has ended.
     *
     * @return a future that completes normally when the first attempt has ended, whether or not it succeeded
     */
    CompletableFuture<?> completeTransaction(Kind kind, Supplier<CompletableFuture<?>> request, Runnable heartbeat) {
        startHeartbeat(heartbeat);
        return attemptCompletion(kind, request, heartbeat, false);
    }

    private CompletableFuture<?> attemptCompletion(
            Kind kind, Supplier<CompletableFuture<?>> request, Runnable heartbeat, boolean isRetry) {
        CompletableFuture<?> attempt = request.get().handle((result, error) -> {
            if (error == null) {
                stopHeartbeat(heartbeat);
                if (isRetry) {
                    recordRetrySuccess();
                }
            } else if (StoreException.of(error).getKind() == StoreException.Kind.TRANSIENT && !closed) {
                DelayScheduler.SYSTEM.schedule(
                        recordFailure(error), () -> attemptCompletion(kind, request, heartbeat, true));
            } else {
                log.error(
                        "A transaction {}, but Redis did not confirm its {}. Unless a transaction log resolves"
                                + " it, its messages will be delivered as in doubt, and its cancels dropped: {}",
                        kind == Kind.RELEASE ? "committed" : "rolled back",
                        kind,
                        StoreException.of(error).getMessage());
                stopHeartbeat(heartbeat);
            }
            return result;
        });
        attemptsByHeartbeat.replace(heartbeat, attempt);
        return attempt;
    }

    /** Returns the backoff before the next attempt in nanoseconds. */
    private long recordFailure(Throwable error) {
        synchronized (failureLogger) {
            return failureLogger.recordFailure(error);
        }
    }

    private void recordRetrySuccess() {
        synchronized (failureLogger) {
            failureLogger.recordSuccess();
        }
    }

    /**
     * Stops heartbeats and retries, and waits uninterruptibly for in-flight releases and discards. Each ends at its
     * first write that fails or times out, so a large one continues only while the store replies.
     */
    public void close() {
        closed = true;
        PendingCommits.flushReleases();
        CompletableFuture.allOf(attemptsByHeartbeat.values().toArray(CompletableFuture<?>[]::new))
                .join();
    }
}
