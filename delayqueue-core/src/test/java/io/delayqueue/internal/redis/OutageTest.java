package io.delayqueue.internal.redis;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.AppenderBase;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.QueueSettings;
import io.delayqueue.ScheduleResult;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.engine.RecordingHandler;
import io.delayqueue.internal.redis.codec.LuaScript;
import io.delayqueue.internal.store.Partition;
import io.delayqueue.internal.store.Store;
import io.delayqueue.internal.support.retry.Futures;
import io.delayqueue.internal.support.retry.Retrier;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.testbed.FaultProxy;
import io.delayqueue.testbed.RedisServer;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;
import org.slf4j.LoggerFactory;

class OutageTest {

    @AutoClose
    private final RedisServer redis = RedisServer.start();

    @AutoClose
    private final FaultProxy proxy = FaultProxy.start(redis);

    private final EngineFixture engineGroup = new EngineFixture();
    private final String queueCode = engineGroup.queueCode;
    private final Logger logger = (Logger) LoggerFactory.getLogger("io.delayqueue");
    private final List<String> logMessages = new CopyOnWriteArrayList<>();
    private final AppenderBase<ILoggingEvent> appender = new AppenderBase<>() {
        @Override
        protected void append(ILoggingEvent event) {
            logMessages.add(event.getFormattedMessage());
        }
    };

    @BeforeEach
    void attachLogAppender() {
        appender.start();
        logger.addAppender(appender);
    }

    @AfterEach
    void tearDown() {
        logger.detachAppender(appender);
        engineGroup.close();
    }

    private DelayQueueEngine startProxiedEngine() {
        return engineGroup.startEngine(new RedisStore(proxy.getClient()), QueueSettings.DEFAULTS);
    }

    private DelayQueueService createDirectService() {
        return engineGroup
                .addEngine(new RedisStore(redis.getClient()), QueueSettings.DEFAULTS)
                .service();
    }

    private void awaitSubscribers(long expectedCount) {
        EngineFixture.waitUntil(() -> List.of("delayqueue:wake", expectedCount)
                .equals(redis.executeCommand("PUBSUB", "NUMSUB", "delayqueue:wake")));
    }

    @Test
    void consumerLogsOutageAndResumes() {
        startProxiedEngine();
        awaitSubscribers(1);

        proxy.refuseConnections();
        engineGroup.scheduleAll(createDirectService(), List.of("a"), Duration.ZERO);

        EngineFixture.waitUntil(() ->
                logMessages.stream().anyMatch(line -> line.contains("a Redis request failed and will be retried")));
        proxy.clearFaults();
        engineGroup.handler.awaitMessages(1);
    }

    @Test
    void unresponsiveConnectionsAreReplacedWithoutPing() {
        Config config = new Config().setNettyThreads(2);
        config.useSingleServer()
                .setAddress(proxy.getAddress())
                .setConnectionMinimumIdleSize(4)
                .setPingConnectionInterval(0);
        RedissonClient client = Redisson.create(config);
        try (EngineFixture localFixture = new EngineFixture()) {
            DelayQueueEngine engine = localFixture.startEngine(new RedisStore(client), QueueSettings.DEFAULTS);
            localFixture.scheduleAll(engine.service(), List.of("before"), Duration.ZERO);
            localFixture.awaitEmpty(engine);
            // Each blocking poll opens a connection, which then stays idle in the pool. No retry may depend on one.
            Stream.generate(() -> client.getBlockingQueue("nothing").pollAsync(1, TimeUnit.SECONDS))
                    .limit(40)
                    .toList()
                    .forEach(poll -> poll.toCompletableFuture().join());

            proxy.blackHoleOpenConnections();
            redis.executeCommand("CONFIG", "RESETSTAT");

            // Throws unless a retry succeeds within 10 s.
            localFixture.scheduleAll(engine.service(), List.of("after"), Duration.ofSeconds(1));
            localFixture.assertDeliveredOnce(engine, List.of("before", "after"));
            // One each for the writes and the consumer, and one for this INFO command.
            assertThat(Integer.parseInt(redis.getInfoField("total_connections_received")))
                    .isGreaterThanOrEqualTo(3);
        } finally {
            client.shutdown();
        }
    }

    @Test
    @Tag("slow")
    void blockedSubscribeIsRetriedAndDeliveryContinues() {
        proxy.blockSubscribe();
        startProxiedEngine();

        engineGroup.scheduleAll(createDirectService(), List.of("a"), Duration.ofSeconds(1));

        engineGroup.handler.awaitMessages(1);
        EngineFixture.waitUntil(() -> logMessages.stream().anyMatch(line -> line.startsWith("Cannot subscribe")));
        proxy.clearFaults();
        awaitSubscribers(1);
    }

    @Test
    void deliveryContinuesAfterSubscriptionLoss() {
        DelayQueueEngine engine = startProxiedEngine();
        awaitSubscribers(1);
        proxy.blockSubscribe();
        redis.executeCommand("CLIENT", "KILL", "TYPE", "pubsub");
        awaitSubscribers(0);

        engineGroup.scheduleAll(createDirectService(), List.of("a"), Duration.ofSeconds(1));

        engineGroup.assertDeliveredOnce(engine, List.of("a"));
    }

    @Test
    void stalledClaimIsRetriedBeforeClientTimeout() {
        Config config = proxy.createConfig();
        // With a pool size below 10, Redisson would send the retry on the connection of the stalled command.
        config.useSingleServer().setTimeout(600_000).setConnectionPoolSize(16);
        RedissonClient client = Redisson.create(config);
        try (EngineFixture localFixture = new EngineFixture()) {
            DelayQueueEngine engine = localFixture.addEngine(new RedisStore(client), QueueSettings.DEFAULTS);
            localFixture.scheduleAll(engine.service(), List.of("a"), Duration.ZERO);
            proxy.pauseNextCommand(LuaScript.load("queue/settle-and-claim").sha());

            engine.start();

            localFixture.handler.awaitMessages(1);
            proxy.clearFaults();
            localFixture.assertDeliveredOnce(engine, List.of("a"));
        } finally {
            client.shutdown();
        }
    }

    @Test
    void connectionRefusedIsReportedAsNotApplied() {
        Partition partition = Retrier.retryAndWait(
                        () -> Store.unwrap(new RedisStore(proxy.getClient())).openQueue(queueCode, null))
                .get(0);

        proxy.refuseConnections();

        // The first attempts may get a connection that is about to close, and Redisson 3 keeps using closed ones.
        await().atMost(RecordingHandler.TIMEOUT)
                .untilAsserted(() -> assertThatThrownBy(() -> Futures.awaitResult(partition.countMessages()))
                        .hasMessageMatching("The call did not take effect.*(Connection refused|Unable to write).*"));
    }

    @Test
    void asyncWritesBeyondBufferLimitFailFastAndOthersAreStored() {
        DelayQueueEngine engine = engineGroup.addEngine(new RedisStore(proxy.getClient()), QueueSettings.DEFAULTS);
        engineGroup.scheduleAll(engine.service(), List.of("first"), Duration.ZERO);
        String payload = "x".repeat(500_000);

        proxy.refuseConnections();
        List<CompletableFuture<ScheduleResult>> writes = IntStream.range(0, 100)
                .mapToObj(i -> engine.service().scheduleAsync(queueCode, DelayedMessage.of(payload)))
                .toList();

        assertThatThrownBy(writes.get(99)::join)
                .hasMessageContainingAll("did not take effect", "The write buffer is full");
        proxy.clearFaults();
        long storedCount = writes.stream()
                .filter(write -> write.handle((result, error) -> error == null).join())
                .count();
        assertThat(storedCount * payload.length()).isBetween(1L, 34L << 20);
        assertThat(engine.count(queueCode).waiting()).isEqualTo(1 + storedCount);
        assertThat(logMessages).hasSizeLessThan(5);
    }

    @Test
    @Tag("slow")
    void allMessagesAreDeliveredOnceAtTwentyPercentFailureRate() {
        int messageCount = 10_000;
        Duration duration = Duration.ofSeconds(30);
        List<String> ids = EngineFixture.createIds("m", messageCount);
        DelayQueueEngine engine = startProxiedEngine();
        proxy.setFailureRate(0.2, 1);

        createDirectService()
                .scheduleAll(
                        queueCode,
                        IntStream.range(0, messageCount)
                                .mapToObj(i -> EngineFixture.createMessage(ids.get(i))
                                        .after(duration.multipliedBy(i).dividedBy(messageCount)))
                                .toList());

        await().pollDelay(duration)
                .atMost(duration.plus(RecordingHandler.TIMEOUT))
                .until(() -> !logMessages.isEmpty());
        proxy.clearFaults();
        engineGroup.assertDeliveredOnce(engine, ids);
        assertThat(logMessages).hasSizeLessThan(15);
    }

    @Test
    void recoversFromShortUnreachableThenReadOnlyOutage() {
        assertRecoversFromOutage(Duration.ofSeconds(1), Duration.ofMillis(500));
    }

    @Test
    @Tag("slow")
    void recoversFromLongUnreachableThenReadOnlyOutage() {
        assertRecoversFromOutage(Duration.ofMinutes(2), Duration.ofSeconds(30));
    }

    private void assertRecoversFromOutage(Duration unreachableDuration, Duration readOnlyDuration) {
        DelayQueueEngine engine = startProxiedEngine();
        awaitSubscribers(1);
        List<String> ids = EngineFixture.createIds("m", 100);

        proxy.refuseConnections();
        engineGroup.scheduleAll(createDirectService(), ids, Duration.ZERO);
        awaitOutage(engine, "", unreachableDuration);
        // Makes Redis a read-only replica of a port that this test owns and that refuses connections.
        try (FaultProxy unreachableMaster = FaultProxy.start(redis)) {
            unreachableMaster.refuseConnections();
            redis.executeCommand("REPLICAOF", "127.0.0.1", Integer.toString(unreachableMaster.getPort()));
            proxy.clearFaults();
            awaitOutage(engine, "READONLY", readOnlyDuration);
            redis.executeCommand("REPLICAOF", "NO", "ONE");
        }

        engineGroup.assertDeliveredOnce(engine, ids);
        EngineFixture.waitUntil(() -> engine.status().get(0).healthy());
        assertThat(logMessages).hasSizeBetween(2, 12).anyMatch(line -> line.contains("recovered"));
    }

    private static void awaitOutage(DelayQueueEngine engine, String expectedCause, Duration duration) {
        EngineFixture.waitUntil(() ->
                Stream.ofNullable(engine.status().get(0).outage()).anyMatch(outage -> outage.contains(expectedCause)));
        await().during(duration)
                .atMost(duration.plus(RecordingHandler.TIMEOUT))
                .until(() -> !engine.status().get(0).healthy());
    }
}
