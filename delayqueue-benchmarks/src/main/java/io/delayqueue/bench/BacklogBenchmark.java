package io.delayqueue.bench;

import static io.delayqueue.bench.ResultRow.Target.atLeast;
import static io.delayqueue.bench.ResultRow.Target.atMost;

import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.bench.QueueAdapter.IdAddressable;
import io.delayqueue.engine.DelayQueueEngine;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.BiFunction;
import java.util.function.Supplier;

/**
 * Measures operations on a queue with many waiting messages. RDelayedQueue is excluded, because each remove or transfer
 * scans its whole backlog.
 */
final class BacklogBenchmark {

    private static final int MILLION = 1_000_000;
    private static final int CALLS_PER_ROUND = 5000;
    private static final String RESCHEDULE_ROW_NAME = "reschedule-million";
    private static final String CANCEL_ROW_NAME = "cancel-million";

    static final List<String> WRITE_ROW_NAMES = List.of(RESCHEDULE_ROW_NAME, CANCEL_ROW_NAME);

    private BacklogBenchmark() {}

    /** Measures the named rows of {@link #WRITE_ROW_NAMES}. Both libraries' backlogs are in Redis at the same time. */
    static List<ResultRow> measureWrites(BenchmarkContext context, List<String> rowNames) {
        List<IdAddressable> adapters = getIdAddressableAdapters(context);
        context.flushRedis();
        LoadGenerator.runInParallel(
                adapters.size(), adapters.size(), i -> adapters.get(i).createBacklog(MILLION));
        List<ResultRow> rows = new ArrayList<>();
        if (rowNames.contains(RESCHEDULE_ROW_NAME)) {
            rows.add(measureWriteRow(
                    context, "`reschedule`", (adapter, targets) -> adapter.timeReschedule(targets, MILLION, 32)));
        }
        if (rowNames.contains(CANCEL_ROW_NAME)) {
            rows.add(measureWriteRow(
                    context, "`cancel`", (adapter, targets) -> adapter.timeCancel(targets, MILLION, 32)));
        }
        return rows;
    }

    private static ResultRow measureWriteRow(
            BenchmarkContext context, String title, BiFunction<IdAddressable, MessageSet, Duration> calls) {
        Map<String, Supplier<Measurement>> benchmarksByName = new LinkedHashMap<>();
        for (IdAddressable adapter : getIdAddressableAdapters(context)) {
            AtomicInteger nextNumber = new AtomicInteger();
            benchmarksByName.put(adapter.getName(), () -> {
                MessageSet targets =
                        MessageSet.of(CALLS_PER_ROUND).withFirstNumber(nextNumber.getAndAdd(CALLS_PER_ROUND));
                return context.measureRate(targets.count(), () -> calls.apply(adapter, targets));
            });
        }
        return context.print(context.measureInterleaved(
                        title + ", 32 threads, 1,000,000 waiting, per second",
                        benchmarksByName,
                        WriteBenchmark.ROUND_COUNT,
                        () -> {})
                .compareWith(BullMqAdapter.NAME, atLeast(2)));
    }

    private static List<IdAddressable> getIdAddressableAdapters(BenchmarkContext context) {
        return context.adapters.stream()
                .filter(IdAddressable.class::isInstance)
                .map(IdAddressable.class::cast)
                .toList();
    }

    static List<ResultRow> measureMillionBacklog(BenchmarkContext context) {
        Map<String, Measurement> latenessByLibrary = new HashMap<>();
        for (IdAddressable adapter : getIdAddressableAdapters(context)) {
            context.flushRedis();
            adapter.createBacklog(MILLION);
            latenessByLibrary.put(
                    adapter.getName(),
                    context.measureMedian(roundIndex -> Measurement.of(adapter.measureLatenessP99Millis(750))));
        }
        ResultRow smallBacklogRow =
                new ResultRow("`cancel`, 1 thread, 1,000 waiting, µs", measureCancelMicros(context, 1000));
        return List.of(
                new ResultRow("Lateness p99 at 500 per second, 1,000,000 waiting, ms", latenessByLibrary)
                        .checkTarget(atMost(5)),
                smallBacklogRow,
                new ResultRow("`cancel`, 1 thread, 1,000,000 waiting, µs", measureCancelMicros(context, MILLION))
                        .compareWith("the time among 1,000", smallBacklogRow.getDelayQueueValue(), atMost(1.5)));
    }

    /** Returns the mean time of 5,000 cancels. After each 100, the messages are restored outside the timed section. */
    private static Measurement measureCancelMicros(BenchmarkContext context, int backlogSize) {
        context.flushRedis();
        context.delayQueue.timeBulkSchedule(MessageSet.of(backlogSize));
        DelayedMessage message =
                DelayedMessage.of(MessageSet.of(1).createPayload()).after(DelayQueueAdapter.HOUR);
        return context.measureMedian(roundIndex -> {
            Duration elapsed = Duration.ZERO;
            for (int firstIndex = roundIndex * 5000; firstIndex < (roundIndex + 1) * 5000; firstIndex += 100) {
                elapsed = elapsed.plus(
                        context.delayQueue.timeCancel(MessageSet.of(100).withFirstNumber(firstIndex), backlogSize, 1));
                List<DelayedMessage> restoredMessages = new ArrayList<>();
                for (int i = firstIndex; i < firstIndex + 100; i++) {
                    restoredMessages.add(message.id(MessageSet.formatId(MessageSet.permuteIndex(i, backlogSize))));
                }
                context.delayQueue.getService().scheduleAll(DelayQueueAdapter.QUEUE, restoredMessages);
            }
            return Measurement.of(elapsed.toNanos() / 1e3 / 5000);
        });
    }

    static List<ResultRow> measureFiveMillionBacklog(BenchmarkContext context) {
        context.flushRedis();
        context.delayQueue.timeBulkSchedule(MessageSet.of(MILLION / 2));
        ResultRow smallBacklogRow = new ResultRow(
                "Schedule and cancel, 32 threads, 500,000 waiting, µs per call", measureCallMicros(context));
        double smallBacklogHeapMegabytes = measureHeapMegabytes();
        List<Measurement> largeBacklogMeasurements = new ArrayList<>();
        double maxScriptMillis = context.measureMaxScriptMillis(() -> {
            context.delayQueue.timeBulkSchedule(MessageSet.of(9 * MILLION / 2).withFirstNumber(MILLION / 2));
            largeBacklogMeasurements.add(measureCallMicros(context));
            largeBacklogMeasurements.add(Measurement.of(measureHeapMegabytes()));
            largeBacklogMeasurements.add(
                    context.measureMedian(roundIndex -> measureOrderWorkload(context, roundIndex)));
            largeBacklogMeasurements.add(context.measureDrainRate(
                    context.delayQueue, MessageSet.of(100_000).withFirstNumber(40 * MILLION), 16, 0));
        });
        return List.of(
                smallBacklogRow,
                new ResultRow(
                                "Schedule and cancel, 32 threads, 5,000,000 waiting, µs per call",
                                largeBacklogMeasurements.get(0))
                        .compareWith("the time at 500,000", smallBacklogRow.getDelayQueueValue(), atMost(1.3)),
                new ResultRow("Live heap at 5,000,000 waiting, MB", largeBacklogMeasurements.get(1))
                        .compareWith(
                                String.format(Locale.ROOT, "the %.1f MB at 500,000", smallBacklogHeapMegabytes),
                                smallBacklogHeapMegabytes,
                                atMost(1.1)),
                new ResultRow(
                        "Order system over 5,000,000 waiting: 32 threads, 90% cancelled, orders per second",
                        largeBacklogMeasurements.get(2)),
                new ResultRow(
                        "Drain a burst of 100,000 over 5,000,000 waiting, 16 workers, per second",
                        largeBacklogMeasurements.get(3)),
                new ResultRow(
                                "Longest script while filling to 5,000,000 and in the rows above, ms",
                                Measurement.of(maxScriptMillis))
                        .checkTarget(atMost(10)));
    }

    private static Measurement measureCallMicros(BenchmarkContext context) {
        MessageSet messageSet = MessageSet.of(50_000).withFirstNumber(10 * MILLION);
        DelayQueueService service = context.delayQueue.getService();
        return context.measureMedian(roundIndex -> {
            Measurement rate = context.measureRate(
                    2 * messageSet.count(),
                    () -> context.delayQueue
                            .timeSchedule(messageSet, 32)
                            .plus(LoadGenerator.runInParallel(
                                    messageSet.count(),
                                    32,
                                    i -> service.cancel(DelayQueueAdapter.QUEUE, messageSet.getId(i)))));
            return new Measurement(1e6 / rate.value(), 0, rate.cpuMicros());
        });
    }

    /** Schedules a timeout for each order. 90% are cancelled 1,000 orders later, and 10% are delivered after 20 ms. */
    private static Measurement measureOrderWorkload(BenchmarkContext context, int roundIndex) {
        MessageSet orders = MessageSet.of(50_000).withFirstNumber((20 + roundIndex) * MILLION);
        DelayQueueService service = context.delayQueue.getService();
        DelayedMessage message = DelayedMessage.of(orders.createPayload());
        LongAdder timedOutCount = new LongAdder();
        try (DelayQueueEngine consumer = context.delayQueue
                .createEngineBuilder(16)
                .handler(String.class, CountingHandler.of(DelayQueueAdapter.QUEUE, timedOutCount, 0))
                .build()) {
            consumer.start();
            return context.measureRate(
                    orders.count(),
                    () -> LoadGenerator.measureDuration(() -> {
                        LoadGenerator.runInParallel(orders.count() + 1000, 32, i -> {
                            if (i < orders.count()) {
                                service.schedule(
                                        DelayQueueAdapter.QUEUE,
                                        message.id(orders.getId(i))
                                                .after(i % 10 == 0 ? Duration.ofMillis(20) : DelayQueueAdapter.HOUR));
                            }
                            if (i >= 1000 && i % 10 != 0) {
                                service.cancel(DelayQueueAdapter.QUEUE, orders.getId(i - 1000));
                            }
                        });
                        LoadGenerator.waitUntil(() -> timedOutCount.sum() >= orders.count() / 10);
                    }));
        }
    }

    private static double measureHeapMegabytes() {
        ManagementFactory.getMemoryMXBean().gc();
        return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed() / 1e6;
    }
}
