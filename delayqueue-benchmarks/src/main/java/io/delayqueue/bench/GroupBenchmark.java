package io.delayqueue.bench;

import static io.delayqueue.bench.Comparisons.MESSAGE;
import static io.delayqueue.bench.Comparisons.MILLION;
import static io.delayqueue.bench.ResultRow.Target.NONE;
import static io.delayqueue.bench.ResultRow.Target.atLeast;
import static io.delayqueue.bench.ResultRow.Target.atMost;

import io.delayqueue.DelayedMessage;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.testbed.LatencyProxy;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Function;

/** Measures ordered groups with default settings. Group names have 15 characters. */
final class GroupBenchmark {

    private static final MessageSet BURST_MESSAGES = MessageSet.of(100_000);
    private static final String DRAIN_LABEL = "Drain 100,000 over 10,000 ordered groups, 16 workers, per second";

    private GroupBenchmark() {}

    private static DelayedMessage createGroupedMessage(int groupCount, int messageNumber) {
        return MESSAGE.group(MessageSet.formatId(MessageSet.permuteIndex(messageNumber, groupCount)));
    }

    static List<ResultRow> measureDrain(BenchmarkContext context) {
        Measurement delayQueueResult = context.measureSingleAdapter(
                        DRAIN_LABEL,
                        context.delayQueue,
                        adapter -> measureDrainRate(context, adapter, BURST_MESSAGES, 10_000))
                .findMeasurement(DelayQueueAdapter.NAME)
                .orElseThrow();
        return List.of(createRowWithBullMq(
                        context,
                        DRAIN_LABEL,
                        delayQueueResult,
                        ThroughputBenchmark.DRAIN_LABEL,
                        baseline -> context.measureDrainRate(baseline, BURST_MESSAGES, 16, 0))
                .compareWith(BullMqAdapter.NAME, atLeast(2)));
    }

    static List<ResultRow> measureMemory(BenchmarkContext context) {
        Function<QueueAdapter, Measurement> ungroupedBenchmark =
                baseline -> ThroughputBenchmark.measureBytesPerMessage(context, baseline);
        return List.of(
                createRowWithBullMq(
                                context,
                                "Redis bytes per message, 10 in a group",
                                Comparisons.measureBytesPerMessage(context, i -> createGroupedMessage(10_000, i)),
                                ThroughputBenchmark.MEMORY_LABEL,
                                ungroupedBenchmark)
                        .compareWith(BullMqAdapter.NAME, atMost(0.6)),
                createRowWithBullMq(
                                context,
                                "Redis bytes per message, 1 in a group",
                                Comparisons.measureBytesPerMessage(context, i -> createGroupedMessage(100_000, i)),
                                ThroughputBenchmark.MEMORY_LABEL,
                                ungroupedBenchmark)
                        .compareWith(BullMqAdapter.NAME, NONE));
    }

    /** BullMQ's groups are a paid feature, so its column shows ungrouped messages, from an earlier row if present. */
    private static ResultRow createRowWithBullMq(
            BenchmarkContext context,
            String label,
            Measurement delayQueueResult,
            String ungroupedLabel,
            Function<QueueAdapter, Measurement> benchmark) {
        Map<String, Measurement> measurements = new HashMap<>(Map.of(DelayQueueAdapter.NAME, delayQueueResult));
        List<QueueAdapter> bullMqAdapters = context.adapters.stream()
                .filter(BullMqAdapter.class::isInstance)
                .toList();
        context.findRow(ungroupedLabel)
                .orElseGet(() -> context.measureInterleaved(ungroupedLabel, bullMqAdapters, 1, benchmark))
                .findMeasurement(BullMqAdapter.NAME)
                .ifPresent(measurement -> measurements.put(BullMqAdapter.NAME, measurement));
        return new ResultRow(label, measurements);
    }

    static List<ResultRow> measureSingleGroup(BenchmarkContext context) {
        try (LatencyProxy proxy = LatencyProxy.start(context.redis, Duration.ofMillis(1))) {
            ResultRow row = context.measureInterleaved(
                    "Drain one ordered group of 100,000, 1 ms round trip, per second",
                    List.of(new DelayQueueAdapter(context.application, context.createClient(proxy.getPort()))),
                    context.quickRun ? 1 : 3,
                    adapter -> measureDrainRate(context, adapter, BURST_MESSAGES, 1));
            context.closeNewestResources(1);
            return List.of(row.checkTarget(atLeast(10_000)));
        }
    }

    static Measurement measureDrainRate(
            BenchmarkContext context, DelayQueueAdapter consumer, MessageSet messageSet, int groupCount) {
        context.delayQueue.scheduleAll(messageSet, i -> createGroupedMessage(groupCount, i));
        return context.measureRate(messageSet.count(), () -> consumer.timeDrain(messageSet.count(), 16, 0));
    }

    /** Each round drains 50,000 of the 1,000,000 single-message groups. */
    static List<ResultRow> measureMillionGroups(BenchmarkContext context) {
        ResultRow tenPerGroupRow = context.findRow(DRAIN_LABEL)
                .orElseGet(() -> context.measureSingleAdapter(
                        DRAIN_LABEL,
                        context.delayQueue,
                        adapter -> measureDrainRate(context, adapter, BURST_MESSAGES, 10_000)));
        ResultRow onePerGroupRow = context.measureInterleaved(
                "Drain 10,000 groups of one message, 16 workers, µs per message",
                List.of(context.delayQueue),
                9,
                adapter -> toMicrosPerMessage(measureDrainRate(context, adapter, MessageSet.of(10_000), 10_000)));
        context.flushRedis();
        List<Measurement> millionGroupMeasurements = new ArrayList<>();
        double maxScriptMillis = context.measureMaxScriptMillis(() -> {
            context.delayQueue.scheduleAll(MessageSet.of(MILLION), i -> createGroupedMessage(MILLION, i));
            millionGroupMeasurements.add(context.measureMedian(roundIndex -> toMicrosPerMessage(
                    context.measureRate(50_000, () -> context.delayQueue.timeDrain(50_000, 16, 0)))));
        });
        return List.of(
                onePerGroupRow,
                new ResultRow(
                                "Drain 1,000,000 groups of one message, 16 workers, µs per message",
                                millionGroupMeasurements.get(0))
                        .compareWith("the row above", onePerGroupRow.getDelayQueueValue(), atMost(1.5))
                        .compareWith(
                                "the time in 10,000 groups of ten",
                                1e6 / tenPerGroupRow.getDelayQueueValue(),
                                atMost(1.5)),
                new ResultRow(
                                "Longest script while filling and draining 1,000,000 groups, ms",
                                Measurement.of(maxScriptMillis))
                        .checkTarget(atMost(10)));
    }

    private static Measurement toMicrosPerMessage(Measurement rate) {
        return new Measurement(1e6 / rate.value(), 0, rate.cpuMicros());
    }

    static List<ResultRow> measureFairness(BenchmarkContext context) {
        context.flushRedis();
        context.delayQueue.scheduleAll(MessageSet.of(MILLION), i -> MESSAGE.group("large"));
        String labelPrefix = "A new group's longest wait behind 1,000,000 due of another, ";
        return List.of(
                new ResultRow(labelPrefix + "1 worker, 1 ms handlers, ms", measureMaxWait(context, 1, 1))
                        .checkTarget(atMost(50)),
                new ResultRow(labelPrefix + "16 workers, empty handlers, ms", measureMaxWait(context, 16, 0))
                        .checkTarget(atMost(50)));
    }

    /** Returns the maximum time from {@code schedule} to the handler's start, over 50 messages after 10 for warm-up. */
    private static Measurement measureMaxWait(BenchmarkContext context, int workerCount, int handlerMillis) {
        Map<String, CompletableFuture<Long>> startFuturesById = new ConcurrentHashMap<>();
        LongAdder handledCount = new LongAdder();
        CountingHandler handler = new CountingHandler(DelayQueueAdapter.QUEUE, handledCount, (payload, delivery) -> {
            CompletableFuture<Long> startFuture = startFuturesById.get(delivery.id());
            if (startFuture != null) {
                startFuture.complete(System.nanoTime());
            }
            LoadGenerator.sleepMillis(handlerMillis);
        });
        List<Measurement> waitTimes = new ArrayList<>();
        try (DelayQueueEngine consumer = context.delayQueue
                .createEngineBuilder(workerCount)
                .handler(String.class, handler)
                .build()) {
            consumer.start();
            LoadGenerator.waitUntil(() -> handledCount.sum() >= 500);
            for (int i = 0; i < 60; i++) {
                String id = "new-" + i;
                CompletableFuture<Long> startFuture = new CompletableFuture<>();
                startFuturesById.put(id, startFuture);
                long scheduledAtNanos = System.nanoTime();
                context.delayQueue
                        .getService()
                        .schedule(DelayQueueAdapter.QUEUE, MESSAGE.id(id).group(id));
                waitTimes.add(Measurement.of(
                        (startFuture.orTimeout(1, TimeUnit.MINUTES).join() - scheduledAtNanos) / 1e6));
                LoadGenerator.sleepMillis(i % 20);
            }
        }
        return Measurement.computeMax(waitTimes.subList(10, waitTimes.size()));
    }
}
