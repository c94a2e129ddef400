package io.delayqueue.internal.redis;

import io.delayqueue.internal.store.StoreException;
import io.delayqueue.internal.support.DelayScheduler;
import io.delayqueue.internal.support.retry.Futures;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import lombok.extern.slf4j.Slf4j;
import org.jspecify.annotations.Nullable;

/** Repeats a non-blocking task with a fixed delay until closed. Every instance runs it, without leader election. */
@Slf4j
final class PeriodicTask implements AutoCloseable {

    private final String description;
    private final Duration delay;
    private final AtomicBoolean started = new AtomicBoolean();

    /** Null after {@link #close}, so that the pending scheduled run does not keep the store reachable. */
    private volatile @Nullable Supplier<CompletableFuture<?>> task;

    PeriodicTask(String description, Duration delay, Supplier<CompletableFuture<?>> task) {
        this.description = description;
        this.delay = delay;
        this.task = task;
    }

    void start() {
        if (!started.getAndSet(true)) {
            scheduleNextRun();
        }
    }

    private void scheduleNextRun() {
        DelayScheduler.SYSTEM.schedule(delay.toNanos(), this::runTask);
    }

    private void runTask() {
        Supplier<CompletableFuture<?>> currentTask = task;
        if (currentTask == null) {
            return;
        }
        Futures.callCatchingExceptions(() -> currentTask.get().thenAccept(ignored -> {}))
                .whenComplete((ignored, error) -> {
                    scheduleNextRun();
                    if (error != null) {
                        // Debug level, since producers and consumers already report an outage.
                        log.debug(
                                "{} failed: {}",
                                description,
                                StoreException.of(error).getMessage());
                    }
                });
    }

    @Override
    public void close() {
        task = null;
    }
}
