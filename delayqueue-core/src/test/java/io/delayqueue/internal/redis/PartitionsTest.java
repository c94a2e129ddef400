package io.delayqueue.internal.redis;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayQueueSetupException;
import io.delayqueue.DelayQueueTransaction;
import io.delayqueue.Outcome;
import io.delayqueue.QueueSettings;
import io.delayqueue.RateLimit;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.internal.redis.transport.KeyNamespace;
import io.delayqueue.internal.store.Partition;
import io.delayqueue.internal.store.Store;
import io.delayqueue.redis.RedisSettings;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.testbed.RedisCluster;
import io.delayqueue.testbed.RedisServer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.redisson.api.RedissonClient;

/** Tests a partitioned queue on a Cluster with three masters, as the minimal ACL user. */
class PartitionsTest {

    private static final Duration LONG_DELAY = Duration.ofHours(1);

    @AutoClose
    static final RedisCluster REDIS = RedisCluster.start(0, "--cluster-require-full-coverage", "no");

    @AutoClose("shutdown")
    static final RedissonClient CLIENT = MinimalAclUser.connect(REDIS.createConfig(), REDIS.getNodes());

    @AutoClose
    private final EngineFixture engineGroup = new EngineFixture();

    private final String queueCode = engineGroup.queueCode;

    @AfterEach
    void assertNoAclViolations() {
        REDIS.getNodes().forEach(MinimalAclUser::assertAclLogEmpty);
    }

    private DelayQueueEngine createEngine(QueueSettings settings) {
        return engineGroup.addEngine(new RedisStore(CLIENT), settings);
    }

    private DelayQueueEngine startEngine(QueueSettings settings) {
        return engineGroup.startEngine(new RedisStore(CLIENT), settings);
    }

    private String getWaitingKey(int partitionIndex, int partitionCount) {
        return KeyNamespace.ofPartition("delayqueue", queueCode, partitionIndex, partitionCount)
                .getKey("waiting");
    }

    private RedisServer findMaster(int partitionIndex, int partitionCount) {
        return REDIS.getMaster(REDIS.getSlot(getWaitingKey(partitionIndex, partitionCount)));
    }

    @ParameterizedTest
    @ValueSource(ints = {3, 12})
    void messagesAreDistributedEvenlyAcrossMasters(int partitionCount) {
        engineGroup.scheduleAll(
                createEngine(EngineFixture.createPartitionedSettings(partitionCount))
                        .service(),
                EngineFixture.createIds("order-", 3000),
                LONG_DELAY);

        Map<RedisServer, Long> messageCountByMaster = new HashMap<>();
        for (int partitionIndex = 0; partitionIndex < partitionCount; partitionIndex++) {
            RedisServer master = findMaster(partitionIndex, partitionCount);
            messageCountByMaster.merge(
                    master,
                    (Long) master.executeCommand("ZCARD", getWaitingKey(partitionIndex, partitionCount)),
                    Long::sum);
        }
        assertThat(messageCountByMaster.values())
                .allSatisfy(storedCount -> assertThat(storedCount).isBetween(900L, 1100L));
    }

    @Test
    void oneThreadConsumesAllPartitionsAndWritesAreRoutedById() {
        DelayQueueEngine engine = startEngine(EngineFixture.createPartitionedSettings(6));
        DelayQueueService otherService = createEngine(QueueSettings.DEFAULTS).service();
        engineGroup.scheduleAll(engine.service(), EngineFixture.createIds("cancelled", 30), LONG_DELAY);
        engineGroup.scheduleAll(engine.service(), EngineFixture.createIds("retained", 60), LONG_DELAY);

        for (int i = 0; i < 30; i++) {
            assertThat(otherService.cancel(queueCode, "cancelled" + i)).isEqualTo(Outcome.CANCELLED);
            assertThat(otherService.reschedule(queueCode, "retained" + i, Duration.ZERO))
                    .isEqualTo(Outcome.RESCHEDULED);
            assertThat(otherService
                            .schedule(queueCode, EngineFixture.createMessage("retained" + (30 + i)))
                            .outcome())
                    .isEqualTo(Outcome.REPLACED);
        }

        engineGroup.assertDeliveredOnce(engine, EngineFixture.createIds("retained", 60));
        assertThat(Thread.getAllStackTraces().keySet())
                .filteredOn(thread -> thread.getName().equals("delayqueue-" + queueCode))
                .hasSize(1);
    }

    @Test
    void transactionSpansPartitions() {
        DelayQueueEngine engine = startEngine(EngineFixture.createPartitionedSettings(3));
        DelayQueueTransaction committedTransaction = engine.transaction(LONG_DELAY);
        DelayQueueTransaction rolledBackTransaction = engine.transaction(LONG_DELAY);
        engineGroup.scheduleAll(committedTransaction, EngineFixture.createIds("committed", 30), Duration.ZERO);
        engineGroup.scheduleAll(rolledBackTransaction, EngineFixture.createIds("rolled back", 30), Duration.ZERO);

        committedTransaction.hold();
        rolledBackTransaction.hold();
        assertThat(engine.count(queueCode).held()).isEqualTo(60);
        assertThat(engineGroup.handler.getReceivedMessages()).isEmpty();
        rolledBackTransaction.discard();
        committedTransaction.release();

        engineGroup.assertDeliveredOnce(engine, EngineFixture.createIds("committed", 30));
    }

    @ParameterizedTest
    @ValueSource(ints = {4, 30})
    void partitionsShareRateLimit(int permitsPerSecond) {
        QueueSettings rateLimitedSettings = EngineFixture.createPartitionedSettings(3).toBuilder()
                .rateLimit(new RateLimit(permitsPerSecond, Duration.ofSeconds(1)))
                .concurrency(4)
                .build();
        engineGroup.scheduleAll(
                createEngine(rateLimitedSettings).service(), EngineFixture.createIds("m", 300), Duration.ZERO);

        long startNanos = System.nanoTime();
        startEngine(rateLimitedSettings);
        startEngine(rateLimitedSettings);

        engineGroup.handler.awaitMessages(permitsPerSecond + 1);
        assertThat(Duration.ofNanos(System.nanoTime() - startNanos)).isGreaterThanOrEqualTo(Duration.ofSeconds(1));
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1})
    void unresponsiveShardDoesNotBlockOtherShards(int partitionIndex) {
        DelayQueueEngine engine = startEngine(EngineFixture.createPartitionedSettings(3));
        engineGroup.scheduleAll(engine.service(), EngineFixture.createIds("before", 30), Duration.ZERO);
        engineGroup.awaitEmpty(engine);
        RedisServer unresponsiveMaster = findMaster(partitionIndex, 3);
        List<Integer> healthyPartitionIndexes = IntStream.range(0, 3)
                .filter(otherIndex -> !findMaster(otherIndex, 3).equals(unresponsiveMaster))
                .boxed()
                .toList();
        Map<Boolean, List<String>> idsByShardHealth = EngineFixture.createIds("m", 300).stream()
                .collect(Collectors.partitioningBy(id -> healthyPartitionIndexes.contains(Partition.indexOf(id, 3))));

        unresponsiveMaster.suspend();
        try {
            idsByShardHealth
                    .get(false)
                    .forEach(id -> engine.service().scheduleAsync(queueCode, EngineFixture.createMessage(id)));
            engineGroup.scheduleAll(engine.service(), idsByShardHealth.get(true), Duration.ZERO);
            engineGroup.handler.awaitMessages(30 + idsByShardHealth.get(true).size());

            EngineFixture.waitUntil(() -> !engine.status().get(0).healthy());
            engine.service()
                    .schedule(
                            queueCode,
                            EngineFixture.createMessage(
                                    idsByShardHealth.get(true).get(0)));
            engineGroup.handler.awaitMessages(31 + idsByShardHealth.get(true).size());
        } finally {
            unresponsiveMaster.resume();
        }

        engineGroup.scheduleAll(engine.service(), idsByShardHealth.get(false), Duration.ZERO);
        EngineFixture.waitUntil(() -> engineGroup.handler.getPayloads().containsAll(EngineFixture.createIds("m", 300)));
        EngineFixture.waitUntil(() -> engine.status().get(0).healthy());
    }

    @Test
    void deliveryContinuesDuringResharding() {
        DelayQueueEngine engine = startEngine(EngineFixture.createPartitionedSettings(3));
        List<RedisServer> masters = REDIS.getMasters();
        List<String> scheduledIds = new ArrayList<>();
        CompletableFuture<Void> resharding = CompletableFuture.runAsync(() -> {
            engineGroup.handler.awaitMessages(1);
            for (int partitionIndex = 0; partitionIndex < 3; partitionIndex++) {
                int slot = REDIS.getSlot(getWaitingKey(partitionIndex, 3));
                RedisServer originalMaster = REDIS.getMaster(slot);
                REDIS.migrateSlot(slot, masters.get((masters.indexOf(originalMaster) + 1) % 3));
                engineGroup.handler.awaitMessages(
                        engineGroup.handler.getReceivedMessages().size() + 100);
                REDIS.migrateSlot(slot, originalMaster);
            }
        });

        while (!resharding.isDone()) {
            List<String> ids = EngineFixture.createIds(scheduledIds.size() + "-", 10);
            engineGroup.scheduleAll(engine.service(), ids, Duration.ofMillis(50));
            scheduledIds.addAll(ids);
        }

        resharding.join();
        engineGroup.assertDeliveredOnce(engine, scheduledIds);
    }

    @Test
    void runningEnginesAdoptNewPartitionCount() {
        DelayQueueEngine runningEngine = startEngine(EngineFixture.createPartitionedSettings(2));
        List<String> scheduledIds = new ArrayList<>();

        for (int partitionCount : new int[] {5, 1, 2}) {
            DelayQueueService repartitioningService = createEngine(
                            EngineFixture.createPartitionedSettings(partitionCount))
                    .service();
            List<String> ids = EngineFixture.createIds(partitionCount + "-", 40);
            engineGroup.scheduleAll(repartitioningService, ids, LONG_DELAY);
            for (String id : ids) {
                assertThat(runningEngine.service().reschedule(queueCode, id, Duration.ZERO))
                        .isEqualTo(Outcome.RESCHEDULED);
            }
            scheduledIds.addAll(ids);
            engineGroup.assertDeliveredOnce(runningEngine, scheduledIds);
        }
    }

    @Test
    void repartitioningDuringWritesLosesNoMessage() {
        DelayQueueEngine engine = startEngine(QueueSettings.DEFAULTS);
        AtomicInteger repartitionCount = new AtomicInteger();
        CompletableFuture<Void> repartitioning = CompletableFuture.runAsync(() -> EngineFixture.waitUntil(() -> {
            try (Store store = Store.unwrap(new RedisStore(CLIENT))) {
                int partitionCount = 2 + repartitionCount.get();
                return store.openQueue(queueCode, partitionCount)
                        .handle((partitions, error) -> error == null && repartitionCount.incrementAndGet() == 3)
                        .join();
            }
        }));
        List<String> scheduledIds = new ArrayList<>();

        while (!repartitioning.isDone()) {
            String id = "m" + scheduledIds.size();
            scheduledIds.add(id);
            assertThat(engine.service()
                            .schedule(queueCode, EngineFixture.createMessage(id))
                            .outcome())
                    .isEqualTo(Outcome.CREATED);
            engineGroup.handler.awaitMessages(scheduledIds.size());
        }

        repartitioning.join();
        engineGroup.assertDeliveredOnce(engine, scheduledIds);
    }

    @Test
    void partitionCountMismatchFailsStartupIfQueueIsNotEmpty() {
        engineGroup.scheduleAll(
                createEngine(EngineFixture.createPartitionedSettings(3)).service(), List.of("a"), LONG_DELAY);
        DelayQueueEngine otherEngine = createEngine(EngineFixture.createPartitionedSettings(4));

        assertThatThrownBy(otherEngine::start)
                .isInstanceOf(DelayQueueSetupException.class)
                .hasMessageContaining("Set its partitions to 3");
        assertThatThrownBy(() -> otherEngine.service().cancel(queueCode, "a"))
                .hasMessageContaining("Set its partitions to 3");
    }

    @Test
    void allKeysEvictionOnAnyMasterFailsStartup() {
        for (RedisServer master : REDIS.getMasters()) {
            master.executeCommand("CONFIG", "SET", "maxmemory-policy", "allkeys-lru");
            try {
                assertThatThrownBy(() -> createEngine(QueueSettings.DEFAULTS))
                        .isInstanceOf(DelayQueueSetupException.class)
                        .hasMessageContainingAll("allkeys-lru", "noeviction", "delayqueue.accept-eviction");
                Store.unwrap(new RedisStore(
                                CLIENT,
                                RedisSettings.DEFAULTS.toBuilder()
                                        .acceptEviction(true)
                                        .build()))
                        .verifyServer();
            } finally {
                master.executeCommand("CONFIG", "SET", "maxmemory-policy", "volatile-lru");
            }
        }
        assertThatCode(() -> createEngine(QueueSettings.DEFAULTS)).doesNotThrowAnyException();
    }
}
