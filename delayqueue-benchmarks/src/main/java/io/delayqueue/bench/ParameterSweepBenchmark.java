package io.delayqueue.bench;

import static io.delayqueue.bench.ResultRow.Target.NONE;
import static io.delayqueue.bench.ResultRow.Target.atLeast;
import static io.delayqueue.bench.ResultRow.Target.atMost;

import io.delayqueue.QueueSettings;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.testbed.LatencyProxy;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Measures schedule and drain with varied payload sizes, latencies, and worker, queue and instance counts. */
final class ParameterSweepBenchmark {

    private ParameterSweepBenchmark() {}

    static List<ResultRow> measurePayloadSizes(BenchmarkContext context) {
        List<ResultRow> rows = new ArrayList<>();
        for (MessageSet messageSet : List.of(
                new MessageSet(0, 20_000, 20), new MessageSet(0, 20_000, 1000), new MessageSet(0, 1000, 100_000))) {
            String sizeLabel = messageSet.payloadBytes() < 1000
                    ? messageSet.payloadBytes() + " B"
                    : messageSet.payloadBytes() / 1000 + " KB";
            rows.add(measureSchedule(context, sizeLabel + " payloads", messageSet));
            rows.add(measureDrain(context, sizeLabel + " payloads", context.adapters, messageSet));
        }
        return rows;
    }

    /** Measures only the drain. {@link WriteBenchmark} measures writes with added latency. */
    static List<ResultRow> measureNetworkLatency(BenchmarkContext context) {
        try (LatencyProxy proxy = LatencyProxy.start(context.redis, Duration.ofMillis(1))) {
            List<QueueAdapter> highLatencyAdapters =
                    context.createAdapters(context.createClient(proxy.getPort()), proxy.getPort());
            ResultRow row = measureDrain(context, "1 ms round trip", highLatencyAdapters, MessageSet.of(20_000));
            context.closeNewestResources(highLatencyAdapters.size() + 1);
            return List.of(row);
        }
    }

    private static ResultRow measureSchedule(BenchmarkContext context, String parameterLabel, MessageSet messageSet) {
        return context.measureInterleaved(
                        "`schedule`, 32 threads, " + parameterLabel + ", per second",
                        context.adapters,
                        3,
                        adapter -> context.measureRate(messageSet.count(), () -> adapter.timeSchedule(messageSet, 32)))
                .compareWithFastestBaseline(NONE);
    }

    private static ResultRow measureDrain(
            BenchmarkContext context, String parameterLabel, List<QueueAdapter> adapters, MessageSet messageSet) {
        return context.measureInterleaved(
                        "Drain, 16 workers, " + parameterLabel + ", per second",
                        adapters,
                        3,
                        adapter -> context.measureDrainRate(adapter, messageSet, 16, 0))
                .compareWithFastestBaseline(NONE);
    }

    static List<ResultRow> measureWorkerCounts(BenchmarkContext context) {
        return List.of(
                context.measureInterleaved(
                                "Drain, 256 workers, per second",
                                context.adapters,
                                3,
                                adapter -> context.measureDrainRate(adapter, MessageSet.of(30_000), 256, 0))
                        .compareWithFastestBaseline(NONE),
                context.measureInterleaved(
                                "Drain, 256 workers, 20 ms handlers (at most 12,800), per second",
                                context.adapters,
                                3,
                                adapter -> context.measureDrainRate(adapter, MessageSet.of(20_000), 256, 20))
                        .compareWithFastestBaseline(NONE),
                context.measureInterleaved(
                        "Lateness p99 at 500 per second, nothing else waiting, ms",
                        context.adapters,
                        3,
                        adapter -> Measurement.of(adapter.measureLatenessP99Millis(750))));
    }

    static List<ResultRow> measureQueuesAndPartitions(BenchmarkContext context) {
        List<String> queueCodes =
                IntStream.range(0, 200).mapToObj(i -> "queue-" + i).toList();
        QueueSettings partitionedSettings =
                QueueSettings.DEFAULTS.toBuilder().partitions(3).build();
        MessageSet messageSet = MessageSet.of(100_000);
        DelayQueueAdapter manyQueuesAdapter = new DelayQueueAdapter(
                context.application, context.client, queueCodes, QueueSettings.DEFAULTS, UnaryOperator.identity());
        try (ProducerApplication partitionedApplication =
                new ProducerApplication(context.redis.getPort(), "--delayqueue.defaults.partitions=3")) {
            DelayQueueAdapter partitionedAdapter = new DelayQueueAdapter(
                    partitionedApplication,
                    context.client,
                    List.of("partitioned"),
                    partitionedSettings,
                    UnaryOperator.identity());
            return List.of(
                    context.measureSingleAdapter(
                            "Drain 200 queues, 1 worker each, per second",
                            manyQueuesAdapter,
                            adapter -> context.measureDrainRate(adapter, messageSet, 1, 0)),
                    context.measureSingleAdapter(
                            "`schedule`, 32 threads, 3 partitions on one Redis, per second",
                            partitionedAdapter,
                            adapter -> context.measureRate(
                                    messageSet.count(), () -> adapter.timeSchedule(messageSet, 32))),
                    context.measureSingleAdapter(
                            "Drain, 16 workers, 3 partitions on one Redis, per second",
                            partitionedAdapter,
                            adapter -> context.measureDrainRate(adapter, messageSet, 16, 0)));
        }
    }

    /** Simulates three instances in this JVM, each with its own client and engine. */
    static List<ResultRow> measureMultipleInstances(BenchmarkContext context) {
        MessageSet messageSet = MessageSet.of(4800);
        List<DelayQueueAdapter> instances = Stream.generate(
                        () -> new DelayQueueAdapter(context.application, context.createClient(context.redis.getPort())))
                .limit(3)
                .toList();
        List<Double> deviationPercentages = new ArrayList<>();
        ResultRow rateRow = context.measureSingleAdapter(
                "Drain, 3 instances of 16 workers, 20 ms handlers, per second", context.delayQueue, delayQueue -> {
                    delayQueue.createDueBacklog(messageSet);
                    List<LongAdder> handledCounts =
                            Stream.generate(LongAdder::new).limit(3).toList();
                    List<DelayQueueEngine> engines = IntStream.range(0, 3)
                            .mapToObj(i -> instances
                                    .get(i)
                                    .createEngineBuilder(16)
                                    .handler(
                                            String.class,
                                            CountingHandler.of(DelayQueueAdapter.QUEUE, handledCounts.get(i), 20))
                                    .build())
                            .toList();
                    Measurement measurement = context.measureRate(
                            messageSet.count(),
                            () -> DelayQueueAdapter.timeDrain(
                                    engines,
                                    () -> handledCounts.stream()
                                                    .mapToLong(LongAdder::sum)
                                                    .sum()
                                            >= messageSet.count()));
                    handledCounts.forEach(handledCount ->
                            deviationPercentages.add(Math.abs(handledCount.sum() * 300.0 / messageSet.count() - 100)));
                    return measurement;
                });
        context.closeNewestResources(3);
        return List.of(
                rateRow.compareWith("the ideal 2,400", 2400, atLeast(0.9)),
                new ResultRow(
                                "Maximum deviation of an instance from an equal share, %",
                                Measurement.of(Collections.max(deviationPercentages)))
                        .checkTarget(atMost(20)));
    }
}
