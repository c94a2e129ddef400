package io.delayqueue.bench;

import static io.delayqueue.bench.ResultRow.Target.NONE;
import static io.delayqueue.bench.ResultRow.Target.atLeast;

import io.delayqueue.bench.ResultRow.Target;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntConsumer;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/**
 * Measures each {@link WriteWorkload} by thread count and network latency, as a ratio to RDelayedQueue from the same
 * number of threads.
 */
final class WriteBenchmark {

    static final int ROUND_COUNT = 5;

    private static final List<ParameterSet> PARAMETER_SETS = List.of(
            new ParameterSet(WriteWorkload.SCHEDULE, 0, 32, atLeast(3)),
            new ParameterSet(WriteWorkload.SCHEDULE, 0, 1, atLeast(1)),
            new ParameterSet(WriteWorkload.SCHEDULE, 0, 200, NONE),
            new ParameterSet(WriteWorkload.QUEUES, 0, 32, atLeast(1.3)),
            new ParameterSet(WriteWorkload.REPLACE, 0, 32, atLeast(2)),
            new ParameterSet(WriteWorkload.GROUP, 0, 32, atLeast(2)),
            new ParameterSet(WriteWorkload.CRON, 0, 32, atLeast(2)),
            new ParameterSet(WriteWorkload.EXPIRY, 0, 32, atLeast(2)),
            new ParameterSet(WriteWorkload.SCHEDULE_ALL, 0, 2, atLeast(4.5)),
            new ParameterSet(WriteWorkload.TRANSACTION, 0, 32, atLeast(1.5)),
            new ParameterSet(WriteWorkload.TRANSACTION, 0, 1, atLeast(0.7)),
            new ParameterSet(WriteWorkload.SCHEDULE, 200, 4, atLeast(0.95)),
            new ParameterSet(WriteWorkload.SCHEDULE, 200, 8, atLeast(0.95)),
            new ParameterSet(WriteWorkload.SCHEDULE, 200, 32, NONE),
            new ParameterSet(WriteWorkload.TRANSACTION, 200, 8, atLeast(0.9)),
            new ParameterSet(WriteWorkload.SCHEDULE, 1000, 4, NONE),
            new ParameterSet(WriteWorkload.SCHEDULE, 1000, 32, NONE),
            new ParameterSet(WriteWorkload.SCHEDULE, 1000, 200, NONE),
            new ParameterSet(WriteWorkload.QUEUES, 1000, 32, NONE),
            new ParameterSet(WriteWorkload.TRANSACTION, 1000, 1, NONE),
            new ParameterSet(WriteWorkload.TRANSACTION, 1000, 8, atLeast(0.9)),
            new ParameterSet(WriteWorkload.TRANSACTION_GROUP, 1000, 8, atLeast(0.9)),
            new ParameterSet(WriteWorkload.TRANSACTION_PAIR, 1000, 8, atLeast(0.9)),
            new ParameterSet(WriteWorkload.CANCEL, 1000, 4, NONE),
            new ParameterSet(WriteWorkload.CANCEL, 1000, 32, NONE),
            new ParameterSet(WriteWorkload.RESCHEDULE, 1000, 4, NONE),
            new ParameterSet(WriteWorkload.RESCHEDULE, 1000, 32, NONE),
            new ParameterSet(WriteWorkload.SCHEDULE, 5000, 4, NONE),
            new ParameterSet(WriteWorkload.SCHEDULE, 5000, 32, NONE),
            new ParameterSet(WriteWorkload.TRANSACTION, 5000, 8, NONE));

    static final List<String> ROW_NAMES_WITH_TARGET = getRowNames(ParameterSet::hasTarget);
    static final List<String> ROW_NAMES_WITHOUT_TARGET = getRowNames(parameters -> !parameters.hasTarget());

    private WriteBenchmark() {}

    /** @param addedLatencyMicros the latency added to each loopback round trip */
    private record ParameterSet(WriteWorkload workload, int addedLatencyMicros, int threadCount, Target target) {

        boolean hasTarget() {
            return !target.equals(NONE);
        }

        String getName() {
            return workload.commandLineName + "-" + Measurement.formatNumber(addedLatencyMicros / 1000.0) + "ms-"
                    + threadCount;
        }

        String formatTitle() {
            return "%s, %s, %d %s, per second"
                    .formatted(
                            workload.title,
                            addedLatencyMicros == 0
                                    ? "loopback"
                                    : Measurement.formatNumber(addedLatencyMicros / 1000.0) + " ms round trip",
                            threadCount,
                            threadCount == 1 ? "thread" : "threads");
        }

        /** Returns enough calls to keep RDelayedQueue busy for half a second to a second. */
        int computeCallCount() {
            int offerCount = Math.min(10_000, threadCount * 500_000 / (addedLatencyMicros + 130));
            return switch (workload) {
                case SCHEDULE_ALL -> 2 * threadCount;
                case TRANSACTION_PAIR -> offerCount / 2;
                default -> offerCount;
            };
        }
    }

    private static List<String> getRowNames(Predicate<ParameterSet> filter) {
        return PARAMETER_SETS.stream().filter(filter).map(ParameterSet::getName).toList();
    }

    static List<ResultRow> measureRows(BenchmarkContext context, List<String> rowNames) {
        List<ResultRow> rows = new ArrayList<>();
        PARAMETER_SETS.stream()
                .filter(parameters -> rowNames.contains(parameters.getName()))
                .collect(Collectors.groupingBy(
                        ParameterSet::addedLatencyMicros, LinkedHashMap::new, Collectors.toList()))
                .forEach((addedLatencyMicros, parameterSets) -> {
                    try (LatencyFixture fixture =
                            new LatencyFixture(context, Duration.ofNanos(addedLatencyMicros * 1000L))) {
                        parameterSets.forEach(
                                parameters -> rows.add(context.print(measureRow(context, fixture, parameters))));
                    }
                });
        return rows;
    }

    private static ResultRow measureRow(BenchmarkContext context, LatencyFixture fixture, ParameterSet parameters) {
        WriteWorkload workload = parameters.workload();
        int callCount = parameters.computeCallCount();
        IntConsumer baselineCalls = workload.createBaselineCalls(fixture.baselineClient);
        Map<String, Supplier<Measurement>> benchmarksByName = new LinkedHashMap<>();
        benchmarksByName.put(
                DelayQueueAdapter.NAME,
                () -> context.measureCalls(
                                callCount,
                                parameters.threadCount(),
                                workload.prepareCalls(fixture.application, callCount),
                                () -> workload.waitForReleases(context))
                        .toMessageRate(workload.getMessagesPerCall()));
        benchmarksByName.put(
                RDelayedQueueAdapter.NAME,
                () -> context.measureCalls(callCount, parameters.threadCount(), baselineCalls)
                        .toMessageRate(workload.getMessagesPerCall()));
        return context.measureInterleaved(parameters.formatTitle(), benchmarksByName, ROUND_COUNT)
                .compareWith(RDelayedQueueAdapter.NAME, parameters.target());
    }
}
