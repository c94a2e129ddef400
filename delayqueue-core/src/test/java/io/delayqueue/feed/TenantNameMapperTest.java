package io.delayqueue.feed;

import static io.delayqueue.feed.FeedTestApplication.createFeedSettingsBuilder;
import static io.delayqueue.feed.FeedTestApplication.createQueueCode;
import static io.delayqueue.feed.FeedTestApplication.waitUntil;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.DelayedMessage;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.engine.RecordingHandler;
import io.delayqueue.redis.RedisSettings;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.testbed.NameMappers;
import io.delayqueue.testbed.RedisCluster;
import io.delayqueue.testbed.RedisServer;
import io.delayqueue.testbed.RedisTopology;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.client.codec.StringCodec;

/** Uses a client whose NameMapper adds the calling thread's tenant to each key, as multi-tenant frameworks do. */
@ParameterizedClass
@ValueSource(strings = {"standalone", "cluster"})
class TenantNameMapperTest {

    private static final ThreadLocal<String> TENANT_PREFIX = ThreadLocal.withInitial(() -> "");
    private static RedisTopology redis;
    private static RedissonClient client;

    @Parameter
    String topology;

    private final String queueCode = createQueueCode();

    @BeforeParameterizedClassInvocation
    static void startRedis(String topology) {
        redis = topology.equals("cluster") ? RedisCluster.start(0) : RedisServer.start();
        client = Redisson.create(NameMappers.applyMapper(
                redis.createConfig(),
                name -> "app:" + TENANT_PREFIX.get() + name,
                name -> name.substring(("app:" + TENANT_PREFIX.get()).length())));
    }

    @AfterParameterizedClassInvocation
    static void stopRedis() {
        client.shutdown();
        redis.close();
    }

    @AfterEach
    void assertNoTenantKeys() {
        for (RedisServer master : redis.getMasters()) {
            assertThat((List<?>) master.executeCommand("KEYS", "*tenant*")).isEmpty();
        }
    }

    private static CompletableFuture<Void> runAsTenant(int tenantIndex, Runnable action) {
        return CompletableFuture.runAsync(
                () -> {
                    TENANT_PREFIX.set("tenant" + tenantIndex + ":");
                    action.run();
                },
                task -> new Thread(task).start());
    }

    @Test
    void messagesFromAllTenantThreadsAreDelivered() {
        try (FeedTestApplication app = new FeedTestApplication(client, queueCode, createFeedSettingsBuilder())) {
            IntStream.range(0, 4)
                    .mapToObj(tenant -> runAsTenant(
                            tenant,
                            () -> IntStream.range(tenant * 50, tenant * 50 + 50)
                                    .forEach(i -> app.engine.service().schedule(queueCode, DelayedMessage.of(i)))))
                    .toList()
                    .forEach(CompletableFuture::join);

            assertThat(app.startHandler(Integer.class).awaitPayloads(200))
                    .containsExactlyInAnyOrderElementsOf(
                            IntStream.range(0, 200).boxed().toList());
        }
    }

    @Test
    void feedsStartedOnTenantThreadUseStartupKeys() {
        FeedSettings.FeedSettingsBuilder settings = createFeedSettingsBuilder()
                .listKey("list-" + queueCode)
                .expiryPrefix("app:")
                .configureRedis(true);
        try (FeedTestApplication app = new FeedTestApplication(client, queueCode, settings)) {
            runAsTenant(1, () -> app.startHandler(String.class)).join();
            runAsTenant(2, () -> app.util.addDelayQueue("utility", 0, MILLISECONDS, queueCode))
                    .join();
            FeedTestApplication.executeCommand(
                    redis,
                    "LPUSH",
                    "list-" + queueCode,
                    FeedTestApplication.createListItem(System.currentTimeMillis(), "\"list\""));
            FeedTestApplication.executeCommand(redis, "SET", "app:session", "", "PX", "1");

            assertThat(app.awaitPayloads(3)).containsExactlyInAnyOrder("utility", "list", "app:session");
            assertNoTenantKeys();
        }
    }

    @Test
    void sharedQueueOpenedOnTenantThreadUsesStartupKeys() {
        FeedSettings.FeedSettingsBuilder settings =
                createFeedSettingsBuilder().redisson(true).redissonCodec(StringCodec.INSTANCE);
        try (FeedTestApplication app = new FeedTestApplication(client, queueCode, settings)) {
            runAsTenant(1, () -> app.util.addDelayQueue("value", 10, MILLISECONDS, queueCode))
                    .join();
            // Only Redisson's transfer task moves the value to the deque, since no feed is running.
            waitUntil(() -> FeedTestApplication.executeCommand(redis, "LLEN", "app:" + queueCode)
                    .equals(1L));

            runAsTenant(2, () -> app.migration.migrate(queueCode)).join();

            assertThat(app.getQueueCounts().waiting()).isEqualTo(1);
        }
    }

    /** Version 0.2.0 mapped keys on the sending thread, and left some queues under a tenant's prefix, unregistered. */
    @Test
    void messagesUnderTenantPrefixAreDeliveredByInstanceWithThatKeyPrefix() {
        runAsTenant(1, () -> {
                    try (DelayQueueEngine engine =
                            DelayQueueEngine.builder(new RedisStore(client)).build()) {
                        engine.service().schedule(queueCode, DelayedMessage.of("due"));
                        engine.service()
                                .schedule(queueCode, DelayedMessage.of("later").after(Duration.ofMillis(500)));
                    }
                })
                .join();
        FeedTestApplication.executeCommand(redis, "DEL", "app:tenant1:delayqueue:{*}:queues");
        RecordingHandler handler = new RecordingHandler(queueCode);
        RedisSettings settings = RedisSettings.DEFAULTS.toBuilder()
                .keyPrefix("tenant1:delayqueue")
                .build();

        try (DelayQueueEngine engine = DelayQueueEngine.builder(new RedisStore(client, settings))
                .handler(String.class, handler)
                .build()) {
            engine.start();
            handler.awaitMessages(2);
        }

        assertThat(handler.getPayloads()).containsExactlyInAnyOrder("due", "later");
        redis.getMasters().forEach(master -> master.executeCommand("FLUSHALL"));
    }
}
