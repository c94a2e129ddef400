package io.delayqueue.internal.consumer.execution;

import static io.delayqueue.internal.consumer.execution.ConsumerFixture.await;
import static io.delayqueue.internal.consumer.execution.ConsumerFixture.createSettingsBuilder;
import static io.delayqueue.internal.consumer.execution.ConsumerFixture.millisToNanos;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.lang.ref.WeakReference;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class WorkerPoolTest {

    private final ConsumerFixture fixture = new ConsumerFixture(createSettingsBuilder(), false);
    /** Workers whose stub threads were started. The test runs them on its own thread; they exit when idle. */
    private final Deque<Runnable> startedWorkers = new ArrayDeque<>();

    private Runnable onAttemptEnded = () -> {};
    private final WorkerPool workerPool =
            new WorkerPool("q", 2, Duration.ZERO, this::createStubThread, () -> onAttemptEnded.run());

    private Thread createStubThread(Runnable worker) {
        return new Thread() {
            @Override
            public void start() {
                startedWorkers.add(worker);
            }
        };
    }

    private void submitTasks(String... payloads) {
        workerPool.submit(Stream.of(payloads).map(fixture::createTask).toList(), fixture.getNowNanos());
        workerPool.ensureWorkerThreads();
    }

    @Test
    void threadsStartOnDemandUpToConcurrency() {
        workerPool.ensureWorkerThreads();
        assertThat(startedWorkers).isEmpty();
        submitTasks("a");
        assertThat(startedWorkers).hasSize(1);
        submitTasks("b", "c");
        assertThat(startedWorkers).hasSize(2);
        assertThat(workerPool.getLoad()).isEqualTo(3);
    }

    @Test
    void tasksRunInOrderAfterPriorityTasksAndWakeConsumerOnce() {
        AtomicInteger wakeupCount = new AtomicInteger();
        onAttemptEnded = wakeupCount::incrementAndGet;
        submitTasks("a", "b");
        workerPool.submitWithPriority(fixture.createTask("priority"), fixture.getNowNanos());

        startedWorkers.remove().run();

        assertThat(workerPool.drainEndedAttempts())
                .extracting(DeliveryAttempt::id)
                .containsExactly("priority", "a", "b");
        assertThat(wakeupCount).hasValue(1);
        assertThat(workerPool.drainEndedAttempts()).isEmpty();
        assertThat(workerPool.getLoad()).isZero();
    }

    @Test
    void timedOutWorkerIsReplacedOnNextTask() {
        submitTasks("a");
        startedWorkers.remove().run();

        submitTasks("b");
        startedWorkers.remove().run();

        assertThat(fixture.invocations).containsExactly(List.of("a"), List.of("b"));
        assertThat(workerPool.getAndClearWorkerCrashed()).isFalse();
    }

    @Test
    void crashedWorkerIsReportedAndReplaced() {
        onAttemptEnded = () -> {
            throw new OutOfMemoryError("simulated");
        };
        submitTasks("a", "b", "c");
        assertThatThrownBy(startedWorkers.remove()::run).isInstanceOf(OutOfMemoryError.class);

        assertThat(workerPool.getAndClearWorkerCrashed()).isTrue();
        assertThat(workerPool.getBusyWorkerCount()).isZero();
        workerPool.ensureWorkerThreads();
        assertThat(startedWorkers).hasSize(2);
    }

    @Test
    void queueTimeoutRequeuesQueuedTasksTogetherAndPriorityTasksIndividually() {
        submitTasks("a");
        workerPool.submitWithPriority(fixture.createTask("priority"), fixture.getNowNanos());
        fixture.advanceMillis(30);
        submitTasks("b");
        assertThat(workerPool.getRemainingQueueTimeoutNanos(fixture.getNowNanos()))
                .isEqualTo(millisToNanos(10));

        assertThat(workerPool.requeueQueuedTasks())
                .extracting(DeliveryAttempt::id)
                .containsExactly("a", "b");
        assertThat(workerPool.requeueTimedOutInvocations(fixture.getNowNanos())).isEmpty();
        assertThat(workerPool.getLoad()).isEqualTo(1);
        fixture.advanceMillis(10);
        assertThat(workerPool.requeueTimedOutInvocations(fixture.getNowNanos()))
                .extracting(DeliveryAttempt::id)
                .containsExactly("priority");
        assertThat(workerPool.getRemainingQueueTimeoutNanos(fixture.getNowNanos()))
                .isEqualTo(Long.MAX_VALUE);
        assertThat(workerPool.getLoad()).isZero();
        startedWorkers.remove().run();
        assertThat(fixture.invocations).isEmpty();
    }

    @Test
    void idleWorkerIgnoresInterruptAndExitsOnClose() {
        List<Thread> threads = new ArrayList<>();
        WorkerPool threadedPool = new WorkerPool(
                "q",
                1,
                Duration.ofHours(1),
                worker -> {
                    threads.add(new Thread(worker));
                    return threads.get(threads.size() - 1);
                },
                () -> {});
        for (String payload : List.of("a", "b")) {
            threadedPool.submit(List.of(fixture.createTask(payload)), 0);
            threadedPool.ensureWorkerThreads();
            await().until(() -> !threadedPool.drainEndedAttempts().isEmpty());
            threads.get(0).interrupt();
        }

        threadedPool.close();

        assertThat(threads).hasSize(1);
        await().until(() -> !threads.get(0).isAlive());
    }

    @Test
    void idleWorkerRetainsNoMessageReference() {
        WorkerPool threadedPool = new WorkerPool("q", 1, Duration.ofHours(1), Thread::new, () -> {});
        try {
            WeakReference<DeliveryAttempt> attemptReference = executeAndGetWeakReference(threadedPool);

            await().until(() -> {
                System.gc();
                return attemptReference.get() == null;
            });
        } finally {
            threadedPool.close();
        }
    }

    private WeakReference<DeliveryAttempt> executeAndGetWeakReference(WorkerPool threadedPool) {
        threadedPool.submit(List.of(fixture.createTask("a")), 0);
        threadedPool.ensureWorkerThreads();
        await().until(() -> threadedPool.getLoad() == 0);
        return new WeakReference<>(threadedPool.drainEndedAttempts().get(0));
    }
}
