package io.delayqueue.chaos;

import static io.delayqueue.chaos.NodeMain.Role.CONSUMER;
import static io.delayqueue.chaos.NodeMain.Role.PRODUCER;
import static io.delayqueue.chaos.SkewedClock.getUnskewedMicros;

import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import lombok.RequiredArgsConstructor;

/**
 * Injects one fault at a time, and measures its effect. Each fault's method returns the recovery time, as measured by
 * {@link RecoveryTimeProbe}.
 */
@RequiredArgsConstructor
final class FaultInjector {

    private static final long SECOND_MICROS = TimeUnit.SECONDS.toMicros(1);
    private static final int CRASH_COUNT = 4;
    /** Well above the maximum recovery time, so that waiting for a timestamp stored during the step is detected. */
    private static final Duration CLOCK_STEP = Duration.ofSeconds(15);

    private final RedisDeployment deployment;
    private final NodeGroup nodeGroup;
    private final EventLogReader eventLog;
    private final int partitionCount;
    private final Random random;
    private final List<FaultWindow> faultWindows = new ArrayList<>();
    private long initialAcceptedCount;

    private interface RedisFaultAction {
        void run() throws InterruptedException;
    }

    FaultResult injectFault(Fault fault) throws IOException, InterruptedException {
        if (fault == Fault.KILLER_MESSAGE) {
            // The message halts a consumer once per lease. On a slow CPU a JVM takes longer than that to start, so new
            // JVMs would leave the queue without any consumer. Standbys start before the measured period.
            nodeGroup.launchStandbyConsumers(
                    nodeGroup.getLiveNodes(CONSUMER).size() + PoisonMessageScenario.EXPECTED_CRASH_COUNT);
        }
        faultWindows.clear();
        resetMemoryMonitor(0);
        long startMicros = getUnskewedMicros();
        Duration recoveryTime = switch (fault) {
            case KILL_CONSUMER -> killNode(nodeGroup.pickRandomNode(CONSUMER, random));
            case KILL_PRODUCER -> killNode(nodeGroup.pickRandomNode(PRODUCER, random));
            case KILL_IN_TRANSACTION -> killInTransaction(nodeGroup.pickRandomNode(PRODUCER, random));
            case FREEZE_CONSUMER ->
                freezeNode(nodeGroup.pickRandomNode(CONSUMER, random), NodeMain.LEASE.plusMillis(500));
            case FREEZE_PRODUCER -> freezeNode(nodeGroup.pickRandomNode(PRODUCER, random), pickRandomDuration(4000));
            case SKEW_CLOCKS -> skewClocks();
            case CRASH_LOOP -> injectCrashLoop();
            case KILLER_MESSAGE -> injectPoisonMessage();
            case INTERRUPTS -> interruptThreads();
            case OUT_OF_MEMORY -> fillHeaps();
            case PARTNER_OUTAGE -> injectDownstreamOutage();
            case RESTART_REDIS ->
                injectRedisFault(() -> deployment.restartServer(pickRandomDuration(2000)), Duration.ZERO);
            case STEP_REDIS_CLOCK -> stepRedisClock();
            case DROP_REPLIES -> injectRedisFault(this::dropReplies, Duration.ZERO);
            // Black-holed connections may cause failures for up to 10 s after delivery has resumed.
            case BLACK_HOLE ->
                injectRedisFault(() -> deployment.getProxy().blackHoleOpenConnections(), Duration.ofSeconds(10));
            case FORWARDER_FAILOVER -> injectRedisFault(deployment::failOverBehindForwarder, Duration.ZERO);
            case SENTINEL_FAILOVER, CLUSTER_FAILOVER ->
                injectRedisFault(() -> deployment.failOver(random), Duration.ZERO);
            case MOVE_SLOT -> injectRedisFault(() -> deployment.moveSlot(random), Duration.ZERO);
        };
        awaitProducers();
        MemoryMonitor.Growth memoryGrowth =
                deployment.memoryMonitor.measureGrowth(eventLog.getAcceptedCount() - initialAcceptedCount);
        return new FaultResult(
                fault, startMicros, getUnskewedMicros(), List.copyOf(faultWindows), recoveryTime, memoryGrowth);
    }

    private void resetMemoryMonitor(long failingMessageCount) throws IOException {
        eventLog.readNewEntries();
        initialAcceptedCount = eventLog.getAcceptedCount();
        deployment.memoryMonitor.resetBaseline(failingMessageCount);
    }

    private Duration killNode(NodeGroup.Node targetNode) throws IOException {
        long startMicros = getUnskewedMicros();
        targetNode.jvm().kill();
        NodeGroup.Node replacementNode = replaceNode(targetNode, startMicros);
        Duration recoveryTime = awaitDelivery(startMicros, startMicros, replacementNode.id());
        NodeGroup.awaitReady(replacementNode);
        return recoveryTime;
    }

    private NodeGroup.Node replaceNode(NodeGroup.Node deadNode, long faultStartMicros) throws IOException {
        recordNodeOutage(deadNode, faultStartMicros);
        return nodeGroup.launchNode(deadNode.role(), deadNode.clockSkew());
    }

    private void recordNodeOutage(NodeGroup.Node deadNode, long faultStartMicros) {
        faultWindows.add(new FaultWindow(deadNode.id(), faultStartMicros, getUnskewedMicros()));
    }

    private Duration killInTransaction(NodeGroup.Node targetNode) throws IOException {
        long startMicros = getUnskewedMicros();
        targetNode
                .jvm()
                .sendLine(
                        (random.nextBoolean() ? ControlCommand.HALT_AFTER_COMMIT : ControlCommand.HALT_BEFORE_ROLLBACK)
                                .name());
        NodeGroup.awaitHalt(targetNode);
        NodeGroup.Node replacementNode = replaceNode(targetNode, startMicros);
        Duration recoveryTime = awaitDelivery(startMicros, startMicros, FaultWindow.ALL_NODES);
        NodeGroup.awaitReady(replacementNode);
        return recoveryTime;
    }

    private Duration freezeNode(NodeGroup.Node targetNode, Duration duration) throws InterruptedException {
        long startMicros = getUnskewedMicros();
        targetNode.jvm().suspend();
        Thread.sleep(duration.toMillis());
        targetNode.jvm().resume();
        faultWindows.add(new FaultWindow(targetNode.id(), startMicros, getUnskewedMicros() + SECOND_MICROS));
        return awaitDelivery(startMicros, startMicros, targetNode.id());
    }

    /** Records no {@link FaultWindow}, because clock skew must cause no redelivery. */
    private Duration skewClocks() throws IOException {
        Duration skew = Duration.ofMinutes(random.nextBoolean() ? 1 : -1);
        NodeGroup.stopNodes(
                List.of(nodeGroup.pickRandomNode(PRODUCER, random), nodeGroup.pickRandomNode(CONSUMER, random)));
        List.of(nodeGroup.launchNode(PRODUCER, skew), nodeGroup.launchNode(CONSUMER, skew.negated()))
                .forEach(NodeGroup::awaitReadyAndVerifySkew);
        return awaitDeliveryFromNow();
    }

    private Duration injectCrashLoop() throws IOException {
        NodeGroup.executeCommand(
                ControlCommand.SCHEDULE_SLOW_MESSAGES, List.of(nodeGroup.pickRandomNode(PRODUCER, random)));
        for (int i = 0; i < CRASH_COUNT; i++) {
            TestRun.await("a slow message is running").until(() -> {
                eventLog.readNewEntries();
                return areSlowMessagesCompleted()
                        || findNodeRunningSlowMessage().isPresent();
            });
            Optional<NodeGroup.Node> targetNode = findNodeRunningSlowMessage();
            if (targetNode.isPresent()) {
                long startMicros = getUnskewedMicros();
                targetNode.get().jvm().kill();
                NodeGroup.awaitReady(replaceNode(targetNode.get(), startMicros));
            }
        }
        return awaitSlowMessages(awaitDeliveryFromNow());
    }

    private Duration injectPoisonMessage() throws IOException {
        List<NodeGroup.Node> producers = List.of(nodeGroup.pickRandomNode(PRODUCER, random));
        // Retrying a suspected poison message requires a consumer whose uptime exceeds that of the last crashed one.
        // Restart all consumers first, so that the required uptime is short.
        List<NodeGroup.Node> oldConsumers = nodeGroup.getLiveNodes(CONSUMER);
        List<NodeGroup.Node> consumers = new ArrayList<>();
        while (consumers.size() < oldConsumers.size()) {
            consumers.add(nodeGroup.startStandbyConsumer());
        }
        consumers.forEach(NodeGroup::awaitReady);
        NodeGroup.stopNodes(oldConsumers);
        try (AdminClient adminClient = deployment.createAdminClient()) {
            NodeGroup.executeCommand(ControlCommand.SCHEDULE_SLOW_MESSAGES, producers);
            NodeGroup.executeCommand(ControlCommand.SCHEDULE_POISON_MESSAGE, producers);
            TestRun.await("the poison message is a dead letter").until(() -> {
                for (int i = 0; i < consumers.size(); i++) {
                    if (!consumers.get(i).jvm().isAlive()) {
                        NodeGroup.awaitHalt(consumers.get(i));
                        recordNodeOutage(consumers.get(i), getPoisonAttemptStartMicros(consumers.get(i)));
                        consumers.set(i, nodeGroup.startStandbyConsumer());
                    }
                }
                return adminClient.purgeIfPoisonMessageIsDead();
            });
        }
        nodeGroup.stopStandbyConsumers();
        consumers.forEach(NodeGroup::awaitReady);
        return awaitSlowMessages(awaitDeliveryFromNow());
    }

    private long getPoisonAttemptStartMicros(NodeGroup.Node deadNode) throws IOException {
        eventLog.readNewEntries();
        return eventLog.getTraces(ScenarioType.POISON_MESSAGE).stream()
                .flatMap(trace -> trace.attempts.stream())
                .filter(attempt -> attempt.nodeId == deadNode.id())
                .findFirst()
                .orElseThrow()
                .startEntry
                .timeMicros();
    }

    private Optional<NodeGroup.Node> findNodeRunningSlowMessage() {
        return nodeGroup.getLiveNodes(CONSUMER).stream()
                .filter(consumer -> eventLog.getTraces(ScenarioType.SLOW_HANDLER).stream()
                        .flatMap(trace -> trace.attempts.stream())
                        .anyMatch(attempt -> attempt.nodeId == consumer.id() && attempt.endEntry == null))
                .findFirst();
    }

    private boolean areSlowMessagesCompleted() {
        return eventLog.getTraces(ScenarioType.SLOW_HANDLER).stream()
                .allMatch(trace -> !trace.isAccepted() || trace.hasSucceeded(0));
    }

    private Duration awaitSlowMessages(Duration recoveryTime) {
        TestRun.await("all slow messages have succeeded").until(() -> {
            eventLog.readNewEntries();
            return areSlowMessagesCompleted();
        });
        return recoveryTime;
    }

    /** Records no {@link FaultWindow}, because interrupts must cause no redelivery. */
    private Duration interruptThreads() {
        NodeGroup.executeCommand(
                ControlCommand.INTERRUPT_THREADS,
                List.of(nodeGroup.pickRandomNode(PRODUCER, random), nodeGroup.pickRandomNode(CONSUMER, random)));
        return awaitDeliveryFromNow();
    }

    /** Heap exhaustion can stall a node like a suspension. A node halts itself if a Redisson thread dies. */
    private Duration fillHeaps() throws IOException {
        long startMicros = getUnskewedMicros();
        List<NodeGroup.Node> targetNodes =
                List.of(nodeGroup.pickRandomNode(PRODUCER, random), nodeGroup.pickRandomNode(CONSUMER, random));
        targetNodes.forEach(targetNode -> targetNode.jvm().sendLine(ControlCommand.FILL_HEAP.name()));
        for (NodeGroup.Node targetNode : targetNodes) {
            if (NodeGroup.awaitCompletionOrHalt(ControlCommand.FILL_HEAP, targetNode)) {
                faultWindows.add(new FaultWindow(targetNode.id(), startMicros, getUnskewedMicros() + SECOND_MICROS));
            } else {
                System.out.println("Replacing node " + targetNode.id() + ": a Redisson thread threw OutOfMemoryError");
                NodeGroup.awaitReady(replaceNode(targetNode, startMicros));
            }
        }
        return awaitDeliveryFromNow();
    }

    private Duration injectDownstreamOutage() throws IOException {
        NodeGroup.executeCommand(ControlCommand.DOWNSTREAM_UNAVAILABLE, nodeGroup.getLiveNodes(CONSUMER));
        NodeGroup.executeCommand(ControlCommand.SCHEDULE_BACKLOG, List.of(nodeGroup.pickRandomNode(PRODUCER, random)));
        resetMemoryMonitor(DownstreamOutageScenario.BACKLOG_SIZE);
        deployment.limitFreeMemory(MemoryMonitor.TOLERANCE_BYTES
                + DownstreamOutageScenario.BACKLOG_SIZE * MemoryMonitor.BYTES_PER_MESSAGE);
        try (AdminClient adminClient = deployment.createAdminClient()) {
            TestRun.await("all backlog messages are dead letters")
                    .until(() -> adminClient.countDownstreamDeadLetters() >= DownstreamOutageScenario.BACKLOG_SIZE);
            deployment.removeMemoryLimit();
            NodeGroup.executeCommand(ControlCommand.DOWNSTREAM_AVAILABLE, nodeGroup.getLiveNodes(CONSUMER));
            Duration recoveryTime = awaitDeliveryFromNow();
            adminClient.replayDownstreamDeadLetters();
            // Wait until the replayed backlog is drained, so that it does not affect the next fault's recovery time.
            awaitDeliveryFromNow();
            return recoveryTime;
        }
    }

    private Duration stepRedisClock() throws IOException, InterruptedException {
        long startMicros = getUnskewedMicros();
        deployment.setClockOffset(CLOCK_STEP);
        Thread.sleep(1000);
        deployment.setClockOffset(Duration.ZERO);
        // Extended by 1 s, since messages claimed just before the step back start after it.
        faultWindows.add(
                new FaultWindow(FaultWindow.ALL_NODES, startMicros, getUnskewedMicros() + SECOND_MICROS, CLOCK_STEP));
        return awaitDeliveryFromNow();
    }

    private void dropReplies() {
        for (int i = 0; i < 10; i++) {
            deployment.getProxy().dropNextReply("EVALSHA").awaitDropped();
        }
    }

    private Duration injectRedisFault(RedisFaultAction action, Duration residualDuration) throws InterruptedException {
        long startMicros = getUnskewedMicros();
        action.run();
        long redisRecoveredMicros = getUnskewedMicros();
        Duration recoveryTime = awaitDelivery(startMicros, redisRecoveredMicros, FaultWindow.ALL_NODES);
        deployment.awaitReplicaRejoined();
        faultWindows.add(new FaultWindow(
                FaultWindow.ALL_NODES,
                startMicros,
                redisRecoveredMicros
                        + 1000 * recoveryTime.plus(residualDuration).toMillis()));
        return recoveryTime;
    }

    private Duration awaitDeliveryFromNow() {
        long nowMicros = getUnskewedMicros();
        return awaitDelivery(nowMicros, nowMicros, FaultWindow.ALL_NODES);
    }

    private Duration awaitDelivery(long startMicros, long redisRecoveredMicros, int excludedNodeId) {
        List<Integer> consumerIds = nodeGroup.getLiveNodes(CONSUMER).stream()
                .map(NodeGroup.Node::id)
                .filter(nodeId -> nodeId != excludedNodeId)
                .toList();
        return new RecoveryTimeProbe(consumerIds, partitionCount, startMicros, redisRecoveredMicros)
                .awaitRecovery(eventLog);
    }

    /** Waits until every producer has had a new message accepted, which must be possible after any fault. */
    private void awaitProducers() {
        long nowMicros = getUnskewedMicros();
        for (NodeGroup.Node producer : nodeGroup.getLiveNodes(PRODUCER)) {
            TestRun.await("producer " + producer.id() + " has scheduled a new message")
                    .until(() -> {
                        eventLog.readNewEntries();
                        return eventLog.getLastAcceptedMicros(producer.id()) > nowMicros;
                    });
        }
    }

    private Duration pickRandomDuration(int maxMillis) {
        return Duration.ofMillis(200L + random.nextInt(maxMillis - 200));
    }
}
