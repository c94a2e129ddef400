package io.delayqueue.bench;

import static io.delayqueue.bench.ResultRow.Target.atLeast;
import static io.delayqueue.bench.ResultRow.Target.atMost;

import io.delayqueue.DelayQueueAdmin;
import io.delayqueue.QueueSettings;
import io.delayqueue.admin.StoreAdmin;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.redis.RedisStore;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Function;
import java.util.function.Supplier;

/** Measures the overhead of recording the history of finished messages, and the duration of a lookup. */
final class HistoryBenchmark {

    private static final String BASELINE_NAME = "without history";
    private static final QueueSettings HISTORY_DISABLED_SETTINGS =
            QueueSettings.DEFAULTS.toBuilder().historySize(0).build();

    private HistoryBenchmark() {}

    static List<ResultRow> measureDrain(BenchmarkContext context) {
        return List.of(measureOverhead(
                context,
                "Drain, 16 workers",
                delayQueue -> context.measureDrainRate(delayQueue, MessageSet.of(100_000), 16, 0)));
    }

    static List<ResultRow> measureCancel(BenchmarkContext context) {
        return List.of(
                measureOverhead(
                        context,
                        "`cancel`, 32 threads",
                        delayQueue -> measureCancelRate(context, delayQueue, 40_000, 32)),
                measureOverhead(
                        context, "`cancel`, 1 thread", delayQueue -> measureCancelRate(context, delayQueue, 6000, 1)));
    }

    /** Reports only the ratio, since other rows already report the rate with history, which is the default. */
    private static ResultRow measureOverhead(
            BenchmarkContext context, String workloadLabel, Function<DelayQueueAdapter, Measurement> benchmark) {
        DelayQueueAdapter noHistoryAdapter = Comparisons.createAdapter(context, HISTORY_DISABLED_SETTINGS);
        Map<String, Supplier<Measurement>> benchmarksByName = new LinkedHashMap<>();
        benchmarksByName.put(
                DelayQueueAdapter.NAME, () -> benchmark.apply(applyHistorySetting(context, context.delayQueue, true)));
        benchmarksByName.put(
                BASELINE_NAME, () -> benchmark.apply(applyHistorySetting(context, noHistoryAdapter, false)));
        ResultRow rates = context.measureInterleaved(workloadLabel, benchmarksByName, 5);
        double ratio = rates.getDelayQueueValue()
                / rates.findMeasurement(BASELINE_NAME).orElseThrow().value();
        return new ResultRow(workloadLabel + ", rate with history / rate without", Measurement.of(ratio))
                .checkTarget(atLeast(0.9));
    }

    /** Runs a consumer briefly, because only consumers store a queue's history setting in Redis. */
    private static DelayQueueAdapter applyHistorySetting(
            BenchmarkContext context, DelayQueueAdapter delayQueue, boolean historyEnabled) {
        try (RedisStore store = new RedisStore(context.client);
                DelayQueueEngine consumer = delayQueue
                        .createEngineBuilder(1)
                        .handler(String.class, CountingHandler.of(DelayQueueAdapter.QUEUE, new LongAdder(), 0))
                        .build()) {
            delayQueue.getService().schedule(DelayQueueAdapter.QUEUE, Comparisons.MESSAGE);
            consumer.start();
            DelayQueueAdmin admin = new StoreAdmin(store.admin());
            LoadGenerator.waitUntil(() -> historyEnabled
                            == (admin.history(DelayQueueAdapter.QUEUE, "none").since() != null)
                    && delayQueue.getEngine().count(DelayQueueAdapter.QUEUE).waiting() == 0);
        }
        return delayQueue;
    }

    private static Measurement measureCancelRate(
            BenchmarkContext context, DelayQueueAdapter delayQueue, int messageCount, int threadCount) {
        delayQueue.timeBulkSchedule(MessageSet.of(messageCount));
        return context.measureRate(
                messageCount, () -> delayQueue.timeCancel(MessageSet.of(messageCount), messageCount, threadCount));
    }

    /** Looks up ids that have been trimmed from the history, so each lookup scans all of it. */
    static List<ResultRow> measureLookup(BenchmarkContext context) {
        MessageSet messageSet = MessageSet.of(300_000);
        context.flushRedis();
        context.delayQueue.scheduleAll(messageSet, i -> Comparisons.MESSAGE);
        context.delayQueue.timeDrain(messageSet.count(), 16, 0);
        try (RedisStore store = new RedisStore(context.client)) {
            DelayQueueAdmin admin = new StoreAdmin(store.admin());
            Comparisons.requireTrue(
                    admin.history(DelayQueueAdapter.QUEUE, messageSet.getId(messageSet.count() - 1))
                                    .finished()
                                    .size()
                            == 1,
                    "the history contains the last message");
            Comparisons.requireTrue(
                    admin.history(DelayQueueAdapter.QUEUE, messageSet.getId(0))
                            .finished()
                            .isEmpty(),
                    "the first message was trimmed from the history");
            List<Measurement> lookupDurations = new ArrayList<>();
            double maxScriptMillis = context.measureMaxScriptMillis(() -> lookupDurations.add(context.measureMedian(
                    roundIndex -> Measurement.of(LoadGenerator.measureDuration(
                                            () -> admin.history(DelayQueueAdapter.QUEUE, messageSet.getId(roundIndex)))
                                    .toNanos()
                            / 1e6))));
            return List.of(
                    new ResultRow("Look up an id in a full history, ms", lookupDurations.get(0))
                            .checkTarget(atMost(100)),
                    new ResultRow("Longest script of a history lookup, ms", Measurement.of(maxScriptMillis))
                            .checkTarget(atMost(10)));
        }
    }
}
