package io.delayqueue.bench;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Function;

/**
 * The benchmark's entry point. Runs the sections named in the arguments, or else the quick sections, or all of them
 * with {@code full}, and prints a Markdown table.
 */
public final class BenchmarkMain {

    /**
     * @param rowNames the rows that can be requested individually
     * @param benchmark receives the requested ones of {@code rowNames}
     */
    private record Section(
            String name,
            boolean quick,
            List<String> rowNames,
            BiFunction<BenchmarkContext, List<String>, List<ResultRow>> benchmark) {

        Section(String name, boolean quick, Function<BenchmarkContext, List<ResultRow>> benchmark) {
            this(name, quick, List.of(), (context, requestedRowNames) -> benchmark.apply(context));
        }

        /** Matches the full name, or a prefix such as {@code groups} for all {@code groups-*} sections. */
        boolean matchesName(String requestedName) {
            return name.equals(requestedName) || name.startsWith(requestedName + "-");
        }
    }

    private static final List<Section> SECTIONS = List.of(
            new Section("schedule", true, ThroughputBenchmark::measureSchedule),
            new Section("drain", true, ThroughputBenchmark::measureDrain),
            new Section("memory", true, ThroughputBenchmark::measureMemory),
            new Section("groups-drain", true, GroupBenchmark::measureDrain),
            new Section("groups-one", true, GroupBenchmark::measureSingleGroup),
            new Section("groups-memory", true, GroupBenchmark::measureMemory),
            new Section("groups-million", false, GroupBenchmark::measureMillionGroups),
            new Section("groups-fairness", false, GroupBenchmark::measureFairness),
            new Section("groups-backlog", false, GroupBacklogBenchmark::measureBacklogCost),
            new Section("batch-empty", true, BatchHandlerBenchmark::measureEmptyHandler),
            new Section("batch-sql", false, BatchHandlerBenchmark::measureSqlHandler),
            new Section("recurring-drain", false, RecurringBenchmark::measureDrain),
            new Section("recurring-memory", true, RecurringBenchmark::measureMemory),
            new Section("recurring-lateness", false, RecurringBenchmark::measureLateness),
            new Section("expired", false, ExpiryBenchmark::measureMillionExpired),
            new Section("history-drain", false, HistoryBenchmark::measureDrain),
            new Section("history-cancel", false, HistoryBenchmark::measureCancel),
            new Section("history-look-up", true, HistoryBenchmark::measureLookup),
            new Section("million", true, BacklogBenchmark::measureMillionBacklog),
            new Section("instances", true, ParameterSweepBenchmark::measureMultipleInstances),
            new Section("writes-calls", true, WriteBenchmark.ROW_NAMES_WITH_TARGET, WriteBenchmark::measureRows),
            new Section("writes-million", true, BacklogBenchmark.WRITE_ROW_NAMES, BacklogBenchmark::measureWrites),
            new Section("other-writes", false, WriteBenchmark.ROW_NAMES_WITHOUT_TARGET, WriteBenchmark::measureRows),
            new Section("script-time", true, ScriptTimeBenchmark.ROW_NAMES, ScriptTimeBenchmark::measureRows),
            new Section("idle-queues", false, IdleBenchmark::measureIdleQueues),
            new Section("idle-instances", false, IdleBenchmark::measureDueMessages),
            new Section("orders", false, OrderServiceBenchmark::measureOrderService),
            new Section("five-million", false, BacklogBenchmark::measureFiveMillionBacklog),
            new Section("payloads", false, ParameterSweepBenchmark::measurePayloadSizes),
            new Section("workers", false, ParameterSweepBenchmark::measureWorkerCounts),
            new Section("network", false, ParameterSweepBenchmark::measureNetworkLatency),
            new Section("queues", false, ParameterSweepBenchmark::measureQueuesAndPartitions),
            new Section("many-queues", false, ManyQueuesBenchmark::measureManyQueues),
            new Section("transactions", false, FeatureOverheadBenchmark::measureTransactions),
            new Section("transaction-log", false, TransactionLogBenchmark::measureLogCost),
            new Section("reactive-schedule", false, ReactiveBenchmark::measureSchedule),
            new Section("reactive-transaction", false, ReactiveBenchmark::measureTransaction),
            new Section("telemetry", false, FeatureOverheadBenchmark::measureTelemetry),
            new Section("retries", false, FeatureOverheadBenchmark::measureRetries),
            new Section("feeds", false, FeedBenchmark::measureFeeds),
            new Section("expiry-lag", false, FeedBenchmark::measureExpiryLag),
            new Section("migration", false, FeedBenchmark::measureMigration),
            new Section("admin", false, AdminApiBenchmark::measureAdminApi));

    private BenchmarkMain() {}

    /** The system property {@code bullmq} is the path of peer.js. */
    public static void main(String[] args) {
        List<String> requestedNames = new ArrayList<>(List.of(args));
        boolean fullRun = requestedNames.remove("full");
        if (!requestedNames.stream()
                .allMatch(name -> SECTIONS.stream()
                        .anyMatch(section ->
                                section.matchesName(name) || section.rowNames().contains(name)))) {
            System.err.println("Usage: scripts/bench [one-core] [full] [name ...]\nSections and their rows:");
            SECTIONS.forEach(section -> System.err.println(
                    ("  " + section.name() + "  " + String.join(" ", section.rowNames())).stripTrailing()));
            System.exit(2);
        }
        String bullMqScript = System.getProperty("bullmq", "");
        try (BenchmarkContext context =
                new BenchmarkContext(!fullRun, bullMqScript.isEmpty() ? null : Path.of(bullMqScript))) {
            System.out.printf(
                    "Redis %s, Java %s, %d cores. Median ± half the range (Redis CPU time per message).%n%n",
                    context.redis.getInfoField("redis_version"),
                    Runtime.version(),
                    Runtime.getRuntime().availableProcessors());
            System.out.println(
                    "| Workload | " + String.join(" | ", ResultRow.COLUMNS) + " | Ratio |\n|---|--:|--:|--:|---|");
            for (Section section : SECTIONS) {
                boolean allRowsRequested = requestedNames.isEmpty()
                        ? fullRun || section.quick()
                        : requestedNames.stream().anyMatch(section::matchesName);
                List<String> rowNames = section.rowNames().stream()
                        .filter(rowName -> allRowsRequested || requestedNames.contains(rowName))
                        .toList();
                if (allRowsRequested || !rowNames.isEmpty()) {
                    long startNanos = System.nanoTime();
                    section.benchmark().apply(context, rowNames).forEach(context::print);
                    System.err.printf("%s took %.0f s%n", section.name(), (System.nanoTime() - startNanos) / 1e9);
                }
            }
        }
    }
}
