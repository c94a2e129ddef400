package io.delayqueue.bench;

import static io.delayqueue.bench.ResultRow.Target.NONE;
import static io.delayqueue.bench.ResultRow.Target.atMost;

import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.engine.EngineBuilder;
import io.delayqueue.redis.RedisStore;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.IntStream;

/** Counts the Redis commands of consumers that have little or no work, including the commands that scripts call. */
final class IdleBenchmark {

    private static final int IDLE_QUEUE_COUNT = 100;
    private static final int IDLE_SECONDS = 60;
    private static final int STARTUP_MILLIS = 6000;
    private static final int DUE_MESSAGE_COUNT = 40;
    private static final Duration MESSAGE_DELAY = Duration.ofMillis(100);

    private final BenchmarkContext context;
    private final LongAdder handledCount = new LongAdder();

    private IdleBenchmark(BenchmarkContext context) {
        this.context = context;
    }

    static List<ResultRow> measureIdleQueues(BenchmarkContext context) {
        IdleBenchmark benchmark = new IdleBenchmark(context);
        List<String> queueCodes = IntStream.range(0, IDLE_QUEUE_COUNT)
                .mapToObj(i -> "tenant-" + i)
                .toList();
        Measurement commandRate = benchmark.countCommands(
                1, queueCodes, IDLE_QUEUE_COUNT * IDLE_SECONDS, () -> LoadGenerator.sleepMillis(IDLE_SECONDS * 1000L));
        return List.of(new ResultRow("An idle queue on one instance, commands per second", commandRate)
                .checkTarget(atMost(1)));
    }

    static List<ResultRow> measureDueMessages(BenchmarkContext context) {
        return List.of(
                new IdleBenchmark(context).measureDueMessages(2).checkTarget(NONE),
                new IdleBenchmark(context).measureDueMessages(20).checkTarget(atMost(80)));
    }

    private ResultRow measureDueMessages(int instanceCount) {
        return new ResultRow(
                "Schedule and deliver a message, " + instanceCount + " idle instances, commands",
                countCommands(
                        instanceCount,
                        List.of(DelayQueueAdapter.QUEUE),
                        DUE_MESSAGE_COUNT,
                        this::deliverMessagesOneByOne));
    }

    private void deliverMessagesOneByOne() {
        for (int i = 1; i <= DUE_MESSAGE_COUNT; i++) {
            int expectedCount = i;
            context.application.service.schedule(DelayQueueAdapter.QUEUE, Comparisons.MESSAGE.after(MESSAGE_DELAY));
            LoadGenerator.waitUntil(() -> handledCount.sum() >= expectedCount);
            // Lets the acknowledgement and the other instances' claims finish.
            LoadGenerator.sleepMillis(50);
        }
    }

    /** Starts the instances, each with its own client, and returns the commands during {@code action} per unit. */
    private Measurement countCommands(int instanceCount, List<String> queueCodes, int unitCount, Runnable action) {
        context.flushRedis();
        List<DelayQueueEngine> engines = new ArrayList<>();
        try {
            for (int i = 0; i < instanceCount; i++) {
                EngineBuilder builder =
                        DelayQueueEngine.builder(new RedisStore(context.createClient(context.redis.getPort())));
                queueCodes.forEach(
                        queueCode -> builder.handler(String.class, CountingHandler.of(queueCode, handledCount, 0)));
                engines.add(builder.build());
            }
            engines.forEach(DelayQueueEngine::start);
            LoadGenerator.sleepMillis(STARTUP_MILLIS);
            long initialCount = getCommandCount();
            action.run();
            return Measurement.of((double) (getCommandCount() - initialCount) / unitCount);
        } finally {
            engines.forEach(DelayQueueEngine::close);
            context.closeNewestResources(engines.size());
        }
    }

    /** Excludes {@code PING}, which a Redisson client sends on each pooled connection with or without a queue. */
    private long getCommandCount() {
        return context.sumCommandStats("(?!ping:)[^:]+", "calls");
    }
}
