package io.delayqueue.bench;

import io.delayqueue.testbed.RedisServer;
import java.lang.management.CompilationMXBean;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.IntConsumer;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;

/** Owns the Redis server and the adapters of all libraries, and provides the measurement methods. Not thread-safe. */
final class BenchmarkContext implements AutoCloseable {

    static final int ROUND_COUNT = 3;

    private static final Duration MAX_WARM_UP_DURATION = Duration.ofSeconds(15);
    private static final int MAX_WARM_UP_ROUNDS = 15;
    /** The fraction of a round during which the JIT compiler may run, for the round to end the warm-up. */
    private static final double MAX_COMPILATION_FRACTION = 0.1;

    final RedisServer redis = RedisServer.start("--slowlog-log-slower-than", "-1", "--slowlog-max-len", "100000");
    final boolean quickRun;

    private final List<ResultRow> printedRows = new ArrayList<>();
    private final @Nullable Path bullMqScript;
    private final List<Runnable> closeActions = new ArrayList<>();
    final RedissonClient client;
    final ProducerApplication application;
    final DelayQueueAdapter delayQueue;
    final List<QueueAdapter> adapters;

    BenchmarkContext(boolean quickRun, @Nullable Path bullMqScript) {
        this.quickRun = quickRun;
        this.bullMqScript = bullMqScript;
        this.application = new ProducerApplication(redis.getPort());
        closeActions.add(application::close);
        this.client = createClient(redis.getPort());
        this.adapters = createAdapters(client, redis.getPort());
        this.delayQueue = (DelayQueueAdapter) adapters.get(0);
    }

    /** Creates a client with Redisson's defaults, except for a pool large enough for 256 threads blocked in take(). */
    RedissonClient createClient(int port) {
        Config config = new Config();
        config.useSingleServer().setAddress("redis://127.0.0.1:" + port).setConnectionPoolSize(300);
        RedissonClient newClient = Redisson.create(config);
        closeActions.add(0, newClient::shutdown);
        return newClient;
    }

    /** Creates one adapter per library, delayqueue's first. delayqueue writes through {@link #application}. */
    List<QueueAdapter> createAdapters(RedissonClient redissonClient, int port) {
        List<QueueAdapter> newAdapters = new ArrayList<>(
                List.of(new DelayQueueAdapter(application, redissonClient), new RDelayedQueueAdapter(redissonClient)));
        if (bullMqScript != null) {
            newAdapters.add(new BullMqAdapter(bullMqScript, port));
        }
        newAdapters.forEach(adapter -> closeActions.add(0, adapter::close));
        return newAdapters;
    }

    /** Closes the {@code resourceCount} most recently created clients and adapters. */
    void closeNewestResources(int resourceCount) {
        List<Runnable> newestCloseActions = closeActions.subList(0, resourceCount);
        newestCloseActions.forEach(Runnable::run);
        newestCloseActions.clear();
    }

    /** Prints {@code row} unless it has been printed, and returns it. */
    ResultRow print(ResultRow row) {
        if (!printedRows.contains(row)) {
            printedRows.add(row);
            System.out.println(row.toMarkdown());
        }
        return row;
    }

    Optional<ResultRow> findRow(String label) {
        return printedRows.stream().filter(row -> row.label.equals(label)).findFirst();
    }

    /** Alternates between the adapters for a warm-up and then for {@code roundCount} rounds, each on an empty Redis. */
    <C extends QueueAdapter> ResultRow measureInterleaved(
            String label, List<C> selectedAdapters, int roundCount, Function<C, Measurement> benchmark) {
        Map<String, Supplier<Measurement>> benchmarksByName = new LinkedHashMap<>();
        selectedAdapters.forEach(adapter -> benchmarksByName.put(adapter.getName(), () -> benchmark.apply(adapter)));
        return measureInterleaved(label, benchmarksByName, roundCount);
    }

    ResultRow measureInterleaved(String label, Map<String, Supplier<Measurement>> benchmarksByName, int roundCount) {
        return measureInterleaved(label, benchmarksByName, roundCount, this::flushRedis);
    }

    ResultRow measureInterleaved(
            String label,
            Map<String, Supplier<Measurement>> benchmarksByName,
            int roundCount,
            Runnable beforeEachRound) {
        warmUp(roundIndex -> measureRounds(label, benchmarksByName, 1, beforeEachRound));
        return measureRounds(label, benchmarksByName, roundCount, beforeEachRound);
    }

    /** Alternates between the benchmarks without a warm-up, and returns the median of each. */
    ResultRow measureRounds(
            String label,
            Map<String, Supplier<Measurement>> benchmarksByName,
            int roundCount,
            Runnable beforeEachRound) {
        Map<String, List<Measurement>> samplesByName = new LinkedHashMap<>();
        for (int roundIndex = 0; roundIndex < roundCount; roundIndex++) {
            benchmarksByName.forEach((name, benchmark) -> {
                beforeEachRound.run();
                samplesByName.computeIfAbsent(name, key -> new ArrayList<>()).add(benchmark.get());
            });
        }
        Map<String, Measurement> medians = new LinkedHashMap<>();
        samplesByName.forEach((name, measurements) -> medians.put(name, Measurement.computeMedian(measurements)));
        return new ResultRow(label, medians);
    }

    ResultRow measureSingleAdapter(
            String label, DelayQueueAdapter adapter, Function<DelayQueueAdapter, Measurement> benchmark) {
        return measureInterleaved(label, List.of(adapter), 3, benchmark);
    }

    /** Warms up and measures without flushing Redis. {@code benchmark} receives the round index, warm-up included. */
    Measurement measureMedian(IntFunction<Measurement> benchmark) {
        int firstRoundIndex = warmUp(benchmark);
        return Measurement.computeMedian(IntStream.range(firstRoundIndex, firstRoundIndex + ROUND_COUNT)
                .mapToObj(benchmark)
                .toList());
    }

    /** Runs rounds until the JIT compiler is almost idle during one, and returns their count. */
    private static int warmUp(IntFunction<?> round) {
        CompilationMXBean compiler = ManagementFactory.getCompilationMXBean();
        long deadlineNanos = System.nanoTime() + MAX_WARM_UP_DURATION.toNanos();
        for (int roundCount = 1; ; roundCount++) {
            long initialCompilationMillis = compiler.getTotalCompilationTime();
            long startNanos = System.nanoTime();
            var unused = round.apply(roundCount - 1);
            long endNanos = System.nanoTime();
            double compilationNanos = (compiler.getTotalCompilationTime() - initialCompilationMillis) * 1e6;
            if (compilationNanos < MAX_COMPILATION_FRACTION * (endNanos - startNanos)
                    || roundCount == MAX_WARM_UP_ROUNDS
                    || endNanos - deadlineNanos >= 0) {
                return roundCount;
            }
        }
    }

    /** Returns operations per second, and Redis's CPU time per operation. {@code action} returns its duration. */
    Measurement measureRate(int operationCount, Supplier<Duration> action) {
        double initialCpuSeconds = getRedisCpuSeconds();
        Duration elapsed = action.get();
        return new Measurement(
                operationCount * 1e9 / elapsed.toNanos(),
                0,
                (getRedisCpuSeconds() - initialCpuSeconds) * 1e6 / operationCount);
    }

    /** Returns calls per second from {@code threadCount} threads, Redis's CPU time per call, and p50 and p99. */
    Measurement measureCalls(int operationCount, int threadCount, IntConsumer operation) {
        return measureCalls(operationCount, threadCount, operation, () -> {});
    }

    /** The rate includes the time of {@code finalAction}, which runs after the last call. */
    Measurement measureCalls(int operationCount, int threadCount, IntConsumer operation, Runnable finalAction) {
        long[] durationsNanos = new long[operationCount];
        Measurement rate = measureRate(
                operationCount,
                () -> LoadGenerator.runInParallel(operationCount, threadCount, i -> {
                            long startNanos = System.nanoTime();
                            operation.accept(i);
                            durationsNanos[i] = System.nanoTime() - startNanos;
                        })
                        .plus(LoadGenerator.measureDuration(finalAction)));
        Arrays.sort(durationsNanos);
        return new Measurement(
                rate.value(),
                0,
                rate.cpuMicros(),
                durationsNanos[operationCount / 2] / 1e6,
                durationsNanos[operationCount * 99 / 100] / 1e6);
    }

    Measurement measureDrainRate(QueueAdapter adapter, MessageSet messageSet, int workerCount, int handlerMillis) {
        adapter.createDueBacklog(messageSet);
        return measureRate(messageSet.count(), () -> adapter.timeDrain(messageSet.count(), workerCount, handlerMillis));
    }

    private double getRedisCpuSeconds() {
        return Double.parseDouble(redis.getInfoField("used_cpu_sys"))
                + Double.parseDouble(redis.getInfoField("used_cpu_user"));
    }

    /** Returns the total time that Redis has spent in scripts. */
    long getScriptMicros() {
        return sumCommandStats("eval[^:]*", "usec");
    }

    long getScriptCount() {
        return sumCommandStats("eval[^:]*", "calls");
    }

    /** Returns the sum of an {@code INFO commandstats} field over the commands that match {@code commandPattern}. */
    long sumCommandStats(String commandPattern, String field) {
        return Pattern.compile("cmdstat_" + commandPattern + ":.*?\\b" + field + "=(\\d+)")
                .matcher(String.valueOf(redis.executeCommand("INFO", "commandstats")))
                .results()
                .mapToLong(match -> Long.parseLong(match.group(1)))
                .sum();
    }

    long getRedisMemoryBytes() {
        return Long.parseLong(redis.getInfoField("used_memory"));
    }

    /** Returns the duration of the slowest Lua script during {@code action}, or 1 if none took 1 ms or more. */
    double measureMaxScriptMillis(Runnable action) {
        redis.executeCommand("SLOWLOG", "RESET");
        redis.executeCommand("CONFIG", "SET", "slowlog-log-slower-than", "1000");
        action.run();
        redis.executeCommand("CONFIG", "SET", "slowlog-log-slower-than", "-1");
        List<?> entries = (List<?>) Objects.requireNonNull(redis.executeCommand("SLOWLOG", "GET", "100000"));
        return entries.stream()
                        .map(entry -> (List<?>) entry)
                        .filter(entry ->
                                String.valueOf(((List<?>) entry.get(3)).get(0)).startsWith("EVAL"))
                        .mapToLong(entry -> (Long) entry.get(2))
                        .max()
                        .orElse(1000)
                / 1000.0;
    }

    void flushRedis() {
        redis.executeCommand("FLUSHALL");
    }

    @Override
    public void close() {
        closeNewestResources(closeActions.size());
        redis.close();
    }
}
