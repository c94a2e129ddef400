package io.delayqueue.internal.redis;

import static io.delayqueue.internal.redis.EngineFixture.waitUntil;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.delayqueue.DeadFilter;
import io.delayqueue.DelayQueueAdmin;
import io.delayqueue.DelayQueueHandler;
import io.delayqueue.Delivery;
import io.delayqueue.QueueSettings;
import io.delayqueue.admin.StoreAdmin;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.feed.FeedSettings;
import io.delayqueue.feed.Feeds;
import io.delayqueue.redis.RedisSettings;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.testbed.RedisCluster;
import io.delayqueue.testbed.RedisServer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.redisson.api.RedissonClient;

/** Tests that an oversized feed item is deleted with its dead letter, on a Cluster and as the minimal ACL user. */
class OversizedItemCleanerTest {

    private static final String QUEUE_CODE = "orders";
    private static final String SOURCE_KEY = "source";
    private static final String ITEMS_KEY = "delayqueue:{source}:feed-oversized";
    private static final String SOURCES_KEY = "delayqueue:{*}:oversized-sources";

    // On a busy machine, the 9 MB items can block a node for longer than the testbed's node timeout.
    @AutoClose
    static final RedisCluster REDIS = RedisCluster.start(0, "--cluster-node-timeout", "30000");

    @AutoClose("shutdown")
    static final RedissonClient CLIENT = MinimalAclUser.connect(REDIS.createConfig(), REDIS.getNodes());

    private final List<DelayQueueEngine> engines = new ArrayList<>();

    /** Has a store of its own, like an admin application that runs no feed. */
    private final DelayQueueAdmin admin = new StoreAdmin(new RedisStore(CLIENT).admin());

    @AfterEach
    void tearDown() {
        engines.forEach(DelayQueueEngine::close);
        REDIS.getMasters().forEach(master -> master.executeCommand("FLUSHALL"));
        REDIS.getMasters().forEach(MinimalAclUser::assertAclLogEmpty);
    }

    @Test
    void purgeDeletesOnlyItemsOfPurgedDeadLetters() {
        pushOversizedItems(3);
        startFeedAndAwaitDeadLetters(EngineFixture.createPartitionedSettings(3), 3)
                .close();
        List<String> ids = listItemIds();

        purgeDeadLetters(DeadFilter.ofId(ids.get(0)));
        waitUntil(() -> listItemIds().size() == 2);
        assertThat(listItemIds()).containsExactlyInAnyOrder(ids.get(1), ids.get(2));

        purgeDeadLetters(DeadFilter.ALL);
        waitUntil(() ->
                listItemIds().isEmpty() && executeCommand("EXISTS", SOURCES_KEY).equals(0L));
    }

    @Test
    void itemIsRetainedWhileItsBatchIsLeasedOrItsReplayedMessageExists() {
        pushOversizedItems(2);
        startFeedAndAwaitDeadLetters(QueueSettings.DEFAULTS, 2).close();
        List<String> ids = listItemIds();
        executeCommand("HSET", "delayqueue:{source}:feed-batches", "leased", "items");
        executeCommand("HSET", ITEMS_KEY, "leased-1000", "item");

        admin.replay(admin.selectDead(QUEUE_CODE, DeadFilter.ofId(ids.get(0))), Duration.ZERO);
        purgeDeadLetters(DeadFilter.ALL);

        waitUntil(() -> !listItemIds().contains(ids.get(1)));
        assertThat(listItemIds()).containsExactlyInAnyOrder(ids.get(0), "leased-1000");
    }

    @Test
    void itemIsRetainedIfItsSourceNowFeedsAnotherQueue() {
        pushOversizedItems(2);
        startFeedAndAwaitDeadLetters(QueueSettings.DEFAULTS, 2).close();
        List<String> ids = listItemIds();
        executeCommand("DEL", SOURCES_KEY);
        executeCommand("SADD", SOURCES_KEY, "other-queue " + SOURCE_KEY);

        purgeDeadLetters(DeadFilter.ofId(ids.get(0)));

        waitUntil(() -> !listItemIds().contains(ids.get(0)));
        assertThat(listItemIds()).containsExactly(ids.get(1));
    }

    /** An item without a dead letter is also what a crash after a purge leaves. */
    @Tag("slow")
    @Test
    void periodicCleanupDeletesItemsOfExpiredAndPreviouslyPurgedDeadLetters() {
        executeCommand("HSET", ITEMS_KEY, "0".repeat(22) + "-1000", "item");
        startFeed(QueueSettings.DEFAULTS.toBuilder()
                .deadRetention(Duration.ofSeconds(1))
                .build());
        waitUntil(() -> executeCommand("EXISTS", SOURCES_KEY).equals(1L));
        pushOversizedItems(1);
        waitUntil(() -> listItemIds().size() == 2);

        await().atMost(Duration.ofMinutes(3)).until(() -> listItemIds().isEmpty());
    }

    private DelayQueueEngine startFeedAndAwaitDeadLetters(QueueSettings settings, int expectedCount) {
        DelayQueueEngine engine = startFeed(settings);
        waitUntil(() -> engine.count(QUEUE_CODE).dead() == expectedCount
                && executeCommand("EXISTS", SOURCES_KEY).equals(1L));
        return engine;
    }

    private DelayQueueEngine startFeed(QueueSettings settings) {
        String[] setUserCommand = Stream.concat(
                        Stream.of("ACL", "SETUSER", "delayqueue", "~" + SOURCE_KEY),
                        MinimalAclUser.readFeedRules().stream())
                .toArray(String[]::new);
        REDIS.getMasters().forEach(master -> master.executeCommand(setUserCommand));
        FeedSettings feedSettings =
                FeedSettings.NONE.toBuilder().listKey(SOURCE_KEY).build();
        DelayQueueEngine engine = DelayQueueEngine.builder(new RedisStore(CLIENT))
                .defaults(settings)
                .feeds(new Feeds(CLIENT, RedisSettings.DEFAULTS, queueCode -> feedSettings))
                .handler(String.class, new DelayQueueHandler<String>() {
                    @Override
                    public String queueCode() {
                        return QUEUE_CODE;
                    }

                    @Override
                    public void execute(String payload, Delivery delivery) {}
                })
                .build();
        engines.add(engine);
        engine.start();
        return engine;
    }

    private void purgeDeadLetters(DeadFilter filter) {
        admin.purge(admin.selectDead(QUEUE_CODE, filter));
    }

    private static void pushOversizedItems(int itemCount) {
        String script = "for i = 1, ARGV[1] do redis.call('LPUSH', KEYS[1], string.rep('x', 9 * 2 ^ 20)) end";
        getMaster(SOURCE_KEY).executeCommand("EVAL", script, "1", SOURCE_KEY, Integer.toString(itemCount));
    }

    private static List<String> listItemIds() {
        return ((List<?>) executeCommand("HKEYS", ITEMS_KEY))
                .stream().map(String::valueOf).toList();
    }

    /** Runs a command whose first argument is its key. */
    private static Object executeCommand(String... arguments) {
        return getMaster(arguments[1]).executeCommand(arguments);
    }

    private static RedisServer getMaster(String key) {
        return REDIS.getMaster(REDIS.getSlot(key));
    }
}
