package io.delayqueue.bench;

import io.delayqueue.DelayedMessage;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.engine.EngineBuilder;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.testbed.LatencyProxy;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.atomic.LongAdder;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;

/**
 * Measures one engine with handlers for 5,000 queues, the maximum per instance. Redis has 1 ms of added latency, and
 * the engine shares a default Redisson client with the application's own commands.
 */
final class ManyQueuesBenchmark {

    private static final int QUEUE_COUNT = 5000;

    private ManyQueuesBenchmark() {}

    static List<ResultRow> measureManyQueues(BenchmarkContext context) {
        context.flushRedis();
        try (LatencyProxy proxy = LatencyProxy.start(context.redis, Duration.ofMillis(1))) {
            Config config = new Config();
            config.useSingleServer().setAddress("redis://127.0.0.1:" + proxy.getPort());
            RedissonClient client = Redisson.create(config);
            try {
                return measureRows(context, client);
            } finally {
                client.shutdown();
            }
        }
    }

    private static List<ResultRow> measureRows(BenchmarkContext context, RedissonClient client) {
        List<Double> latenessMillis = Collections.synchronizedList(new ArrayList<>());
        LongAdder handledCount = new LongAdder();
        EngineBuilder builder = DelayQueueEngine.builder(new RedisStore(client));
        for (int i = 0; i < QUEUE_COUNT; i++) {
            builder.handler(
                    String.class,
                    new CountingHandler(
                            "tenant-" + i,
                            handledCount,
                            (dueEpochMillis, delivery) ->
                                    latenessMillis.add(LoadGenerator.getMillisSince(Long.parseLong(dueEpochMillis)))));
        }
        List<ResultRow> rows = new ArrayList<>();
        try (DelayQueueEngine engine = builder.build()) {
            rows.add(new ResultRow("5,000 handled queues, 1 ms round trip: start, s", measureSeconds(engine::start)));
            LoadGenerator.sleepMillis(5000);
            Duration initialCpuTime = getProcessCpuTime();
            long startNanos = System.nanoTime();
            Measurement applicationCommandRate = context.measureCalls(
                    2000, 1, i -> client.getAtomicLong("counter").incrementAndGet());
            double usedCores =
                    (double) getProcessCpuTime().minus(initialCpuTime).toNanos() / (System.nanoTime() - startNanos);
            rows.add(new ResultRow(
                    "5,000 handled queues: the application's own commands, 1 thread, per second",
                    applicationCommandRate));
            rows.add(new ResultRow(
                    "5,000 handled queues: cores used by the JVM, including the proxy", Measurement.of(usedCores)));
            LoadGenerator.runAtFixedRate(QUEUE_COUNT, i -> {
                long dueEpochMillis = System.currentTimeMillis() + 500;
                engine.service()
                        .scheduleAsync(
                                "tenant-" + i,
                                DelayedMessage.of(Long.toString(dueEpochMillis))
                                        .at(Instant.ofEpochMilli(dueEpochMillis)));
            });
            LoadGenerator.waitUntil(() -> handledCount.sum() >= QUEUE_COUNT);
            rows.add(new ResultRow(
                    "5,000 handled queues: lateness p99 of each first message, at 500 per second, ms",
                    Measurement.of(LoadGenerator.computeP99(latenessMillis))));
            rows.add(new ResultRow(
                    "5,000 handled queues: stop, s",
                    measureSeconds(() -> engine.stop(Duration.ofSeconds(25)).join())));
        }
        return rows;
    }

    private static Measurement measureSeconds(Runnable action) {
        return Measurement.of(LoadGenerator.measureDuration(action).toNanos() / 1e9);
    }

    private static Duration getProcessCpuTime() {
        return ProcessHandle.current().info().totalCpuDuration().orElseThrow();
    }
}
