package io.delayqueue.upgrade;

import io.delayqueue.testbed.ChildJvm;
import io.delayqueue.testbed.RedisServer;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/**
 * Runs {@link ThroughputWorkload} alternately on a release and on this version, against one Redis server, and
 * prints the median of each measurement. Started by {@code scripts/compare-release}.
 */
public final class ReleaseComparison {

    private static final List<String> JVM_OPTIONS = List.of("-XX:TieredStopAtLevel=4", "-Xms1g", "-Xmx1g");
    private static final int MESSAGE_COUNT = 150_000;
    private static final int FAILING_MESSAGE_COUNT = 20_000;
    private static final int GROUPED_MESSAGE_COUNT = 50_000;
    private static final List<Integer> GROUP_COUNTS = List.of(1, 200, 5_000);
    private static final int WARM_UP_ROUNDS = 2;

    private final RedisServer redis;
    private final List<Integer> groupCounts;
    /** By measurement name: the release's values at version index 0, and this version's at index 1. */
    private final Map<String, List<List<Double>>> measurements = new LinkedHashMap<>();

    private ReleaseComparison(RedisServer redis) throws IOException {
        this.redis = redis;
        // Version 0.1.0 has no groups.
        this.groupCounts = ReleaseLauncher.readVersion().equals("0.1.0") ? List.of() : GROUP_COUNTS;
    }

    /** Runs the comparison. {@code args[0]} is the number of measured rounds. */
    public static void main(String[] args) throws IOException {
        try (RedisServer redis = RedisServer.start();
                ChildJvm releaseJvm =
                        new ReleaseLauncher(ThroughputWorkload.class).startJvm(JVM_OPTIONS, redis.getAddress());
                ChildJvm currentJvm = ChildJvm.start(JVM_OPTIONS, ThroughputWorkload.class, redis.getAddress())) {
            ReleaseComparison comparison = new ReleaseComparison(redis);
            for (int round = -WARM_UP_ROUNDS; round < Integer.parseInt(args[0]); round++) {
                if (round == 0) {
                    comparison.measurements.clear();
                }
                comparison.measureWorkloads(releaseJvm, 0);
                comparison.measureWorkloads(currentJvm, 1);
            }
            comparison.printResults();
        }
    }

    private void measureWorkloads(ChildJvm jvm, int versionIndex) {
        redis.executeCommand("FLUSHALL");
        long baselineBytes = Long.parseLong(redis.getInfoField("used_memory"));
        measureCommand("scheduleAll", versionIndex, jvm, "store", MESSAGE_COUNT);
        long storedBytes = Long.parseLong(redis.getInfoField("used_memory")) - baselineBytes;
        recordMeasurement("bytes per waiting message", versionIndex, (double) storedBytes / MESSAGE_COUNT);
        measureCommand("drain", versionIndex, jvm, "drain", MESSAGE_COUNT);
        measureThroughput(jvm, "store " + FAILING_MESSAGE_COUNT);
        measureCommand("one retry each", versionIndex, jvm, "fail-once", FAILING_MESSAGE_COUNT);
        for (int groupCount : groupCounts) {
            redis.executeCommand("FLUSHALL");
            measureThroughput(jvm, "store " + GROUPED_MESSAGE_COUNT + " " + groupCount);
            String name = groupCount == 1 ? "drain 1 group" : "drain " + groupCount + " groups";
            measureCommand(name, versionIndex, jvm, "drain", GROUPED_MESSAGE_COUNT);
        }
    }

    /**
     * Records throughput, and CPU time per message in Redis and in the JVM, which locates the cause of a difference.
     */
    private void measureCommand(String name, int versionIndex, ChildJvm jvm, String command, int messageCount) {
        double initialRedisCpuNanos = getRedisCpuNanos();
        long initialJvmCpuNanos = getJvmCpuNanos(jvm);
        recordMeasurement(name + ", messages/s", versionIndex, measureThroughput(jvm, command + " " + messageCount));
        recordMeasurement(
                name + ", Redis CPU ns/message",
                versionIndex,
                (getRedisCpuNanos() - initialRedisCpuNanos) / messageCount);
        recordMeasurement(
                name + ", JVM CPU ns/message",
                versionIndex,
                (double) (getJvmCpuNanos(jvm) - initialJvmCpuNanos) / messageCount);
    }

    private double getRedisCpuNanos() {
        return 1e9
                * (Double.parseDouble(redis.getInfoField("used_cpu_user"))
                        + Double.parseDouble(redis.getInfoField("used_cpu_sys")));
    }

    private static long getJvmCpuNanos(ChildJvm jvm) {
        return ProcessHandle.of(jvm.getPid())
                .flatMap(process -> process.info().totalCpuDuration())
                .orElseThrow()
                .toNanos();
    }

    private static double measureThroughput(ChildJvm jvm, String command) {
        jvm.sendLine(command);
        return Double.parseDouble(jvm.awaitLine("rate ").substring("rate ".length()));
    }

    private void recordMeasurement(String measurementName, int versionIndex, double value) {
        measurements
                .computeIfAbsent(measurementName, name -> List.of(new ArrayList<>(), new ArrayList<>()))
                .get(versionIndex)
                .add(value);
    }

    private void printResults() {
        System.out.printf("%-40s %28s %28s %6s%n", "Median (min to max)", "Release", "This version", "Ratio");
        measurements.forEach((measurementName, valuesByVersion) -> System.out.printf(
                Locale.ROOT,
                "%-40s %28s %28s %6.2f%n",
                measurementName,
                formatMedianAndRange(valuesByVersion.get(0)),
                formatMedianAndRange(valuesByVersion.get(1)),
                computeMedian(valuesByVersion.get(1)) / computeMedian(valuesByVersion.get(0))));
    }

    private static String formatMedianAndRange(List<Double> values) {
        return String.format(
                Locale.ROOT,
                "%,.0f (%,.0f to %,.0f)",
                computeMedian(values),
                Collections.min(values),
                Collections.max(values));
    }

    private static double computeMedian(List<Double> values) {
        return values.stream().sorted().toList().get(values.size() / 2);
    }
}
