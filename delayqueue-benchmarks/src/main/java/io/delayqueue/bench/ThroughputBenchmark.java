package io.delayqueue.bench;

import static io.delayqueue.bench.ResultRow.Target.NONE;
import static io.delayqueue.bench.ResultRow.Target.atLeast;
import static io.delayqueue.bench.ResultRow.Target.atMost;

import java.util.List;

/** Measures schedule rate, drain rate and memory per message on an empty Redis, for every library. */
final class ThroughputBenchmark {

    static final String DRAIN_LABEL = "Drain a burst of 100,000, 16 workers, per second";
    static final String MEMORY_LABEL = "Redis bytes per waiting message";

    private ThroughputBenchmark() {}

    static List<ResultRow> measureSchedule(BenchmarkContext context) {
        MessageSet smallMessageSet = MessageSet.of(10_000);
        MessageSet largeMessageSet = MessageSet.of(50_000);
        ResultRow bulkRow = context.measureInterleaved(
                "`scheduleAll`, or the peer's bulk call, per second",
                context.adapters,
                BenchmarkContext.ROUND_COUNT,
                adapter ->
                        context.measureRate(largeMessageSet.count(), () -> adapter.timeBulkSchedule(largeMessageSet)));
        ResultRow asyncRow = context.measureInterleaved(
                "`scheduleAsync`, or the peer's pipelined call, per second",
                context.adapters,
                BenchmarkContext.ROUND_COUNT,
                adapter -> context.measureRate(
                        largeMessageSet.count(), () -> adapter.timePipelinedSchedule(largeMessageSet)));
        return List.of(
                measureScheduleRate(context, "`schedule`, 1 thread, per second", smallMessageSet, 1)
                        .compareWith(RDelayedQueueAdapter.NAME, NONE)
                        .compareWith(BullMqAdapter.NAME, atLeast(1.3)),
                measureScheduleRate(context, "`schedule`, 32 threads, per second", largeMessageSet, 32)
                        .compareWithFastestBaseline(NONE),
                bulkRow.compareWithFastestBaseline(NONE),
                asyncRow.compareWithFastestBaseline(atLeast(4)));
    }

    private static ResultRow measureScheduleRate(
            BenchmarkContext context, String label, MessageSet messageSet, int callerCount) {
        return context.measureInterleaved(
                label,
                context.adapters,
                BenchmarkContext.ROUND_COUNT,
                adapter -> adapter instanceof QueueAdapter.InProcess inProcessAdapter
                        ? context.measureCalls(
                                messageSet.count(), callerCount, inProcessAdapter.createScheduleOperation(messageSet))
                        : context.measureRate(messageSet.count(), () -> adapter.timeSchedule(messageSet, callerCount)));
    }

    static List<ResultRow> measureDrain(BenchmarkContext context) {
        MessageSet largeMessageSet = MessageSet.of(100_000);
        MessageSet smallMessageSet = MessageSet.of(20_000);
        List<QueueAdapter> jvmAdapters = context.adapters.subList(0, 2);
        return List.of(
                context.measureInterleaved(
                                DRAIN_LABEL,
                                context.adapters,
                                3,
                                adapter -> context.measureDrainRate(adapter, largeMessageSet, 16, 0))
                        .compareWith(RDelayedQueueAdapter.NAME, atLeast(4))
                        .compareWith(BullMqAdapter.NAME, atLeast(8)),
                context.measureInterleaved(
                                "Drain, 1 worker, per second",
                                jvmAdapters,
                                3,
                                adapter -> context.measureDrainRate(adapter, smallMessageSet, 1, 0))
                        .compareWith(RDelayedQueueAdapter.NAME, atLeast(4)));
    }

    static List<ResultRow> measureMemory(BenchmarkContext context) {
        return List.of(context.measureInterleaved(
                        MEMORY_LABEL, context.adapters, 1, adapter -> measureBytesPerMessage(context, adapter))
                .compareWith(RDelayedQueueAdapter.NAME, atMost(1))
                .compareWith(BullMqAdapter.NAME, atMost(0.4)));
    }

    static Measurement measureBytesPerMessage(BenchmarkContext context, QueueAdapter adapter) {
        MessageSet messageSet = MessageSet.of(100_000);
        long initialMemoryBytes = context.getRedisMemoryBytes();
        adapter.timeBulkSchedule(messageSet);
        return Measurement.of((double) (context.getRedisMemoryBytes() - initialMemoryBytes) / messageSet.count());
    }
}
