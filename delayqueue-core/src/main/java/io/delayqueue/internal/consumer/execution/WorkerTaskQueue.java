package io.delayqueue.internal.consumer.execution;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The tasks that wait for a worker, and the timeouts of all invocations that have not started. Guarded by the
 * {@link WorkerPool}'s lock.
 */
final class WorkerTaskQueue {

    /**
     * Messages that have not started this long after their submission are requeued in the store, where pause and cancel
     * apply to them and idle instances can claim them.
     */
    static final long TIMEOUT_NANOS = TimeUnit.MILLISECONDS.toNanos(40);

    private final ArrayDeque<QueuedTask> regularTasks = new ArrayDeque<>();
    private final ArrayDeque<WorkerTask> priorityTasks = new ArrayDeque<>();
    /** Tasks that time out individually, even once running: priority tasks, and those with several invocations. */
    private final ArrayDeque<QueuedTask> timedTasks = new ArrayDeque<>();

    private int regularInvocationCount;

    private record QueuedTask(WorkerTask task, long enqueuedAtNanos) {}

    void addRegularTask(WorkerTask task, long nowNanos) {
        QueuedTask queuedTask = new QueuedTask(task, nowNanos);
        regularTasks.add(queuedTask);
        if (task.plannedInvocationCount > 1) {
            timedTasks.add(queuedTask);
        }
        regularInvocationCount += task.plannedInvocationCount;
    }

    void addPriorityTask(WorkerTask task, long nowNanos) {
        priorityTasks.add(task);
        timedTasks.add(new QueuedTask(task, nowNanos));
    }

    /** Removes and returns the next task, or null if none is queued. */
    @Nullable
    WorkerTask pollTask() {
        WorkerTask task = priorityTasks.poll();
        if (task == null && !regularTasks.isEmpty()) {
            task = regularTasks.remove().task();
            regularInvocationCount -= task.plannedInvocationCount;
        }
        return task;
    }

    int getTaskCount() {
        return regularTasks.size() + priorityTasks.size();
    }

    int getInvocationCount() {
        return regularInvocationCount + priorityTasks.size();
    }

    /** Returns the time until the oldest unstarted invocation times out, or {@code Long.MAX_VALUE} if there is none. */
    long getRemainingTimeoutNanos(long nowNanos) {
        while (!timedTasks.isEmpty() && !timedTasks.element().task().hasPendingInvocations()) {
            timedTasks.remove();
        }
        return Math.min(getRemainingNanos(regularTasks, nowNanos), getRemainingNanos(timedTasks, nowNanos));
    }

    boolean hasTimedOutRegularTask(long nowNanos) {
        return getRemainingNanos(regularTasks, nowNanos) <= 0;
    }

    /** Requeues and returns the unstarted attempts of the running tasks and priority tasks that have timed out. */
    List<DeliveryAttempt> requeueTimedOutInvocations(long nowNanos) {
        List<DeliveryAttempt> unstartedAttempts = new ArrayList<>();
        while (getRemainingNanos(timedTasks, nowNanos) <= 0) {
            WorkerTask task = timedTasks.remove().task();
            priorityTasks.remove(task);
            unstartedAttempts.addAll(task.requeueUnstarted());
        }
        return unstartedAttempts;
    }

    /** Removes the regular tasks, and requeues and returns their attempts. */
    List<DeliveryAttempt> requeueRegularTasks() {
        List<DeliveryAttempt> unstartedAttempts = new ArrayList<>();
        regularTasks.forEach(
                queuedTask -> unstartedAttempts.addAll(queuedTask.task().requeueUnstarted()));
        regularTasks.clear();
        regularInvocationCount = 0;
        return unstartedAttempts;
    }

    /** Removes all queued tasks, and requeues and returns their attempts. */
    List<DeliveryAttempt> requeueAllTasks() {
        List<DeliveryAttempt> unstartedAttempts = requeueRegularTasks();
        priorityTasks.forEach(task -> unstartedAttempts.addAll(task.requeueUnstarted()));
        clear();
        return unstartedAttempts;
    }

    void clear() {
        regularTasks.clear();
        regularInvocationCount = 0;
        priorityTasks.clear();
        timedTasks.clear();
    }

    private static long getRemainingNanos(ArrayDeque<QueuedTask> tasks, long nowNanos) {
        return tasks.isEmpty() ? Long.MAX_VALUE : tasks.element().enqueuedAtNanos() + TIMEOUT_NANOS - nowNanos;
    }
}
