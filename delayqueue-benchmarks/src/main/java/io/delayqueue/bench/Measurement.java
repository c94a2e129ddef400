package io.delayqueue.bench;

import java.math.BigDecimal;
import java.math.MathContext;
import java.util.List;
import java.util.Locale;
import java.util.function.ToDoubleFunction;

/**
 * One measured value, or the median of several rounds.
 *
 * @param relativeSpread half the range of the rounds, as a fraction of the median
 * @param cpuMicros Redis's CPU time per message, or NaN
 * @param p50Millis the median call latency, or NaN
 * @param p99Millis the 99th percentile of the call latency, or NaN
 */
record Measurement(double value, double relativeSpread, double cpuMicros, double p50Millis, double p99Millis) {

    Measurement(double value, double relativeSpread, double cpuMicros) {
        this(value, relativeSpread, cpuMicros, Double.NaN, Double.NaN);
    }

    static Measurement of(double value) {
        return new Measurement(value, 0, Double.NaN);
    }

    static Measurement computeMedian(List<Measurement> samples) {
        double[] values =
                samples.stream().mapToDouble(Measurement::value).sorted().toArray();
        double median = values[values.length / 2];
        return new Measurement(
                median,
                (values[values.length - 1] - values[0]) / 2 / median,
                computeComponentMedian(samples, Measurement::cpuMicros),
                computeComponentMedian(samples, Measurement::p50Millis),
                computeComponentMedian(samples, Measurement::p99Millis));
    }

    private static double computeComponentMedian(List<Measurement> samples, ToDoubleFunction<Measurement> component) {
        return samples.stream().mapToDouble(component).sorted().toArray()[samples.size() / 2];
    }

    static Measurement computeMax(List<Measurement> samples) {
        return of(samples.stream().mapToDouble(Measurement::value).max().orElseThrow());
    }

    /** Converts a rate of calls into a rate of messages. */
    Measurement toMessageRate(int messagesPerCall) {
        return new Measurement(
                value * messagesPerCall, relativeSpread, cpuMicros / messagesPerCall, p50Millis, p99Millis);
    }

    /** Formats {@code value} with three significant digits. */
    static String formatNumber(double value) {
        BigDecimal roundedValue = BigDecimal.valueOf(value).round(new MathContext(3));
        return value >= 1000
                ? String.format(Locale.ROOT, "%,.0f", roundedValue)
                : roundedValue.stripTrailingZeros().toPlainString();
    }

    String toText() {
        return formatNumber(value)
                + (relativeSpread > 0 ? String.format(Locale.ROOT, " ±%.0f%%", relativeSpread * 100) : "")
                + (Double.isNaN(cpuMicros) ? "" : " (" + formatNumber(cpuMicros) + " µs)")
                + (Double.isNaN(p50Millis)
                        ? ""
                        : "<br>p50 " + formatNumber(p50Millis) + ", p99 " + formatNumber(p99Millis) + " ms");
    }
}
