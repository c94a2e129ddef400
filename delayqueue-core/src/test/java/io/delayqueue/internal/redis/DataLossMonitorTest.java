package io.delayqueue.internal.redis;

import static io.delayqueue.DelayQueueMeter.ServerProblem.DATA_LOST;
import static io.delayqueue.DelayQueueMeter.ServerProblem.EVICTION_POLICY;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.read.ListAppender;
import io.delayqueue.DelayQueueMeter;
import io.delayqueue.DelayQueueMeter.ServerProblem;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.internal.redis.transport.ReplicaWait;
import io.delayqueue.internal.redis.transport.ScriptRunner;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.testbed.RedisCluster;
import io.delayqueue.testbed.RedisServer;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.redisson.api.RedissonClient;
import org.slf4j.LoggerFactory;

/** Tests that lost data and a new eviction policy are reported, and that events which keep the data are not. */
class DataLossMonitorTest {

    private static final Duration TIMEOUT = Duration.ofMinutes(2);

    private final Logger logger = (Logger) LoggerFactory.getLogger(DataLossMonitor.class);
    private final ListAppender<ILoggingEvent> logAppender = new ListAppender<>();
    private final List<ServerProblem> problems = new CopyOnWriteArrayList<>();
    private final DelayQueueMeter meter = new DelayQueueMeter() {
        @Override
        public void serverProblemDetected(ServerProblem problem) {
            problems.add(problem);
        }
    };

    @BeforeEach
    void attachLogAppender() {
        logAppender.list = new CopyOnWriteArrayList<>();
        logAppender.start();
        logger.addAppender(logAppender);
    }

    @AfterEach
    void detachLogAppender() {
        logger.detachAppender(logAppender);
    }

    @Tag("slow")
    @Test
    void producerOnlyInstanceReportsFlushRightAfterItsFirstMessage() {
        try (RedisServer redis = RedisServer.start();
                DelayQueueEngine engine = DelayQueueEngine.builder(new RedisStore(redis.getClient()))
                        .meter(meter)
                        .build()) {
            engine.service().schedule("orders", "payload", Duration.ofHours(1));
            await().until(() -> redis.executeCommand("HEXISTS", "delayqueue:{*}:meta", "marker")
                    .equals(1L));
            redis.executeCommand("FLUSHALL");

            await().atMost(TIMEOUT).until(() -> problems.contains(DATA_LOST));
        }
    }

    @Test
    void eachInstanceReportsEmptyRestartOnce() {
        try (RedisServer redis = RedisServer.start("--appendonly", "no", "--save", "")) {
            DataLossMonitor firstMonitor = startMonitor(redis.getClient(), false);
            DataLossMonitor secondMonitor = startMonitor(redis.getClient(), false);
            redis.kill();
            redis.restart();

            List.of(firstMonitor, secondMonitor, firstMonitor, secondMonitor).forEach(DataLossMonitorTest::runCheck);

            assertThat(problems).containsExactly(DATA_LOST, DATA_LOST);
            assertErrorLogged("Redis has lost its data");
        }
    }

    @Test
    void restartWithPersistenceAndRemovalOfUnusedQueuesAreNotReported() {
        try (RedisServer redis = RedisServer.start("--appendonly", "yes", "--appendfsync", "always");
                DelayQueueEngine engine = DelayQueueEngine.builder(new RedisStore(redis.getClient()))
                        .build()) {
            DataLossMonitor monitor = startMonitor(redis.getClient(), false);
            engine.service().cancel("orders", "id");
            new QueueRegistry("delayqueue", createRunner(redis.getClient()))
                    .removeUnusedQueues(Duration.ZERO, Duration.ZERO)
                    .join();
            assertThat(redis.executeCommand("KEYS", "*orders*")).isEqualTo(List.of());
            redis.kill();
            redis.restart();

            runCheck(monitor);

            assertThat(problems).isEmpty();
        }
    }

    @Test
    void evictionPolicyIsCountedUntilCorrectedUnlessAccepted() {
        try (RedisServer redis = RedisServer.start()) {
            RedissonClient client = MinimalAclUser.connect(redis.createConfig(), List.of(redis));
            try {
                DataLossMonitor monitor = startMonitor(client, false);
                DataLossMonitor acceptingMonitor = startMonitor(client, true);
                redis.executeCommand("CONFIG", "SET", "maxmemory-policy", "allkeys-lru");
                List.of(monitor, acceptingMonitor, monitor).forEach(DataLossMonitorTest::runCheck);
                redis.executeCommand("CONFIG", "SET", "maxmemory-policy", "volatile-lru");
                runCheck(monitor);

                assertThat(problems).containsExactly(EVICTION_POLICY, EVICTION_POLICY);
                assertErrorLogged("is now allkeys-lru");
                MinimalAclUser.assertAclLogEmpty(redis);
            } finally {
                client.shutdown();
            }
        }
    }

    @Test
    void clusterReportsFlushOfEachMasterButNotFailoverOrSlotMigration() {
        try (RedisCluster cluster = RedisCluster.start(1)) {
            DataLossMonitor monitor = startMonitor(cluster.getClient(), false);
            assertThat(cluster.getMasters())
                    .allMatch(master -> master.executeCommand("DBSIZE").equals(1L));
            await().atMost(TIMEOUT)
                    .until(() -> cluster.getNodes().stream()
                            .allMatch(node -> node.executeCommand("DBSIZE").equals(1L)));

            int slot = cluster.getSlot("{*}");
            RedisServer sourceMaster = cluster.getMaster(slot);
            cluster.migrateSlot(
                    slot,
                    cluster.getMasters().stream()
                            .filter(master -> !master.equals(sourceMaster))
                            .findFirst()
                            .orElseThrow());
            runCheck(monitor);
            cluster.failover(sourceMaster);
            await().atMost(TIMEOUT).until(() -> {
                runCheck(monitor);
                return cluster.getMasters().stream()
                        .noneMatch(master -> master.executeCommand("DBSIZE").equals(0L));
            });
            assertThat(problems).isEmpty();

            for (RedisServer master : cluster.getMasters()) {
                runCheck(monitor);
                problems.clear();
                master.executeCommand("FLUSHALL");
                runCheck(monitor);
                assertThat(problems).contains(DATA_LOST);
            }
        }
    }

    private DataLossMonitor startMonitor(RedissonClient client, boolean acceptEviction) {
        DataLossMonitor monitor = new DataLossMonitor(
                createRunner(client), "delayqueue", client.getConfig().isClusterConfig(), acceptEviction);
        monitor.addMeter(meter);
        runCheck(monitor);
        return monitor;
    }

    private static ScriptRunner createRunner(RedissonClient client) {
        return new ScriptRunner(client, "delayqueue", ReplicaWait.NONE);
    }

    /** Repeats the check until every master has replied. */
    private static void runCheck(DataLossMonitor monitor) {
        await().atMost(TIMEOUT)
                .pollDelay(Duration.ZERO)
                .ignoreExceptions()
                .untilAsserted(() -> monitor.checkMasters().join());
    }

    private void assertErrorLogged(String expectedText) {
        assertThat(logAppender.list)
                .anyMatch(event -> event.getLevel().equals(Level.ERROR)
                        && event.getFormattedMessage().contains(expectedText));
    }
}
