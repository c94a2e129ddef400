package io.delayqueue.internal.support;

import java.time.Duration;
import java.util.Comparator;
import java.util.PriorityQueue;
import java.util.Queue;

/** A scheduler whose time moves only through {@link #advance}. Not thread-safe. */
public final class VirtualClock implements DelayScheduler {

    private final Queue<ScheduledTask> tasks = new PriorityQueue<>(
            Comparator.comparingLong(ScheduledTask::dueNanos).thenComparingLong(ScheduledTask::sequence));
    private long nowNanos;
    private long nextSequence;

    private record ScheduledTask(long dueNanos, long sequence, Runnable task) {}

    @Override
    public long nanoTime() {
        return nowNanos;
    }

    @Override
    public void schedule(long delayNanos, Runnable task) {
        tasks.add(new ScheduledTask(nowNanos + delayNanos, nextSequence++, task));
    }

    /** Advances the time, and runs each task that becomes due with the clock set to its due time. */
    public void advance(Duration duration) {
        long endNanos = nowNanos + duration.toNanos();
        while (!tasks.isEmpty() && tasks.element().dueNanos() <= endNanos) {
            ScheduledTask scheduledTask = tasks.remove();
            nowNanos = scheduledTask.dueNanos();
            scheduledTask.task().run();
        }
        nowNanos = endNanos;
    }
}
