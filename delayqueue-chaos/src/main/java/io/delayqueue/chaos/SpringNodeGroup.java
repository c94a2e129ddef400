package io.delayqueue.chaos;

import io.delayqueue.testbed.ChildJvm;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import lombok.RequiredArgsConstructor;

/** Starts and commands the JVMs of a {@link DatabaseRun}, which run {@link SpringNodeMain}. */
@RequiredArgsConstructor
final class SpringNodeGroup implements AutoCloseable {

    static final Duration IN_DOUBT_AFTER = Duration.ofSeconds(2);

    private static final List<String> JVM_OPTIONS =
            List.of("-Xms128m", "-Xmx128m", "-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote");

    private final DatabasePlan plan;
    private final EventLogReader eventLog;
    private final Path directory;
    private final ClassDataArchive archive;
    private final List<NodeGroup.Node> nodes = new ArrayList<>();

    NodeGroup.Node launchConsumer(String redisAddress) throws IOException {
        return launchNode(NodeMain.Role.CONSUMER, redisAddress, List.of("--delayqueue.defaults.concurrency=8"));
    }

    /** Launches a producer, whose workload is paused. */
    NodeGroup.Node launchProducer(String redisAddress, String jdbcUrl) throws IOException {
        List<String> options =
                new ArrayList<>(List.of("--spring.datasource.url=" + jdbcUrl, "--chaos.ordered=" + plan.isOrdered()));
        if (plan.hasLog()) {
            options.add("--delayqueue.transactions.log-table=" + TestDatabase.LOG_TABLE);
        }
        return launchNode(NodeMain.Role.PRODUCER, redisAddress, options);
    }

    private NodeGroup.Node launchNode(NodeMain.Role role, String redisAddress, List<String> roleOptions)
            throws IOException {
        int nodeId = eventLog.registerNode();
        List<String> args = new ArrayList<>(List.of(
                role.name(),
                "--chaos.node-id=" + nodeId,
                "--chaos.event-log=" + eventLog.getLogFile(nodeId),
                "--spring.main.banner-mode=off",
                "--spring.data.redis.url=" + redisAddress,
                "--delayqueue.transactions.in-doubt-after=" + IN_DOUBT_AFTER.toSeconds() + "s",
                // With two partitions, a kill can leave a transaction held or released in only one of them. Groups
                // need a single partition.
                "--delayqueue.defaults.partitions=" + (plan.isOrdered() ? 1 : 2)));
        args.addAll(roleOptions);
        boolean isFirstProducer =
                role == NodeMain.Role.PRODUCER && nodes.stream().noneMatch(other -> other.role() == role);
        List<String> jvmOptions = new ArrayList<>(JVM_OPTIONS);
        jvmOptions.add(isFirstProducer ? archive.getRecordingOption() : archive.getSharingOption());
        NodeGroup.Node node = new NodeGroup.Node(
                role,
                nodeId,
                Duration.ZERO,
                ChildJvm.start(
                        ClassDataArchive.CLASS_PATH, jvmOptions, SpringNodeMain.class, args.toArray(String[]::new)));
        nodes.add(node);
        return node;
    }

    /** Shortens the start-up of later producers, with the classes that the first has loaded. */
    void archiveProducerClasses() {
        archive.create();
    }

    static void awaitReady(NodeGroup.Node node) {
        node.jvm().awaitLine(SpringNodeMain.READY_LINE, Duration.ofMinutes(3));
    }

    static void resumeWorkload(NodeGroup.Node producer) {
        producer.jvm().sendLine(SpringNodeMain.RESUME_COMMAND);
    }

    /** Returns when all of the producer's transactions have ended. */
    static void pauseWorkload(NodeGroup.Node producer) {
        producer.jvm().sendLine(SpringNodeMain.PAUSE_COMMAND);
        producer.jvm().awaitLine(SpringNodeMain.PAUSED_LINE);
    }

    /** Suspends one of the producer's threads at {@code step}, and returns the id of the message that it schedules. */
    static String suspendThread(NodeGroup.Node producer, CommitStep step) {
        producer.jvm().sendLine(step.name());
        return producer.jvm()
                .awaitLine(BreakpointTransactionManager.SUSPENDED_PREFIX)
                .substring(BreakpointTransactionManager.SUSPENDED_PREFIX.length());
    }

    @Override
    public void close() throws IOException {
        NodeGroup.killNodesAndSaveOutput(nodes, directory);
        archive.delete();
    }
}
