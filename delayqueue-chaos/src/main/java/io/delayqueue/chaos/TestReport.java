package io.delayqueue.chaos;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BinaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Collects the violations and measurements of all executed plans, and formats them as a table. */
final class TestReport {

    private static final int MAX_EXAMPLES_PER_VIOLATION = 5;

    private final Map<Violation, Long> violationCounts = new EnumMap<>(Violation.class);
    private final List<String> examples = new ArrayList<>();
    private final List<FaultResult> faultResults = new ArrayList<>();
    private final Map<Fault, Duration> maxLatenessByFault = new EnumMap<>(Fault.class);
    private final Map<ScenarioType, Long> acceptedCounts = new EnumMap<>(ScenarioType.class);
    private final Map<String, Long> countsByLabel = new TreeMap<>();
    private final Map<CommitStep, LongSummaryStatistics> heldCountsByStep = new EnumMap<>(CommitStep.class);
    private long redeliveryCount;

    void recordViolation(Violation violation, Object evidence) {
        if (violationCounts.merge(violation, 1L, Long::sum) <= MAX_EXAMPLES_PER_VIOLATION) {
            examples.add(violation + " " + evidence);
        }
    }

    void recordRedelivery() {
        redeliveryCount++;
    }

    void addToCount(String label, long increment) {
        countsByLabel.merge(label, increment, Long::sum);
    }

    /** {@code heldCount} is the number of the producer's transactions that Redis held just after the kill. */
    void recordKill(CommitStep step, long heldCount) {
        heldCountsByStep
                .computeIfAbsent(step, key -> new LongSummaryStatistics())
                .accept(heldCount);
    }

    void recordAcceptedCount(ScenarioType scenarioType, long acceptedCount) {
        acceptedCounts.merge(scenarioType, acceptedCount, Long::sum);
    }

    /** {@code lateness} is null if the fault affected Redis, and therefore delayed every message. */
    void recordFaultResult(FaultResult faultResult, @Nullable Duration lateness) {
        faultResults.add(faultResult);
        if (lateness != null) {
            maxLatenessByFault.merge(faultResult.fault(), lateness, BinaryOperator.maxBy(Comparator.naturalOrder()));
        }
        if (faultResult.memoryGrowth().bytes() > faultResult.memoryGrowth().allowedBytes()) {
            recordViolation(Violation.MEMORY_LIMIT_EXCEEDED, faultResult.fault() + " " + faultResult.memoryGrowth());
        }
    }

    Set<Violation> getViolations() {
        return violationCounts.keySet();
    }

    long getAcceptedCount() {
        return acceptedCounts.values().stream().reduce(0L, Long::sum);
    }

    long getAcceptedCount(ScenarioType scenarioType) {
        return acceptedCounts.getOrDefault(scenarioType, 0L);
    }

    List<FaultResult> getFaultResults() {
        return faultResults;
    }

    boolean isPassed() {
        return violationCounts.isEmpty()
                && maxLatenessByFault.values().stream()
                        .allMatch(lateness -> lateness.compareTo(LatenessAnalyzer.MAX_LATENESS) <= 0)
                && faultResults.stream()
                        .allMatch(faultResult -> faultResult
                                        .recoveryTime()
                                        .compareTo(faultResult.fault().getMaxRecoveryTime())
                                <= 0);
    }

    @Override
    public String toString() {
        List<String> lines = new ArrayList<>();
        lines.add(formatRow("Messages accepted", getAcceptedCount()));
        acceptedCounts.forEach(
                (scenarioType, acceptedCount) -> lines.add(formatRow("  " + scenarioType, acceptedCount)));
        countsByLabel.forEach((label, count) -> lines.add(formatRow(label, count)));
        if (!faultResults.isEmpty()) {
            lines.add(formatRow("Faults", faultResults.size()));
            lines.add(formatRow("Redeliveries", redeliveryCount));
        }
        for (Violation violation : Violation.values()) {
            lines.add(formatRow(violation, violationCounts.getOrDefault(violation, 0L)));
        }
        if (!heldCountsByStep.isEmpty()) {
            lines.add("");
            lines.add(formatRow("Commit step", "kills", "left held"));
            heldCountsByStep.forEach(
                    (step, heldCounts) -> lines.add(formatRow(step, heldCounts.getCount(), heldCounts.getSum())));
        }
        if (!faultResults.isEmpty()) {
            lines.add("");
            lines.add(formatRow("", "", "recovery", "recovery", "recovery", "lateness", "lateness", "memory"));
            lines.add(
                    formatRow("Fault", "count", "median ms", "max ms", "limit ms", "p99 ms", "limit ms", "growth kB"));
            faultResults.stream()
                    .collect(Collectors.groupingBy(FaultResult::fault, TreeMap::new, Collectors.toList()))
                    .forEach((fault, resultsForFault) -> lines.add(formatFaultRow(fault, resultsForFault)));
        }
        lines.addAll(examples);
        return String.join("\n", lines);
    }

    private String formatFaultRow(Fault fault, List<FaultResult> resultsForFault) {
        long[] recoveryMillis = resultsForFault.stream()
                .mapToLong(faultResult -> faultResult.recoveryTime().toMillis())
                .sorted()
                .toArray();
        Duration lateness = maxLatenessByFault.get(fault);
        return formatRow(
                fault,
                recoveryMillis.length,
                recoveryMillis[recoveryMillis.length / 2],
                recoveryMillis[recoveryMillis.length - 1],
                fault.getMaxRecoveryTime().toMillis(),
                lateness == null ? "-" : lateness.toMillis(),
                lateness == null ? "-" : LatenessAnalyzer.MAX_LATENESS.toMillis(),
                resultsForFault.stream()
                                .mapToLong(faultResult ->
                                        faultResult.memoryGrowth().bytes())
                                .max()
                                .orElseThrow()
                        / 1000);
    }

    private static String formatRow(Object label, Object... cells) {
        return "%-24s".formatted(label)
                + Stream.of(cells).map(cell -> "%11s".formatted(cell)).collect(Collectors.joining());
    }
}
