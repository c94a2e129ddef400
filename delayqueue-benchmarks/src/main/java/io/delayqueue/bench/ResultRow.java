package io.delayqueue.bench;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;

/** One row of the report: a measurement for each library that ran the workload, and delayqueue's ratios and targets. */
final class ResultRow {

    static final List<String> COLUMNS = List.of(DelayQueueAdapter.NAME, RDelayedQueueAdapter.NAME, BullMqAdapter.NAME);

    final String label;
    private final Map<String, Measurement> measurements;
    private final List<String> comparisons = new ArrayList<>();

    ResultRow(String label, Map<String, Measurement> measurements) {
        this.label = label;
        this.measurements = measurements;
    }

    ResultRow(String label, Measurement delayQueueResult) {
        this(label, Map.of(DelayQueueAdapter.NAME, delayQueueResult));
    }

    Optional<Measurement> findMeasurement(String libraryName) {
        return Optional.ofNullable(measurements.get(libraryName));
    }

    double getDelayQueueValue() {
        return Objects.requireNonNull(measurements.get(DelayQueueAdapter.NAME)).value();
    }

    ResultRow compareWith(String baselineName, Target target) {
        findMeasurement(baselineName).ifPresent(measurement -> compareWith(baselineName, measurement.value(), target));
        return this;
    }

    ResultRow compareWithFastestBaseline(Target target) {
        measurements.entrySet().stream()
                .filter(entry -> !entry.getKey().equals(DelayQueueAdapter.NAME))
                .max(Map.Entry.comparingByValue((a, b) -> Double.compare(a.value(), b.value())))
                .ifPresent(fastestEntry -> compareWith(fastestEntry.getKey(), target));
        return this;
    }

    ResultRow compareWith(String baselineLabel, double baselineValue, Target target) {
        double ratio = getDelayQueueValue() / baselineValue;
        comparisons.add(
                String.format(Locale.ROOT, "%.2fx %s%s", ratio, baselineLabel, target.formatResult(ratio, "x")));
        return this;
    }

    ResultRow checkTarget(Target target) {
        comparisons.add(target.formatResult(getDelayQueueValue(), "").replaceAll("^ \\(|\\)$", ""));
        return this;
    }

    String toMarkdown() {
        StringBuilder line = new StringBuilder("| " + label + " |");
        COLUMNS.forEach(libraryName -> line.append(findMeasurement(libraryName)
                .map(measurement -> " " + measurement.toText() + " |")
                .orElse(" |")));
        return line + " " + String.join("; ", comparisons) + " |";
    }

    /** The inclusive range in which a measurement or a ratio meets its target. */
    record Target(double min, double max) {

        static final Target NONE = new Target(Double.NEGATIVE_INFINITY, Double.POSITIVE_INFINITY);

        static Target atLeast(double min) {
            return new Target(min, Double.POSITIVE_INFINITY);
        }

        static Target atMost(double max) {
            return new Target(Double.NEGATIVE_INFINITY, max);
        }

        String formatResult(double value, String unit) {
            if (equals(NONE)) {
                return "";
            }
            String bound = Double.isInfinite(max)
                    ? "≥ " + Measurement.formatNumber(min)
                    : "≤ " + Measurement.formatNumber(max);
            return " (target " + bound + unit + (value >= min && value <= max ? "" : ": **missed**") + ")";
        }
    }
}
