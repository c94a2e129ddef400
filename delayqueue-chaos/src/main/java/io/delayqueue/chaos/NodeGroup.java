package io.delayqueue.chaos;

import io.delayqueue.testbed.ChildJvm;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import lombok.RequiredArgsConstructor;

/** Starts, commands and stops the nodes under test: two producer and two consumer JVMs that run {@link NodeMain}. */
@RequiredArgsConstructor
final class NodeGroup implements AutoCloseable {

    private static final int NODES_PER_ROLE = 2;

    private final TestPlan plan;
    private final String addresses;
    private final EventLogReader eventLog;
    private final Path directory;
    private final List<Node> nodes = new ArrayList<>();

    /** The members of {@link #nodes} that are warmed up, and wait for the command to start. */
    private final Deque<Node> standbyConsumers = new ArrayDeque<>();

    record Node(NodeMain.Role role, int id, Duration clockSkew, ChildJvm jvm) {

        /** Returns the two clock readings in the node's ready line, in epoch milliseconds; empty until it is ready. */
        List<Long> getStartupClockReadings() {
            return jvm.getOutput().stream()
                    .filter(line -> line.startsWith(NodeMain.READY_PREFIX))
                    .flatMap(line -> Stream.of(
                            line.substring(NodeMain.READY_PREFIX.length()).split(" ", -1)))
                    .map(Long::valueOf)
                    .toList();
        }
    }

    /** Starts the consumers first, since a backlog from before their start would count as the first fault's lateness. */
    void start() throws IOException {
        for (NodeMain.Role role : List.of(NodeMain.Role.CONSUMER, NodeMain.Role.PRODUCER)) {
            for (int i = 0; i < NODES_PER_ROLE; i++) {
                launchNode(role, Duration.ZERO);
            }
            nodes.forEach(NodeGroup::awaitReady);
        }
    }

    Node pickRandomNode(NodeMain.Role role, Random random) {
        return getLiveNodes(role).get(random.nextInt(NODES_PER_ROLE));
    }

    Node launchNode(NodeMain.Role role, Duration clockSkew) throws IOException {
        return startEngine(launchJvm(role, clockSkew));
    }

    /** Launches consumers for {@link #startStandbyConsumer}. They start one at a time, to leave CPU to the others. */
    void launchStandbyConsumers(int count) throws IOException {
        for (int i = 0; i < count; i++) {
            Node node = launchJvm(NodeMain.Role.CONSUMER, Duration.ZERO);
            standbyConsumers.add(node);
            node.jvm().sendLine(NodeMain.STANDBY_COMMAND);
            node.jvm().awaitLine(NodeMain.STANDBY_LINE);
        }
    }

    /** Starts a consumer without the delay of a JVM start-up, unless no standby is left. */
    Node startStandbyConsumer() throws IOException {
        return startEngine(
                standbyConsumers.isEmpty()
                        ? launchJvm(NodeMain.Role.CONSUMER, Duration.ZERO)
                        : standbyConsumers.remove());
    }

    void stopStandbyConsumers() {
        stopNodes(List.copyOf(standbyConsumers));
        standbyConsumers.clear();
    }

    private static Node startEngine(Node node) {
        node.jvm().sendLine(NodeMain.START_COMMAND);
        return node;
    }

    private Node launchJvm(NodeMain.Role role, Duration clockSkew) throws IOException {
        int nodeId = eventLog.registerNode();
        List<String> jvmOptions = new ArrayList<>(plan.jvmOptions());
        jvmOptions.add("-Xmx128m");
        if (!clockSkew.isZero()) {
            jvmOptions.addAll(SkewedClock.createJvmOptions(clockSkew, directory));
        }
        Node node = new Node(
                role,
                nodeId,
                clockSkew,
                ChildJvm.start(
                        jvmOptions,
                        NodeMain.class,
                        role.name(),
                        Integer.toString(nodeId),
                        eventLog.getLogFile(nodeId).toString(),
                        Long.toString(plan.seed() + nodeId),
                        Integer.toString(plan.messagesPerSecond() / NODES_PER_ROLE),
                        plan.topology().name(),
                        addresses));
        nodes.add(node);
        return node;
    }

    /** Waits for the node's ready line, unless it has already been printed. */
    static void awaitReady(Node node) {
        if (node.getStartupClockReadings().isEmpty()) {
            node.jvm().awaitLine(NodeMain.READY_PREFIX);
        }
    }

    /** Waits for a newly started node, and verifies that its clock has the configured skew, within 30 s. */
    static void awaitReadyAndVerifySkew(Node node) {
        awaitReady(node);
        for (long clockMillis : node.getStartupClockReadings()) {
            Duration actualSkew = Duration.ofMillis(clockMillis - System.currentTimeMillis());
            if (actualSkew.minus(node.clockSkew()).abs().toSeconds() > 30) {
                throw new IllegalStateException("Expected a clock skew of " + node.clockSkew() + " on node " + node.id()
                        + ", but measured " + actualSkew);
            }
        }
    }

    /** Sends the command to all {@code targetNodes}, and waits until each has executed it. */
    static void executeCommand(ControlCommand command, List<Node> targetNodes) {
        targetNodes.forEach(node -> node.jvm().sendLine(command.name()));
        targetNodes.forEach(node -> node.jvm().awaitLine(command.getCompletionLine()));
    }

    /** Returns true once the node has executed the command, or false if it halted itself first. */
    static boolean awaitCompletionOrHalt(ControlCommand command, Node node) {
        try {
            node.jvm().awaitLine(command.getCompletionLine());
            return true;
        } catch (IllegalStateException e) {
            awaitHalt(node);
            return false;
        }
    }

    /** Waits until the node has exited through {@link NodeMain#haltJvm}. */
    static void awaitHalt(Node node) {
        requireExitCode(node, NodeMain.HALT_EXIT_CODE);
    }

    /** Stops the nodes gracefully, and waits until they have exited. */
    static void stopNodes(List<Node> targetNodes) {
        targetNodes.forEach(node -> node.jvm().sendLine(NodeMain.STOP_COMMAND));
        targetNodes.forEach(node -> requireExitCode(node, 0));
    }

    private static void requireExitCode(Node node, int expectedExitCode) {
        int exitCode = node.jvm().awaitExit();
        if (exitCode != expectedExitCode) {
            throw new IllegalStateException("Node %d exited with code %d, expected %d. Output: %s"
                    .formatted(node.id(), exitCode, expectedExitCode, node.jvm().getOutput()));
        }
    }

    List<Node> getLiveNodes(NodeMain.Role role) {
        return nodes.stream()
                .filter(node -> node.role() == role && node.jvm().isAlive() && !standbyConsumers.contains(node))
                .toList();
    }

    @Override
    public void close() throws IOException {
        killNodesAndSaveOutput(nodes, directory);
    }

    static void killNodesAndSaveOutput(List<Node> nodes, Path directory) throws IOException {
        nodes.forEach(node -> node.jvm().close());
        for (Node node : nodes) {
            Files.write(directory.resolve(node.id() + ".log"), node.jvm().getOutput());
        }
    }
}
