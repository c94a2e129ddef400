package io.delayqueue.internal.redis;

import static io.delayqueue.internal.redis.EngineFixture.createIds;
import static io.delayqueue.internal.redis.EngineFixture.createMessage;
import static io.delayqueue.internal.redis.IdleQueueFixture.WAKEUP_TIMEOUT;
import static io.delayqueue.internal.redis.IdleQueueFixture.awaitPayload;
import static io.delayqueue.internal.redis.IdleQueueFixture.waitUntilIdle;
import static org.awaitility.Awaitility.await;

import io.delayqueue.QueueSettings;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.engine.RecordingHandler;
import io.delayqueue.internal.store.DueTime;
import io.delayqueue.internal.store.Partition;
import io.delayqueue.internal.store.PartitionClient;
import io.delayqueue.internal.store.Store;
import io.delayqueue.internal.store.WriteCommand;
import io.delayqueue.redis.RedisStore;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.redisson.api.RedissonClient;

/**
 * Tests consumers that have stopped polling, because their queue is idle and wake-ups are reliable. Each test has its own
 * queue, and all queues become idle together.
 */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class IdleQueueTest {

    /** At least the number of tests. */
    private static final int QUEUE_COUNT = 8;

    @AutoClose
    private final IdleQueueFixture server = new IdleQueueFixture();

    private final Deque<IdleConsumer> unusedConsumers = new ArrayDeque<>();
    private final CountDownLatch burstStarted = new CountDownLatch(3);
    private EngineFixture burstQueue;
    private EngineFixture queue;
    private DelayQueueEngine engine;

    private record IdleConsumer(EngineFixture queue, DelayQueueEngine engine) {}

    @BeforeAll
    void startIdleConsumers() {
        for (int i = 0; i < QUEUE_COUNT; i++) {
            EngineFixture newQueue = server.createQueue();
            unusedConsumers.add(
                    new IdleConsumer(newQueue, newQueue.startEngine(server.createStore(), QueueSettings.DEFAULTS)));
        }
        burstQueue = server.createQueue();
        for (int i = 0; i < burstStarted.getCount(); i++) {
            burstQueue
                    .startEngine(
                            server.createStore(),
                            QueueSettings.DEFAULTS.toBuilder().concurrency(1).build())
                    .handler(String.class, new RecordingHandler("burst", (payload, delivery) -> {
                        burstStarted.countDown();
                        burstStarted.await();
                    }));
        }
        waitUntilIdle(server.redis);
    }

    @BeforeEach
    void selectIdleConsumer() {
        IdleConsumer consumer = unusedConsumers.remove();
        queue = consumer.queue();
        engine = consumer.engine();
    }

    /** Makes the heartbeats of {@code queue} older than their timeout, as those of an idle consumer can be. */
    private void addExpiredHeartbeats(String... furtherMembers) {
        String consumersKey = "delayqueue:{" + queue.queueCode + "}:consumers";
        String heartbeatTime = Long.toString(System.currentTimeMillis() - 10_000);
        Stream.concat(
                        ((List<?>) server.redis.executeCommand("ZRANGE", consumersKey, "0", "-1")).stream(),
                        Stream.of(furtherMembers))
                .forEach(member -> server.redis.executeCommand("ZADD", consumersKey, heartbeatTime, member.toString()));
    }

    @Test
    void idleConsumerDeliversDelayedAndGroupedMessages() {
        engine.service().schedule(queue.queueCode, createMessage("far").after(Duration.ofDays(1)));
        engine.service().schedule(queue.queueCode, createMessage("cancelled").after(Duration.ofMillis(200)));
        engine.service().schedule(queue.queueCode, createMessage("delayed").after(Duration.ofMillis(400)));
        engine.service().cancel(queue.queueCode, "cancelled");
        awaitPayload(queue, "delayed");
        engine.service().schedule(queue.queueCode, createMessage("grouped").group("group"));
        awaitPayload(queue, "grouped");
    }

    @Test
    void burstSpreadsOverAllIdleInstances() {
        engine.service()
                .scheduleAll(
                        "burst",
                        createIds("id", 3).stream()
                                .map(id -> createMessage(id).after(Duration.ofMillis(50)))
                                .toList());
        await().atMost(WAKEUP_TIMEOUT).until(() -> burstStarted.getCount() == 0);
    }

    @Test
    void holdWithShortTimeoutEndsInDoubtWithoutGracePeriod() {
        addExpiredHeartbeats();
        WriteCommand hold = new WriteCommand(
                WriteCommand.Kind.SCHEDULE,
                "held",
                DueTime.NOW,
                PartitionClient.createBody("\"held\""),
                new WriteCommand.TransactionRef("transaction", Duration.ofSeconds(1)));
        new PartitionClient(server.openPartition(queue)).write(hold);
        // A grace period would last as long as the heartbeats are old.
        await().atMost(Duration.ofSeconds(9))
                .until(() -> queue.handler.getPayloads().contains("held"));
    }

    @Test
    void idleConsumerRecoversShorterLeaseOfCrashedInstance() {
        engine.service().schedule(queue.queueCode, createMessage("claimed").after(Duration.ofDays(1)));
        PartitionClient crashingClient = new PartitionClient(server.openPartition(queue));
        server.resetDueTime(queue, "claimed");
        crashingClient.claim(1, Duration.ofMillis(100));
        awaitPayload(queue, "claimed");
    }

    @Test
    void idleConsumerIsLiveWhileItsInstanceIsAndUntilItStops() {
        addExpiredHeartbeats("crashed@0");
        await().atMost(WAKEUP_TIMEOUT).until(() -> countConsumers(server.createStore()) == 1);
        engine.removeHandler(queue.queueCode);
        // An entry that is not removed would count for another 20 s.
        await().atMost(WAKEUP_TIMEOUT).until(() -> countConsumers(server.createStore()) == 0);
    }

    @Test
    void idleConsumerIsLiveIfInstancesCannotBeRead() {
        addExpiredHeartbeats();
        RedissonClient client = MinimalAclUser.connect(
                server.redis.createConfig(),
                List.of(server.redis),
                "resetkeys",
                "~delayqueue:{queue-*",
                "~delayqueue:{\\*}:[^i]*");
        try {
            await().atMost(WAKEUP_TIMEOUT).until(() -> countConsumers(server.createStore(client)) == 1);
        } finally {
            client.shutdown();
        }
    }

    private int countConsumers(RedisStore store) {
        return ((RedisQueueStore) Store.unwrap(store))
                .createAdminStore()
                .getPartitions(queue.queueCode)
                .join()
                .get(0)
                .getActivity()
                .join()
                .consumers()
                .size();
    }

    @Test
    void idleConsumerFollowsChangeOfPartitionCount() {
        DelayQueueEngine producer = DelayQueueEngine.builder(server.createStore())
                .defaults(EngineFixture.createPartitionedSettings(2))
                .build();
        try (producer) {
            String id = createIds("id", 20).stream()
                    .filter(candidate -> Partition.indexOf(candidate, 2) == 1)
                    .findFirst()
                    .orElseThrow();
            producer.service().schedule(queue.queueCode, createMessage(id));
            awaitPayload(queue, id);
        }
    }
}
