package io.delayqueue.chaos;

import java.util.Map;

/**
 * The load and the faults of a {@link DatabaseRun}.
 *
 * @param isOrdered whether transactions schedule into groups under row locks, or else schedule, cancel and reschedule
 * @param hasLog whether the producers use the transaction log
 * @param minCommitCount the load continues after the last kill until this many transactions have committed
 */
record DatabasePlan(
        TestDatabase.Product product, boolean isOrdered, boolean hasLog, long minCommitCount, int killCount) {

    static Map<String, String> getDefaultOptions(boolean isOrdered) {
        return Map.of(
                "--database",
                "postgres",
                "--log",
                isOrdered ? "false" : "true",
                "--commits",
                "100000",
                "--kills",
                isOrdered ? "0" : "50");
    }

    static DatabasePlan fromOptions(CommandLineOptions options, boolean isOrdered) {
        return new DatabasePlan(
                options.getEnum("--database", TestDatabase.Product.class),
                isOrdered,
                options.getBoolean("--log"),
                options.getLong("--commits", 1),
                Math.toIntExact(options.getLong("--kills", 0)));
    }
}
