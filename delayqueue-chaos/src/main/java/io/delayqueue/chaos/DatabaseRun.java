package io.delayqueue.chaos;

import io.delayqueue.testbed.RedisServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import lombok.AccessLevel;
import lombok.RequiredArgsConstructor;

/**
 * Executes a {@link DatabasePlan} on a new Redis and a new database. Two producers commit at a time. One is never
 * killed; the other is killed at the next {@link CommitStep} and replaced. The deliveries are then compared with the
 * committed rows.
 */
@RequiredArgsConstructor(access = AccessLevel.PRIVATE)
final class DatabaseRun {

    private static final Pattern PENDING_KEY_PATTERN = Pattern.compile(".*:(messages|held)");
    private static final List<CommitStep> STEPS = List.of(CommitStep.values());

    /** With fewer kills, creating a {@link ClassDataArchive} takes longer than it saves. */
    private static final int MIN_KILLS_FOR_ARCHIVE = 10;

    /** The number of producers that start up ahead of their turn. */
    private static final int STANDBY_COUNT = 2;

    /** Counts the transactions that hold a message whose numeric id is in the range [ARGV[1], ARGV[2]). */
    private static final String COUNT_HELD_TRANSACTIONS_SCRIPT = """
            local seen, count = {[''] = true}, 0
            for _, key in ipairs(redis.call('KEYS', '*:held')) do
              local fields = redis.call('HGETALL', key)
              for i = 1, #fields, 2 do
                local id = tonumber(fields[i])
                if id and id >= tonumber(ARGV[1]) and id < tonumber(ARGV[2]) then
                  for _, change in ipairs(cmsgpack.unpack(fields[i + 1])) do
                    count = count + (seen[change[1]] and 0 or 1)
                    seen[change[1]] = true
                  end
                end
              end
            end
            return count""";

    private final DatabasePlan plan;
    private final RedisServer redis;
    private final TestDatabase database;
    private final SpringNodeGroup nodeGroup;
    private final EventLogReader eventLog;
    private final TestReport report;
    private final List<ProducerKill> kills = new ArrayList<>();
    private final List<CompletableFuture<Void>> pendingRequests = new ArrayList<>();
    private final Map<Integer, Long> killMicrosByNode = new HashMap<>();

    /** Executes the plan, and writes each node's event log and console output to {@code directory}. */
    static void executePlan(DatabasePlan plan, Path directory, TestReport report) throws IOException {
        EventLogReader eventLog = new EventLogReader(Files.createDirectories(directory));
        try (RedisServer redis = RedisServer.start();
                TestDatabase database = new TestDatabase(plan.product());
                SpringNodeGroup nodeGroup =
                        new SpringNodeGroup(plan, eventLog, directory, new ClassDataArchive(directory))) {
            database.createSchema();
            if (plan.hasLog()) {
                database.createLogTable();
            }
            DatabaseRun run = new DatabaseRun(plan, redis, database, nodeGroup, eventLog, report);
            try {
                run.applyLoadAndDrain();
            } finally {
                for (ProducerKill kill : run.kills) {
                    kill.close();
                }
            }
            run.checkInvariants();
        }
    }

    private void applyLoadAndDrain() throws IOException {
        NodeGroup.Node consumer = nodeGroup.launchConsumer(redis.getAddress());
        NodeGroup.Node permanentProducer = launchDirectProducer();
        SpringNodeGroup.awaitReady(consumer);
        SpringNodeGroup.awaitReady(permanentProducer);
        for (int killIndex = 0; killIndex < plan.killCount(); killIndex++) {
            while (kills.size() < Math.min(killIndex + STANDBY_COUNT, plan.killCount())) {
                CommitStep step = STEPS.get(kills.size() % STEPS.size());
                kills.add(new ProducerKill(step, nodeGroup, redis, database));
            }
            ProducerKill kill = kills.get(killIndex);
            commitUntil(
                    plan.minCommitCount() * (killIndex + 1) / (plan.killCount() + 1), permanentProducer, kill.producer);
            executeKill(kill);
            // Leaves the CPU to the next producer's start-up.
            SpringNodeGroup.pauseWorkload(permanentProducer);
            if (killIndex == 0 && plan.killCount() >= MIN_KILLS_FOR_ARCHIVE) {
                nodeGroup.archiveProducerClasses();
            }
        }
        NodeGroup.Node lastProducer = launchDirectProducer();
        commitUntil(plan.minCommitCount(), permanentProducer, lastProducer);
        SpringNodeGroup.pauseWorkload(permanentProducer);
        SpringNodeGroup.pauseWorkload(lastProducer);
        System.out.printf("%tT draining after %d commits%n", System.currentTimeMillis(), eventLog.getAcceptedCount());
        pendingRequests.forEach(CompletableFuture::join);
        // The producers stay up, since only they can resolve held changes from the transaction log.
        TestRun.awaitDrained(redis, PENDING_KEY_PATTERN);
        NodeGroup.stopNodes(List.of(permanentProducer, lastProducer, consumer));
        TestRun.checkRemainingKeys(redis, report);
    }

    private NodeGroup.Node launchDirectProducer() throws IOException {
        return nodeGroup.launchProducer(redis.getAddress(), database.server.getJdbcUrl());
    }

    /** Resumes both producers, and waits for a total of {@code commitCount} commits, some by {@code newProducer}. */
    private void commitUntil(long commitCount, NodeGroup.Node permanentProducer, NodeGroup.Node newProducer) {
        SpringNodeGroup.awaitReady(newProducer);
        SpringNodeGroup.resumeWorkload(newProducer);
        TestRun.await("node " + newProducer.id() + " has committed").until(() -> {
            if (!newProducer.jvm().isAlive()) {
                throw new IllegalStateException("Node " + newProducer.id() + " exited. Output: "
                        + newProducer.jvm().getOutput());
            }
            eventLog.readNewEntries();
            return eventLog.getLastAcceptedMicros(newProducer.id()) > 0;
        });
        SpringNodeGroup.resumeWorkload(permanentProducer);
        TestRun.awaitAccepted(eventLog, commitCount);
    }

    private void executeKill(ProducerKill kill) {
        int nodeId = kill.producer.id();
        kill.killAtStep();
        killMicrosByNode.put(nodeId, SkewedClock.getUnskewedMicros());
        long heldCount = (Long) Objects.requireNonNull(redis.executeCommand(
                "EVAL",
                COUNT_HELD_TRANSACTIONS_SCRIPT,
                "0",
                Long.toString(ScenarioType.TRANSACTION.toMessageId(nodeId, 0)),
                Long.toString(ScenarioType.TRANSACTION.toMessageId(nodeId + 1, 0))));
        report.recordKill(kill.step, heldCount);
        System.out.printf(
                "%tT killed %-14s %3d transactions left held, %d commits%n",
                System.currentTimeMillis(), kill.step, heldCount, eventLog.getAcceptedCount());
        // Half of the requests in flight arrive after their hold has timed out.
        long delayMillis = ThreadLocalRandom.current().nextLong(2 * SpringNodeGroup.IN_DOUBT_AFTER.toMillis());
        pendingRequests.add(CompletableFuture.runAsync(
                kill::forwardPausedRequest, CompletableFuture.delayedExecutor(delayMillis, TimeUnit.MILLISECONDS)));
    }

    private void checkInvariants() throws IOException {
        eventLog.readNewEntries();
        List<MessageTrace> traces = eventLog.getTraces(ScenarioType.TRANSACTION);
        report.recordAcceptedCount(ScenarioType.TRANSACTION, eventLog.getAcceptedCount());
        CommitChecker checker =
                new CommitChecker(database.readCommittedCalls(), plan.hasLog(), killMicrosByNode, report);
        checker.checkDeliveries(traces);
        checker.checkGroupOrders(database.readGroupOrders(), traces);
    }
}
