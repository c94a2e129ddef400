package io.delayqueue.bench;

import io.delayqueue.testbed.Polling;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.IntConsumer;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** Generates and times load, in the same way for every library in this JVM. */
final class LoadGenerator {

    private static final ExecutorService EXECUTOR = Executors.newCachedThreadPool(task -> {
        Thread thread = new Thread(task, "bench");
        thread.setDaemon(true);
        return thread;
    });

    private LoadGenerator() {}

    static Duration measureDuration(Runnable action) {
        long startNanos = System.nanoTime();
        action.run();
        return Duration.ofNanos(System.nanoTime() - startNanos);
    }

    static Duration runInParallel(int operationCount, int threadCount, IntConsumer operation) {
        AtomicInteger nextIndex = new AtomicInteger();
        Runnable callerTask = () -> {
            for (int index = nextIndex.getAndIncrement(); index < operationCount; index = nextIndex.getAndIncrement()) {
                operation.accept(index);
            }
        };
        return measureDuration(() -> IntStream.range(0, threadCount)
                .mapToObj(i -> runAsync(callerTask))
                .toList()
                .forEach(CompletableFuture::join));
    }

    /** Runs the operations from one thread, with at most {@code maxInFlight} incomplete at a time. */
    static Duration runPipelined(int operationCount, int maxInFlight, IntFunction<CompletionStage<?>> operation) {
        CompletableFuture<?>[] inFlightFutures = new CompletableFuture<?>[maxInFlight];
        return measureDuration(() -> {
            for (int index = 0; index < operationCount + maxInFlight; index++) {
                if (index >= maxInFlight) {
                    inFlightFutures[index % maxInFlight].join();
                }
                if (index < operationCount) {
                    inFlightFutures[index % maxInFlight] =
                            operation.apply(index).toCompletableFuture();
                }
            }
        });
    }

    static CompletableFuture<Void> runAsync(Runnable action) {
        return CompletableFuture.runAsync(action, EXECUTOR);
    }

    /** Runs the operations from one thread, at 500 per second. */
    static void runAtFixedRate(int operationCount, IntConsumer operation) {
        long startNanos = System.nanoTime();
        for (int index = 0; index < operationCount; index++) {
            LockSupport.parkNanos(startNanos + TimeUnit.MILLISECONDS.toNanos(2L * index) - System.nanoTime());
            operation.accept(index);
        }
    }

    static void sleepMillis(long millis) {
        long deadlineNanos = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(millis);
        for (long remainingNanos = deadlineNanos - System.nanoTime();
                remainingNanos > 0;
                remainingNanos = deadlineNanos - System.nanoTime()) {
            LockSupport.parkNanos(remainingNanos);
        }
    }

    /** Polls every millisecond, which bounds the error that the wait adds to a timed section. */
    static void waitUntil(BooleanSupplier condition) {
        Polling.await("the workload has finished", Duration.ofMillis(1), Duration.ofMinutes(5))
                .until(condition::getAsBoolean);
    }

    static double getMillisSince(long epochMillis) {
        return ChronoUnit.MICROS.between(Instant.ofEpochMilli(epochMillis), Instant.now()) / 1000.0;
    }

    static double computeP99(List<Double> values) {
        return values.stream().sorted().toList().get((int) (values.size() * 0.99));
    }
}
