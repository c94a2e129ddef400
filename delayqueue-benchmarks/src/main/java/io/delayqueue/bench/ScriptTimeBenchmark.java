package io.delayqueue.bench;

import static io.delayqueue.bench.ResultRow.Target.atMost;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntConsumer;
import java.util.function.Supplier;

/**
 * Measures Redis's time inside scripts for a call that shares its script with no other, as a multiple of the time of
 * RDelayedQueue's {@code offer}. A transaction's time is that of its hold and its release.
 */
final class ScriptTimeBenchmark {

    private static final int CALL_COUNT = 500;
    private static final List<WriteWorkload> WORKLOADS = List.of(
            WriteWorkload.SCHEDULE,
            WriteWorkload.REPLACE,
            WriteWorkload.GROUP,
            WriteWorkload.CRON,
            WriteWorkload.EXPIRY,
            WriteWorkload.CANCEL,
            WriteWorkload.RESCHEDULE,
            WriteWorkload.TRANSACTION,
            WriteWorkload.TRANSACTION_GROUP,
            WriteWorkload.TRANSACTION_CANCEL);

    static final List<String> ROW_NAMES =
            WORKLOADS.stream().map(ScriptTimeBenchmark::getRowName).toList();

    private ScriptTimeBenchmark() {}

    private static String getRowName(WriteWorkload workload) {
        return "script-" + workload.commandLineName;
    }

    static List<ResultRow> measureRows(BenchmarkContext context, List<String> rowNames) {
        return WORKLOADS.stream()
                .filter(workload -> rowNames.contains(getRowName(workload)))
                .map(workload -> context.print(measureRow(context, workload)))
                .toList();
    }

    private static ResultRow measureRow(BenchmarkContext context, WriteWorkload workload) {
        IntConsumer baselineCalls = workload.createBaselineCalls(context.client);
        Map<String, Supplier<Measurement>> benchmarksByName = new LinkedHashMap<>();
        benchmarksByName.put(DelayQueueAdapter.NAME, () -> {
            IntConsumer calls = workload.prepareCalls(context.application, CALL_COUNT);
            return measureScriptMicros(context, workload.isTransactional() ? awaitEachRelease(context, calls) : calls);
        });
        benchmarksByName.put(RDelayedQueueAdapter.NAME, () -> measureScriptMicros(context, baselineCalls));
        // Redis's time does not depend on the JIT compiler, and the median excludes a first round that loads scripts.
        return context.measureRounds(
                        workload.title + ", µs in scripts",
                        benchmarksByName,
                        WriteBenchmark.ROUND_COUNT,
                        context::flushRedis)
                .compareWith(RDelayedQueueAdapter.NAME, atMost(workload.isTransactional() ? 4 : 2.5));
    }

    /** Keeps a background release from sharing a script with the next transaction's hold. */
    private static IntConsumer awaitEachRelease(BenchmarkContext context, IntConsumer transaction) {
        return i -> {
            long expectedScriptCount = context.getScriptCount() + 2;
            transaction.accept(i);
            // No sleep between polls: a script takes about twice as long after Redis has been idle for a millisecond.
            while (context.getScriptCount() < expectedScriptCount) {
                Thread.onSpinWait();
            }
        };
    }

    private static Measurement measureScriptMicros(BenchmarkContext context, IntConsumer calls) {
        long initialMicros = context.getScriptMicros();
        LoadGenerator.runInParallel(CALL_COUNT, 1, calls);
        return Measurement.of((double) (context.getScriptMicros() - initialMicros) / CALL_COUNT);
    }
}
