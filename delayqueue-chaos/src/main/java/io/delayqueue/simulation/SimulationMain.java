package io.delayqueue.simulation;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/**
 * Runs the simulation, and exits with 1 if a rule was violated. An argument is a seed, or {@code seed:index} for one of
 * its scenarios. Without arguments it draws new seeds.
 */
public final class SimulationMain {

    private static final int NEW_SEED_COUNT = 20;
    private static final int SCENARIOS_PER_SEED = 32;
    private static final Pattern ARGUMENT = Pattern.compile("(\\d{1,18})(?::(\\d{1,9}))?");
    private static final Path OUTPUT_DIRECTORY = Path.of("target", "simulation");

    private SimulationMain() {}

    public static void main(String[] arguments) throws Exception {
        List<String> selectors = arguments.length > 0
                ? List.of(arguments)
                : new Random()
                        .longs(NEW_SEED_COUNT, 0, 1_000_000_000)
                        .mapToObj(Long::toString)
                        .toList();
        System.exit(runScenarios(selectors, System.out::println) ? 0 : 1);
    }

    /** Returns whether all scenarios passed. */
    static boolean runScenarios(List<String> selectors, Consumer<String> output)
            throws IOException, InterruptedException, ExecutionException {
        List<List<Scenario>> scenarios =
                selectors.stream().map(SimulationMain::drawScenarios).toList();
        boolean passed = true;
        try (Simulation simulation = new Simulation()) {
            List<List<Future<ScenarioResult>>> futures = new ArrayList<>();
            scenarios.forEach(selected -> futures.add(
                    selected.stream().map(simulation::submitScenario).toList()));
            for (String selector : selectors) {
                passed &= reportResults(selector, futures.remove(0), output);
            }
        }
        return passed;
    }

    static List<Scenario> drawScenarios(String selector) {
        Matcher matcher = ARGUMENT.matcher(selector);
        if (!matcher.matches()) {
            throw new IllegalArgumentException(
                    "An argument must be a seed or seed:index, such as 7 or 7:12, but is '" + selector + "'");
        }
        long seed = Long.parseLong(matcher.group(1));
        IntStream indexes = matcher.group(2) == null
                ? IntStream.range(0, SCENARIOS_PER_SEED)
                : IntStream.of(Integer.parseInt(matcher.group(2)));
        return indexes.mapToObj(index -> ScenarioGenerator.drawScenario(seed, index))
                .toList();
    }

    private static boolean reportResults(String selector, List<Future<ScenarioResult>> futures, Consumer<String> output)
            throws IOException, InterruptedException, ExecutionException {
        int failureCount = 0;
        long executionCount = 0;
        for (Future<ScenarioResult> future : futures) {
            ScenarioResult result = future.get();
            executionCount += result.countExecutions();
            if (!result.violations().isEmpty()) {
                failureCount++;
                Path file = Files.createDirectories(OUTPUT_DIRECTORY)
                        .resolve(result.scenario().getName().replace(':', '-') + ".log");
                Files.write(file, result.formatDetails());
                output.accept(result.formatSummary() + "\n  All operations and events: " + file.toAbsolutePath());
            }
        }
        output.accept("%s: seed %s, %d of %d scenarios without a violation, %d executions"
                .formatted(
                        failureCount == 0 ? "passed" : "FAILED",
                        selector,
                        futures.size() - failureCount,
                        futures.size(),
                        executionCount));
        return failureCount == 0;
    }
}
