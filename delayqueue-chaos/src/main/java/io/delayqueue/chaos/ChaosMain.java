package io.delayqueue.chaos;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;

/**
 * The fault harness's entry point. Divides the messages and faults among the topologies, and runs a plan on each. With
 * the first argument {@code transactions} or {@code ordering}, it runs a {@link DatabaseRun} instead.
 */
public final class ChaosMain {

    private static final Map<String, String> DEFAULT_OPTIONS = Map.of(
            "--messages",
            "1000000",
            "--faults",
            "100",
            "--seed",
            "1",
            "--topologies",
            "standalone,forwarder,sentinel,cluster",
            "--only",
            "all");

    /** Approximate duration of one fault. Sets the message rate so that the load lasts as long as the faults. */
    private static final int SECONDS_PER_FAULT = 6;

    private interface Run {
        void execute(Path directory, TestReport report) throws IOException, InterruptedException;
    }

    private ChaosMain() {}

    /** Exits with 1 if a guarantee or a time limit was violated, and with 2 for invalid options. */
    public static void main(String[] args) throws IOException, InterruptedException {
        boolean isOrdered = args.length > 0 && args[0].equals("ordering");
        boolean usesDatabase = isOrdered || (args.length > 0 && args[0].equals("transactions"));
        Map<String, String> defaultOptions = usesDatabase ? DatabasePlan.getDefaultOptions(isOrdered) : DEFAULT_OPTIONS;
        List<Run> runs;
        try {
            CommandLineOptions options =
                    new CommandLineOptions(List.of(args).subList(usesDatabase ? 1 : 0, args.length), defaultOptions);
            runs = usesDatabase ? List.of(createDatabaseRun(options, isOrdered)) : createFaultRuns(options);
        } catch (IllegalArgumentException e) {
            System.err.println(e.getMessage() + "\nOptions and defaults: " + new TreeMap<>(defaultOptions));
            System.exit(2);
            return;
        }
        Path directory =
                Files.createTempDirectory(Files.createDirectories(Path.of("delayqueue-chaos", "target")), "run");
        System.out.println("Event logs and node logs are in " + directory);
        TestReport report = new TestReport();
        for (int i = 0; i < runs.size(); i++) {
            runs.get(i).execute(directory.resolve("plan" + (i + 1)), report);
        }
        System.out.println("\n" + report + "\n\n" + (report.isPassed() ? "PASSED" : "FAILED"));
        System.exit(report.isPassed() ? 0 : 1);
    }

    private static Run createDatabaseRun(CommandLineOptions options, boolean isOrdered) {
        DatabasePlan plan = DatabasePlan.fromOptions(options, isOrdered);
        return (directory, report) -> DatabaseRun.executePlan(plan, directory, report);
    }

    private static List<Run> createFaultRuns(CommandLineOptions options) {
        List<Topology> topologies = options.getEnumList("--topologies", Topology.class);
        Set<Fault> selectedFaults = EnumSet.copyOf(options.getEnumList("--only", Fault.class));
        long messageCount = getCountPerRun(options, "--messages", topologies.size());
        int faultCount = Math.toIntExact(getCountPerRun(options, "--faults", topologies.size()));
        int messagesPerSecond = Math.toIntExact(Math.max(200, messageCount / faultCount / SECONDS_PER_FAULT));
        Random random = new Random(options.getLong("--seed", Long.MIN_VALUE));
        return topologies.stream()
                .map(topology -> new TestPlan(
                        topology,
                        topology.createFaultSequence(selectedFaults, faultCount, random),
                        messageCount,
                        messagesPerSecond,
                        random.nextLong(),
                        List.of()))
                .<Run>map(plan -> (directory, report) -> TestRun.executePlan(plan, directory, report))
                .toList();
    }

    private static long getCountPerRun(CommandLineOptions options, String optionName, int runCount) {
        return (options.getLong(optionName, 1) + runCount - 1) / runCount;
    }
}
