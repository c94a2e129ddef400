package io.delayqueue.internal.producer;

import io.delayqueue.internal.support.EventLoopGuard;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicReference;
import lombok.RequiredArgsConstructor;
import org.jspecify.annotations.Nullable;

/** A task that is queued on an event loop at most once at a time, so that one run serves several callers. Thread-safe. */
@RequiredArgsConstructor
final class EventLoopTask implements Runnable {

    private final Runnable action;
    private final AtomicReference<@Nullable Executor> queuedOn = new AtomicReference<>();
    private volatile @Nullable Executor eventLoop;

    /** Makes later runs use the current thread's event loop, if it has one. */
    void bindToCurrentEventLoop() {
        Executor currentEventLoop = EventLoopGuard.findNettyEventLoop();
        if (currentEventLoop != null) {
            eventLoop = currentEventLoop;
        }
    }

    boolean isBound() {
        return eventLoop != null;
    }

    /** Ensures that a run starts after this call has begun. Without a live event loop, it runs on the current thread. */
    void requestRun() {
        Executor executor = eventLoop;
        if (executor == null) {
            run();
        } else if (queuedOn.getAndSet(executor) != executor) {
            try {
                executor.execute(this);
            } catch (RejectedExecutionException e) {
                run();
            }
        }
    }

    @Override
    public void run() {
        queuedOn.set(null);
        action.run();
    }
}
