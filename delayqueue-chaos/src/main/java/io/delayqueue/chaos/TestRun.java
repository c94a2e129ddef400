package io.delayqueue.chaos;

import io.delayqueue.testbed.Polling;
import io.delayqueue.testbed.RedisTopology;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.regex.Pattern;
import org.awaitility.core.ConditionFactory;
import org.awaitility.core.ConditionTimeoutException;

/** Executes a {@link TestPlan} on a new Redis: applies load and faults, drains the queues, then checks invariants. */
final class TestRun {

    /** Keys that may remain after the drain. The last two are removed automatically, but only after a delay. */
    private static final Pattern PERSISTENT_KEY_PATTERN = Pattern.compile(
            ".*:(meta|consumers|instances|queues|history|renewals|finished|finished-series|unresolved)");

    private static final Pattern PENDING_WORK_KEY_PATTERN = Pattern.compile(".*:(waiting|leases|holds)");
    private static final Duration DRAIN_TIMEOUT = Duration.ofMinutes(2);
    private static final Duration PROGRESS_POLL_INTERVAL = Duration.ofMillis(100);
    private static final Duration PROGRESS_TIMEOUT = Duration.ofMinutes(1);

    private TestRun() {}

    /** Returns the harness's default wait, which polls every 50 ms and fails the run after 90 s. */
    static ConditionFactory await(String description) {
        return Polling.await(description, Duration.ofMillis(50), Duration.ofSeconds(90));
    }

    /** Executes the plan, and writes each node's event log and console output to {@code directory}. */
    static void executePlan(TestPlan plan, Path directory, TestReport report) throws IOException, InterruptedException {
        EventLogReader eventLog = new EventLogReader(Files.createDirectories(directory));
        List<FaultResult> faultResults = new ArrayList<>();
        try (RedisDeployment deployment = new RedisDeployment(plan, directory);
                NodeGroup nodeGroup = new NodeGroup(plan, deployment.getAddresses(), eventLog, directory)) {
            nodeGroup.start();
            awaitAccepted(eventLog, Math.min(plan.minMessageCount(), plan.messagesPerSecond()));
            FaultInjector injector = new FaultInjector(
                    deployment, nodeGroup, eventLog, plan.topology().partitionCount, new Random(plan.seed()));
            for (Fault fault : plan.faults()) {
                FaultResult faultResult = injector.injectFault(fault);
                faultResults.add(faultResult);
                System.out.printf(
                        "%tT %-10s %-19s recovered in %5d ms, %d messages accepted%n",
                        faultResult.startMicros() / 1000,
                        plan.topology(),
                        fault,
                        faultResult.recoveryTime().toMillis(),
                        eventLog.getAcceptedCount());
            }
            awaitAccepted(eventLog, plan.minMessageCount());
            NodeGroup.stopNodes(nodeGroup.getLiveNodes(NodeMain.Role.PRODUCER));
            awaitDrained(deployment.redis, PENDING_WORK_KEY_PATTERN);
            NodeGroup.stopNodes(nodeGroup.getLiveNodes(NodeMain.Role.CONSUMER));
            checkRemainingKeys(deployment.redis, report);
        }
        eventLog.readNewEntries();
        checkInvariants(eventLog, faultResults, report);
    }

    private static void checkInvariants(EventLogReader eventLog, List<FaultResult> faultResults, TestReport report) {
        LatenessAnalyzer latenessAnalyzer = new LatenessAnalyzer(eventLog.getTraces(ScenarioType.BASIC_SCHEDULE));
        faultResults.forEach(faultResult -> report.recordFaultResult(
                faultResult, faultResult.isRedisUnaffected() ? latenessAnalyzer.computeP99(faultResult) : null));
        InvariantChecker checker = new InvariantChecker(
                faultResults.stream()
                        .flatMap(faultResult -> faultResult.faultWindows().stream())
                        .toList(),
                report);
        for (ScenarioType scenarioType : ScenarioType.values()) {
            List<MessageTrace> traces = eventLog.getTraces(scenarioType);
            report.recordAcceptedCount(
                    scenarioType,
                    traces.stream().filter(MessageTrace::isAccepted).count());
            scenarioType.createScenario().checkTraces(traces, checker);
        }
    }

    /** Waits until {@code minMessageCount} messages are accepted, and fails after one minute without progress. */
    static void awaitAccepted(EventLogReader eventLog, long minMessageCount) {
        while (eventLog.getAcceptedCount() < minMessageCount) {
            long previousAcceptedCount = eventLog.getAcceptedCount();
            // The delay keeps this outer loop at one read per interval.
            Polling.await("acceptedCount exceeds " + previousAcceptedCount, PROGRESS_POLL_INTERVAL, PROGRESS_TIMEOUT)
                    .pollDelay(PROGRESS_POLL_INTERVAL)
                    .until(() -> {
                        eventLog.readNewEntries();
                        return eventLog.getAcceptedCount() > previousAcceptedCount;
                    });
        }
    }

    static void checkRemainingKeys(RedisTopology redis, TestReport report) {
        RedisDeployment.listKeys(redis).stream()
                .filter(PERSISTENT_KEY_PATTERN.asMatchPredicate().negate())
                .forEach(key -> report.recordViolation(Violation.ORPHANED_KEY, key));
    }

    /** Waits until no key matches {@code pendingKeyPattern}, and returns normally after a timeout too. */
    static void awaitDrained(RedisTopology redis, Pattern pendingKeyPattern) {
        try {
            Polling.await("all queues are drained", Duration.ofMillis(200), DRAIN_TIMEOUT)
                    .until(() ->
                            RedisDeployment.listKeys(redis).stream().noneMatch(pendingKeyPattern.asMatchPredicate()));
        } catch (ConditionTimeoutException ignored) {
            // The checks that follow report the remaining messages as LOST, and their keys as ORPHANED_KEY.
        }
    }
}
