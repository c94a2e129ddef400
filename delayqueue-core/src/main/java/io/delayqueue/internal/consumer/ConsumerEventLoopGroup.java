package io.delayqueue.internal.consumer;

import io.delayqueue.internal.support.Ticker;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import lombok.RequiredArgsConstructor;

/**
 * The event loop threads that drive one engine's consumers. Each of the first 1,000 queues has a dedicated thread.
 * Further queues share threads, 250 per thread, because waking more threads would cost more CPU time than their work.
 */
@RequiredArgsConstructor
public final class ConsumerEventLoopGroup {

    private static final int MAX_DEDICATED_LOOPS = 1000;
    private static final int MAX_CONSUMERS_PER_SHARED_LOOP = 250;

    private final Ticker ticker;
    private final List<EventLoop> sharedLoops = new ArrayList<>();
    private int dedicatedLoopCount;

    /** Assigns the consumer to an event loop, which runs its steps until it has stopped. */
    synchronized void register(ConsumerContainer consumer) {
        EventLoop loop = dedicatedLoopCount < MAX_DEDICATED_LOOPS
                ? null
                : sharedLoops.stream()
                        .filter(candidate -> candidate.consumers.length < MAX_CONSUMERS_PER_SHARED_LOOP)
                        .findFirst()
                        .orElse(null);
        if (loop != null) {
            loop.register(consumer);
            return;
        }
        loop = new EventLoop(
                dedicatedLoopCount < MAX_DEDICATED_LOOPS
                        ? "delayqueue-" + consumer.getQueueCode()
                        : "delayqueue-consumers");
        loop.register(consumer);
        loop.thread.start();
        if (dedicatedLoopCount < MAX_DEDICATED_LOOPS) {
            dedicatedLoopCount++;
        } else {
            sharedLoops.add(loop);
        }
    }

    /** Removes the loop's stopped consumers, and returns whether any consumer remains. */
    private synchronized boolean removeStopped(EventLoop loop) {
        loop.consumers = Arrays.stream(loop.consumers)
                .filter(consumer -> !consumer.hasStopped())
                .toArray(ConsumerContainer[]::new);
        if (loop.consumers.length == 0 && !sharedLoops.remove(loop)) {
            dedicatedLoopCount--;
        }
        return loop.consumers.length > 0;
    }

    /** One thread, which exits only when its last consumer has stopped. */
    private final class EventLoop {

        final Thread thread;
        volatile ConsumerContainer[] consumers = {};
        private volatile boolean wakeupPending;

        EventLoop(String threadName) {
            // Inherits no thread-local values from the caller, so the workers that it creates inherit none either.
            thread = new Thread(null, this::runLoop, threadName, 0, false);
            thread.setDaemon(false);
        }

        void register(ConsumerContainer consumer) {
            consumer.setEventLoopWakeup(this::wakeUp);
            ConsumerContainer[] newConsumers = Arrays.copyOf(consumers, consumers.length + 1);
            newConsumers[newConsumers.length - 1] = consumer;
            consumers = newConsumers;
            wakeUp();
        }

        private void wakeUp() {
            if (!wakeupPending) {
                wakeupPending = true;
                LockSupport.unpark(thread);
            }
        }

        private void runLoop() {
            boolean hasConsumers = true;
            while (hasConsumers) {
                wakeupPending = false;
                long nowNanos = ticker.nanoTime();
                long waitNanos = Long.MAX_VALUE;
                boolean anyStopped = false;
                for (ConsumerContainer consumer : consumers) {
                    waitNanos = Math.min(waitNanos, consumer.runStepIfDue(nowNanos) - nowNanos);
                    anyStopped |= consumer.hasStopped();
                }
                try {
                    hasConsumers = !anyStopped || removeStopped(this);
                } catch (OutOfMemoryError e) {
                    // The next iteration retries the removal.
                }
                if (hasConsumers && !wakeupPending) {
                    Thread.interrupted();
                    LockSupport.parkNanos(this, nowNanos + waitNanos - ticker.nanoTime());
                }
            }
        }
    }
}
