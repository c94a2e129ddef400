package io.delayqueue.chaos;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.redis.RedisStore;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.EnumSet;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ChaosTest {

    private static final long SEED = 1;

    @TempDir
    Path directory;

    private TestReport runPlan(Topology topology, List<Fault> faults, String... jvmOptions) throws Exception {
        TestReport report = new TestReport();
        TestRun.executePlan(
                new TestPlan(topology, faults, 3000, 1000, SEED, List.of(jvmOptions)),
                directory.resolve("run"),
                report);
        return report;
    }

    private void assertNoViolations(Topology topology, List<Fault> faults) throws Exception {
        TestReport report = runPlan(topology, faults);

        assertThat(report.getViolations()).as("%s", report).isEmpty();
        assertThat(report.getAcceptedCount()).isGreaterThanOrEqualTo(3000);
        assertThat(EnumSet.complementOf(EnumSet.of(ScenarioType.SLOW_HANDLER, ScenarioType.POISON_MESSAGE)))
                .allMatch(scenarioType -> report.getAcceptedCount(scenarioType) > 0);
        assertThat(report.getFaultResults()).map(FaultResult::fault).isEqualTo(faults);
    }

    @Test
    void shortFaultsOnStandaloneRedisCauseNoViolation() throws Exception {
        assertNoViolations(
                Topology.STANDALONE,
                List.of(
                        Fault.KILL_CONSUMER,
                        Fault.DROP_REPLIES,
                        Fault.SKEW_CLOCKS,
                        Fault.KILL_IN_TRANSACTION,
                        Fault.FREEZE_CONSUMER,
                        Fault.INTERRUPTS,
                        Fault.RESTART_REDIS,
                        Fault.FREEZE_PRODUCER,
                        Fault.BLACK_HOLE));
    }

    @Test
    void forwarderFailoverCausesNoViolation() throws Exception {
        assertNoViolations(Topology.FORWARDER, List.of(Fault.FORWARDER_FAILOVER, Fault.FORWARDER_FAILOVER));
    }

    @Test
    void sentinelFailoverCausesNoViolation() throws Exception {
        assertNoViolations(Topology.SENTINEL, List.of(Fault.SENTINEL_FAILOVER));
    }

    @Test
    void clusterFailoverCausesNoViolation() throws Exception {
        assertNoViolations(Topology.CLUSTER, List.of(Fault.CLUSTER_FAILOVER));
    }

    @Test
    void mutatedScriptsCauseViolations() throws Exception {
        Path mutatedScriptDirectory = directory.resolve("mutated");
        mutateScript(
                mutatedScriptDirectory, "include/resolve-due-time.lua", "+ millis or now", "+ millis - 200 or now");
        mutateScript(
                mutatedScriptDirectory,
                "include/buffer-writes.lua",
                "function deleteWaitingMessages(buffer, ids)",
                "function deleteWaitingMessages(buffer, ids)\n  ids = { '' }");
        mutateScript(
                mutatedScriptDirectory,
                "include/add-waiting.lua",
                "if isDueSoon then",
                "for i = 2, argCount, 2 do if zaddArgs[i]:find('77$') then redis.call('ZREM', KEY.waiting, zaddArgs[i])"
                        + " end end if isDueSoon then");

        TestReport report = runPlan(Topology.STANDALONE, List.of(), "-Xbootclasspath/a:" + mutatedScriptDirectory);

        assertThat(report.getViolations())
                .contains(Violation.EARLY, Violation.DELIVERED_AFTER_CANCEL, Violation.LOST, Violation.ORPHANED_KEY);
        assertThat(report.isPassed()).isFalse();
    }

    private static void mutateScript(Path outputDirectory, String scriptName, String originalText, String mutatedText)
            throws IOException {
        Path outputFile =
                outputDirectory.resolve("io/delayqueue/internal/redis").resolve(scriptName);
        try (InputStream in = RedisStore.class.getResourceAsStream("/io/delayqueue/internal/redis/" + scriptName)) {
            String script = new String(in.readAllBytes(), UTF_8);
            assertThat(script).contains(originalText);
            Files.createDirectories(outputFile.getParent());
            Files.writeString(outputFile, script.replace(originalText, mutatedText));
        }
    }
}
