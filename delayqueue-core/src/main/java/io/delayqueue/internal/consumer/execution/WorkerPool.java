package io.delayqueue.internal.consumer.execution;

import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import lombok.RequiredArgsConstructor;
import org.jspecify.annotations.Nullable;

/**
 * The threads that run one queue's {@link WorkerTask}s. Threads start on demand, up to {@code concurrency}, and exit
 * after being idle for {@code keepAlive}. Unlike with an executor, the event loop can remove all queued tasks
 * atomically and inspect the running ones. Thread-safe.
 */
@RequiredArgsConstructor
public final class WorkerPool {

    private final String queueCode;
    private final int concurrency;
    private final Duration keepAlive;
    private final ThreadFactory threadFactory;

    /** Called under the lock when a worker finishes an invocation while {@link #endedAttempts} is empty. */
    private final Runnable onAttemptEnded;

    private final ReentrantLock lock = new ReentrantLock();
    private final Condition taskAvailable = lock.newCondition();

    // Guarded by lock.
    private final WorkerTaskQueue taskQueue = new WorkerTaskQueue();
    private final Set<Worker> workers = new HashSet<>();
    private List<DeliveryAttempt> endedAttempts = new ArrayList<>();
    private int busyWorkerCount;
    private int startedThreadCount;
    private boolean closed;

    private volatile boolean workerCrashed;

    /** Queues tasks. They start only after {@link #ensureWorkerThreads}, unless a worker is already active. */
    public void submit(List<WorkerTask> tasks, long nowNanos) {
        runWithLock(() -> {
            for (WorkerTask task : tasks) {
                taskQueue.addRegularTask(task, nowNanos);
            }
        });
    }

    /** Queues a task ahead of those from {@link #submit}. */
    public void submitWithPriority(WorkerTask task, long nowNanos) {
        runWithLock(() -> taskQueue.addPriorityTask(task, nowNanos));
    }

    /** Signals or starts as many threads as the queued tasks need, replacing crashed ones. */
    public void ensureWorkerThreads() {
        runWithLock(() -> {
            if (taskQueue.getTaskCount() > 0) {
                // A worker that leaves tasks queued signals the next, so fast handlers do not wake the whole pool.
                taskAvailable.signal();
            }
            while (workers.size() < Math.min(concurrency, busyWorkerCount + taskQueue.getTaskCount())) {
                Worker worker = new Worker();
                Thread thread = threadFactory.newThread(worker);
                thread.setName("delayqueue-" + queueCode + "-worker-" + ++startedThreadCount);
                thread.start();
                workers.add(worker);
            }
        });
    }

    /** Returns the number of busy workers plus the number of invocations in queued tasks. */
    public int getLoad() {
        return callWithLock(() -> busyWorkerCount + taskQueue.getInvocationCount());
    }

    public int getBusyWorkerCount() {
        return callWithLock(() -> busyWorkerCount);
    }

    List<InvocationMonitor> getRunningInvocations() {
        return getRunningTasks().stream()
                .map(WorkerTask::getRunningInvocation)
                .filter(Objects::nonNull)
                .toList();
    }

    List<WorkerTask> getRunningTasks() {
        return callWithLock(() -> workers.stream()
                .map(worker -> worker.currentTask)
                .filter(Objects::nonNull)
                .toList());
    }

    /** Removes and returns the attempts that workers have processed. */
    public List<DeliveryAttempt> drainEndedAttempts() {
        return callWithLock(() -> {
            List<DeliveryAttempt> drainedAttempts = endedAttempts;
            if (drainedAttempts.isEmpty()) {
                return List.of();
            }
            endedAttempts = new ArrayList<>();
            return drainedAttempts;
        });
    }

    /** Returns whether a worker has crashed since the last call, in which case it may have dropped attempts. */
    public boolean getAndClearWorkerCrashed() {
        boolean crashed = workerCrashed;
        if (crashed) {
            workerCrashed = false;
        }
        return crashed;
    }

    /** Returns the time until the oldest unstarted message times out, or {@code Long.MAX_VALUE} if there is none. */
    public long getRemainingQueueTimeoutNanos(long nowNanos) {
        return callWithLock(() -> taskQueue.getRemainingTimeoutNanos(nowNanos));
    }

    /** Returns whether a task from {@link #submit} has timed out before a worker took it. */
    public boolean hasTimedOutQueuedTask(long nowNanos) {
        return callWithLock(() -> taskQueue.hasTimedOutRegularTask(nowNanos));
    }

    /** Requeues and returns the unstarted attempts of the running tasks and priority tasks that have timed out. */
    public List<DeliveryAttempt> requeueTimedOutInvocations(long nowNanos) {
        return callWithLock(() -> taskQueue.requeueTimedOutInvocations(nowNanos));
    }

    /** Requeues the attempts of all queued tasks except priority tasks, and returns them for settlement. */
    public List<DeliveryAttempt> requeueQueuedTasks() {
        return callWithLock(taskQueue::requeueRegularTasks);
    }

    /** Requeues every attempt that has not started, also of running tasks, and returns them for settlement. */
    public List<DeliveryAttempt> requeueAll() {
        return callWithLock(() -> {
            List<DeliveryAttempt> unstartedAttempts = taskQueue.requeueAllTasks();
            getRunningTasks().forEach(task -> unstartedAttempts.addAll(task.requeueUnstarted()));
            return unstartedAttempts;
        });
    }

    public void close() {
        runWithLock(() -> {
            closed = true;
            taskQueue.clear();
            taskAvailable.signalAll();
        });
    }

    private void runWithLock(Runnable action) {
        callWithLock(() -> {
            action.run();
            return true;
        });
    }

    private <T> T callWithLock(Supplier<T> supplier) {
        lock.lock();
        try {
            return supplier.get();
        } finally {
            lock.unlock();
        }
    }

    private final class Worker implements Runnable {

        /** Written under the pool's lock, by this worker's thread only. */
        private @Nullable WorkerTask currentTask;

        @Override
        public void run() {
            boolean exitedNormally = false;
            try {
                // No local variable refers to a task here, so an idle worker retains no payload.
                while (currentTask != null || awaitTask()) {
                    invokeNext();
                }
                exitedNormally = true;
            } finally {
                if (!exitedNormally) {
                    onCrash();
                }
            }
        }

        /** Runs one invocation, then publishes its attempts and polls the next task with one lock acquisition. */
        private void invokeNext() {
            WorkerTask task = Objects.requireNonNull(currentTask);
            List<DeliveryAttempt> processedAttempts = task.invokeNext();
            boolean hasMoreInvocations = task.hasPendingInvocations();
            lock.lock();
            try {
                if (endedAttempts.isEmpty()) {
                    onAttemptEnded.run();
                }
                endedAttempts.addAll(processedAttempts == null ? List.of() : processedAttempts);
                if (!hasMoreInvocations) {
                    currentTask = null;
                    busyWorkerCount--;
                    pollTask();
                }
            } finally {
                lock.unlock();
            }
        }

        /** Waits for a task. Returns false if the worker must exit, because keepAlive elapsed or the pool closed. */
        private boolean awaitTask() {
            lock.lock();
            try {
                long remainingNanos = keepAlive.toNanos();
                while (taskQueue.getTaskCount() == 0 && !closed && remainingNanos > 0) {
                    try {
                        remainingNanos = taskAvailable.awaitNanos(remainingNanos);
                    } catch (InterruptedException staleHandlerInterrupt) {
                        remainingNanos--;
                    }
                }
                pollTask();
                if (currentTask == null) {
                    workers.remove(this);
                }
                return currentTask != null;
            } finally {
                lock.unlock();
            }
        }

        private void pollTask() {
            currentTask = taskQueue.pollTask();
            if (currentTask != null) {
                busyWorkerCount++;
                if (taskQueue.getTaskCount() > 0) {
                    taskAvailable.signal();
                }
            }
        }

        // Uses tryLock because lock() may allocate a queue node, and the crash may be an OutOfMemoryError.
        private void onCrash() {
            while (!lock.tryLock()) {
                LockSupport.parkNanos(1000);
            }
            busyWorkerCount -= currentTask == null ? 0 : 1;
            workers.remove(this);
            workerCrashed = true;
            lock.unlock();
        }
    }
}
