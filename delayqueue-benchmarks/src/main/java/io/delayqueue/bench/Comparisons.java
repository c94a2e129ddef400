package io.delayqueue.bench;

import io.delayqueue.DelayedMessage;
import io.delayqueue.QueueSettings;
import io.delayqueue.bench.ResultRow.Target;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;

/** Helpers for rows that compare a delayqueue feature with a baseline configuration. */
final class Comparisons {

    static final int MILLION = 1_000_000;
    static final DelayedMessage MESSAGE = DelayedMessage.of(MessageSet.of(1).createPayload());

    private Comparisons() {}

    /** Alternates the two benchmarks, since their difference may be smaller than the drift between rows. */
    static ResultRow compareWithBaseline(
            BenchmarkContext context,
            String label,
            int roundCount,
            Supplier<Measurement> benchmark,
            String baselineName,
            Supplier<Measurement> baselineBenchmark,
            Target target) {
        Map<String, Supplier<Measurement>> benchmarksByName = new LinkedHashMap<>();
        benchmarksByName.put(DelayQueueAdapter.NAME, benchmark);
        benchmarksByName.put(baselineName, baselineBenchmark);
        ResultRow row = context.measureInterleaved(label, benchmarksByName, roundCount);
        Measurement baselineResult = row.findMeasurement(baselineName).orElseThrow();
        return row.compareWith("the " + baselineResult.toText() + " " + baselineName, baselineResult.value(), target);
    }

    static DelayQueueAdapter createAdapter(BenchmarkContext context, QueueSettings settings) {
        return new DelayQueueAdapter(
                context.application,
                context.client,
                List.of(DelayQueueAdapter.QUEUE),
                settings,
                UnaryOperator.identity());
    }

    /** Returns the growth of Redis's memory per message, for 100,000 waiting messages. */
    static Measurement measureBytesPerMessage(BenchmarkContext context, IntFunction<DelayedMessage> messageFactory) {
        MessageSet messageSet = MessageSet.of(100_000);
        context.flushRedis();
        long initialMemoryBytes = context.getRedisMemoryBytes();
        context.delayQueue.scheduleAll(
                messageSet,
                i -> messageFactory
                        .apply(i)
                        .after(DelayQueueAdapter.HOUR.plusMillis(MessageSet.permuteIndex(i, MessageSet.HOUR_MILLIS))));
        return Measurement.of((double) (context.getRedisMemoryBytes() - initialMemoryBytes) / messageSet.count());
    }

    static void requireTrue(boolean condition, String description) {
        if (!condition) {
            throw new IllegalStateException("Expected that " + description);
        }
    }
}
