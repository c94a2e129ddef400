package io.delayqueue.internal.redis;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.delayqueue.DelayQueueException;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayQueueTransaction;
import io.delayqueue.Outcome;
import io.delayqueue.QueueSettings;
import io.delayqueue.admin.StoreAdmin;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.internal.redis.codec.LuaScript;
import io.delayqueue.internal.redis.transport.ReplicaWait;
import io.delayqueue.internal.redis.transport.ScriptRunner;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.testbed.FaultProxy;
import io.delayqueue.testbed.PausedCommand;
import io.delayqueue.testbed.RedisServer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.assertj.core.api.ListAssert;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.redisson.api.RedissonClient;

/** Tests the deletion of unused queues and the limit on the queue count, as the minimal ACL user. */
class QueueRegistryTest {

    private static final Duration HOUR = Duration.ofHours(1);
    private static final Duration ZERO = Duration.ZERO;
    private static final String QUEUES_KEY = "delayqueue:{*}:queues";

    @AutoClose
    static final RedisServer REDIS = RedisServer.start();

    @AutoClose("shutdown")
    static final RedissonClient CLIENT = MinimalAclUser.connect(REDIS.createConfig(), List.of(REDIS));

    private final EngineFixture engineGroup = new EngineFixture();
    private final String queueCode = engineGroup.queueCode;
    private final DelayQueueEngine engine = engineGroup.addEngine(new RedisStore(CLIENT), QueueSettings.DEFAULTS);
    private final DelayQueueService service = engine.service();
    private final QueueRegistry registry = createRegistry(CLIENT);

    private static QueueRegistry createRegistry(RedissonClient client) {
        return new QueueRegistry("delayqueue", new ScriptRunner(client, "delayqueue", ReplicaWait.NONE));
    }

    @AfterEach
    void tearDown() {
        engineGroup.close();
        REDIS.executeCommand("FLUSHALL");
        MinimalAclUser.assertAclLogEmpty(REDIS);
    }

    private static ListAssert<Object> assertThatRegisteredQueues() {
        return assertThat(new ArrayList<Object>((List<?>) REDIS.executeCommand("SMEMBERS", QUEUES_KEY)));
    }

    private void scheduleAndCancel(String targetQueueCode) {
        service.schedule(targetQueueCode, EngineFixture.createMessage("a").after(HOUR));
        service.cancel(targetQueueCode, "a");
    }

    @Test
    void unusedQueuesAreDeletedAndRecreatedOnWrite() {
        EngineFixture.createIds("tenant-", 700).forEach(this::scheduleAndCancel);

        registry.removeUnusedQueues(HOUR, HOUR).join();
        assertThatRegisteredQueues().hasSize(700);
        registry.removeUnusedQueues(ZERO, HOUR).join();
        registry.removeUnusedQueues(ZERO, HOUR).join();

        assertThat(REDIS.executeCommand("KEYS", "*")).isEqualTo(List.of("delayqueue:{*}:meta"));
        assertThat(REDIS.executeCommand("HKEYS", "delayqueue:{*}:meta")).isEqualTo(List.of("marker"));
        assertThat(service.schedule("tenant-1", EngineFixture.createMessage("a"))
                        .outcome())
                .isEqualTo(Outcome.CREATED);
        assertThatRegisteredQueues().containsExactly("tenant-1");
    }

    @Test
    void queuesWithStateOrConsumerAreRetained() {
        service.schedule("waiting", EngineFixture.createMessage("a").after(HOUR));
        DelayQueueTransaction transaction = engine.transaction(HOUR);
        transaction.schedule("held", EngineFixture.createMessage("a"));
        transaction.hold();
        scheduleAndCancel("paused");
        new StoreAdmin(new RedisStore(CLIENT).admin()).pause("paused");
        engineGroup
                .addEngine(new RedisStore(CLIENT), EngineFixture.createPartitionedSettings(2))
                .service()
                .cancel("partitioned", "a");
        engine.start();
        EngineFixture.waitUntil(() -> REDIS.executeCommand("EXISTS", "delayqueue:{" + queueCode + "}:consumers")
                .equals(1L));
        engine.stop(HOUR).join();

        registry.removeUnusedQueues(ZERO, HOUR).join();
        assertThatRegisteredQueues().containsExactlyInAnyOrder("waiting", "held", "paused", "partitioned", queueCode);

        registry.removeUnusedQueues(ZERO, ZERO).join();
        assertThatRegisteredQueues().containsExactlyInAnyOrder("waiting", "held", "paused", "partitioned");
        assertThat(REDIS.executeCommand("KEYS", "*" + queueCode + "*")).isEqualTo(List.of());
        transaction.discard();
    }

    @Test
    void finishedSeriesPreventsRemovalUntilItExpires() {
        scheduleAndCancel("old");
        REDIS.executeCommand("ZADD", "delayqueue:{old}:finished", Long.toString(System.currentTimeMillis()), "a");
        REDIS.executeCommand("HSET", "delayqueue:{old}:finished-series", "a", "state");

        registry.removeUnusedQueues(ZERO, HOUR).join();
        assertThatRegisteredQueues().containsExactly("old");
        REDIS.executeCommand("ZADD", "delayqueue:{old}:finished", "1", "a");
        registry.removeUnusedQueues(ZERO, HOUR).join();

        assertThat(REDIS.executeCommand("KEYS", "*old*")).isEqualTo(List.of());
    }

    @Test
    void recentIdempotencyRecordPreventsRemoval() {
        scheduleAndCancel("old");
        REDIS.executeCommand("HSET", "delayqueue:{old}:meta", "epoch", "1");

        registry.removeUnusedQueues(HOUR, HOUR).join();

        assertThatRegisteredQueues().containsExactly("old");
    }

    @Test
    void removeQueueSucceedsOnlyIfUnused() {
        scheduleAndCancel("recent");
        engine.count("old");
        REDIS.executeCommand("HSET", "delayqueue:{old}:meta", "epoch", "1");

        assertThat(registry.removeQueue("recent").join()).isFalse();
        assertThat(registry.removeQueue("old").join()).isTrue();

        assertThatRegisteredQueues().containsExactly("recent");
    }

    @Test
    void queueWrittenDuringRemovalIsRegisteredAgain() {
        scheduleAndCancel("raced");
        try (FaultProxy proxy = FaultProxy.start(REDIS)) {
            PausedCommand pausedUnregister = proxy.pauseNextCommand(
                    LuaScript.load("registry/unregister-queues").sha());
            CompletableFuture<?> cleanup = createRegistry(proxy.getClient()).removeUnusedQueues(ZERO, HOUR);
            pausedUnregister.awaitPaused();
            service.schedule("raced", EngineFixture.createMessage("a").after(HOUR));
            pausedUnregister.resumeAndAwaitReply();
            cleanup.join();
        }
        assertThatRegisteredQueues().isEmpty();

        registry.removeUnusedQueues(ZERO, HOUR).join();

        assertThatRegisteredQueues().containsExactly("raced");
        assertThat(service.cancel("raced", "a")).isEqualTo(Outcome.CANCELLED);
    }

    @Test
    void queueLimitRejectsNewCodeButAllowsQueuesWithHandler() {
        scheduleAndCancel("existing");
        REDIS.executeCommand(Stream.concat(
                        Stream.of("SADD", QUEUES_KEY),
                        EngineFixture.createIds("q", QueueRegistry.MAX_QUEUE_COUNT - 2).stream())
                .toArray(String[]::new));
        REDIS.executeCommand(
                "EVAL",
                "for i = 0, ARGV[1] - 1 do redis.call('HSET', 'delayqueue:{q' .. i .. '}:messages', 'a', '') end",
                "0",
                Integer.toString(QueueRegistry.MAX_QUEUE_COUNT - 2));
        registry.removeUnusedQueues(HOUR, HOUR).join();
        scheduleAndCancel("last");

        assertThatThrownBy(() -> scheduleAndCancel("over-limit"))
                .isInstanceOf(DelayQueueException.class)
                .hasMessageContainingAll("did not take effect", "'over-limit'", "10,000");
        assertThat(REDIS.executeCommand("KEYS", "*over-limit*")).isEqualTo(List.of());

        engineGroup
                .addEngine(new RedisStore(CLIENT), QueueSettings.DEFAULTS)
                .service()
                .cancel("existing", "a");
        engine.start();
        engineGroup.scheduleAll(service, List.of("a"), ZERO);
        engineGroup.handler.awaitMessages(1);
        registry.removeUnusedQueues(ZERO, HOUR).join();
        scheduleAndCancel("over-limit");
    }
}
