package io.delayqueue.chaos;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import lombok.RequiredArgsConstructor;

/** Generates a producer's steady load: each thread runs one round of every {@link Scenario} at a fixed rate. */
@RequiredArgsConstructor
final class Workload {

    static final String THREAD_NAME = "workload";

    private static final int THREAD_COUNT = 8;
    private static final long MAX_CATCH_UP_NANOS = TimeUnit.SECONDS.toNanos(3);

    private final RecordingProducer producer;
    private final List<Thread> threads = new ArrayList<>();
    private volatile boolean stopped;

    /** {@code messagesPerSecond} is the rate of {@link BasicScheduleScenario}. The other scenarios add about 20%. */
    void start(long seed, int messagesPerSecond) {
        long intervalNanos =
                TimeUnit.SECONDS.toNanos(THREAD_COUNT * BasicScheduleScenario.MESSAGES_PER_ROUND) / messagesPerSecond;
        Random seedGenerator = new Random(seed);
        for (int i = 0; i < THREAD_COUNT; i++) {
            Random random = new Random(seedGenerator.nextLong());
            threads.add(new Thread(() -> runProducerLoop(random, intervalNanos), THREAD_NAME));
        }
        threads.forEach(Thread::start);
    }

    void stop() throws InterruptedException {
        stopped = true;
        for (Thread thread : threads) {
            thread.join();
        }
    }

    private void runProducerLoop(Random random, long intervalNanos) {
        List<Scenario> scenarios = Stream.of(ScenarioType.values())
                .map(ScenarioType::createScenario)
                .toList();
        long nextRoundNanos = System.nanoTime() + random.nextLong(intervalNanos);
        while (!stopped) {
            if (System.nanoTime() - nextRoundNanos < 0) {
                // Clear any injected interrupt, which would make parkNanos return immediately.
                Thread.interrupted();
                LockSupport.parkNanos(nextRoundNanos - System.nanoTime());
                continue;
            }
            nextRoundNanos = Math.max(nextRoundNanos, System.nanoTime() - MAX_CATCH_UP_NANOS) + intervalNanos;
            try {
                scenarios.forEach(scenario -> scenario.produceMessages(producer, random));
            } catch (OutOfMemoryError | CompletionException ignored) {
                // The write stays unacknowledged in the event log: it may or may not have taken effect.
            }
        }
    }
}
