package io.delayqueue.internal.redis;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.delayqueue.DelayQueueAdmin;
import io.delayqueue.admin.StoreAdmin;
import io.delayqueue.internal.redis.codec.LuaScript;
import io.delayqueue.internal.redis.transport.KeyNamespace;
import io.delayqueue.internal.redis.transport.ReplicaWait;
import io.delayqueue.internal.redis.transport.ScriptRunner;
import io.delayqueue.internal.store.PartitionClient;
import io.delayqueue.internal.store.Store;
import io.delayqueue.internal.store.WriteCommand;
import io.delayqueue.internal.support.retry.Retrier;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.testbed.FaultProxy;
import io.delayqueue.testbed.PausedCommand;
import io.delayqueue.testbed.RedisServer;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.redisson.api.RedissonClient;

/** Tests that {@link OversizedItemCleaner} does not delete an item on an outdated search result. */
class OversizedItemRaceTest {

    private static final String ITEMS_KEY = "delayqueue:{source}:feed-oversized";
    private static final String ITEM_ID = "batch-1000";

    @AutoClose
    final RedisServer redis = RedisServer.start();

    @BeforeEach
    void addItem() {
        redis.executeCommand("HSET", ITEMS_KEY, ITEM_ID, "item");
        redis.executeCommand("SADD", "delayqueue:{*}:oversized-sources", "orders source");
    }

    @Test
    void itemIsRetainedIfItsMessageIsMovedDuringEachSearch() {
        RedisStore store = new RedisStore(redis.getClient());
        DelayQueueAdmin admin = new StoreAdmin(store.admin());
        openQueue(store, "first").write(PartitionClient.scheduleLater(ITEM_ID, "1"));
        String listQueuesSha = LuaScript.load("registry/list-queues").sha();
        String countPartitionsSha = LuaScript.load("registry/count-partitions").sha();
        try (FaultProxy proxy = FaultProxy.start(redis)) {
            OversizedItemCleaner cleaner = createCleaner(proxy.getClient());
            // Loads the scripts, so that each is sent by its SHA-1.
            cleaner.removeUnreferencedItems().join();
            PausedCommand pausedListing = proxy.pauseNextCommand(listQueuesSha);
            CompletableFuture<?> cleanup = cleaner.removeUnreferencedItems();

            // Each move goes to a queue that is registered after the search has listed the queues.
            for (List<String> move : List.of(List.of("first", "second"), List.of("second", "third"))) {
                pausedListing.awaitPaused();
                PausedCommand pausedSearch = proxy.pauseNextCommand(countPartitionsSha);
                pausedListing.resumeAndAwaitReply();
                pausedSearch.awaitPaused();
                openQueue(store, move.get(1));
                assertThat(admin.move(move.get(0), move.get(1)).removed()).isEqualTo(1);
                // With one registered queue, the next search cannot read past the paused command.
                redis.executeCommand("SREM", "delayqueue:{*}:queues", move.get(0));
                pausedListing = proxy.pauseNextCommand(listQueuesSha);
                pausedSearch.resumeAndAwaitReply();
            }
            cleanup.join();
        }

        assertThat(redis.executeCommand("HEXISTS", ITEMS_KEY, ITEM_ID)).isEqualTo(1L);
    }

    @Test
    void itemIsRetainedWhileItsMessageIsHeld() {
        openQueue(new RedisStore(redis.getClient()), "target")
                .write(PartitionClient.scheduleLater(ITEM_ID, "1")
                        .withTransaction(new WriteCommand.TransactionRef("move", PartitionClient.LONG_DURATION)));

        createCleaner(redis.getClient()).removeUnreferencedItems().join();

        assertThat(redis.executeCommand("HEXISTS", ITEMS_KEY, ITEM_ID)).isEqualTo(1L);
    }

    @Test
    void searchFailsOnDemotedMaster() {
        ScriptRunner runner = new ScriptRunner(redis.getClient(), "delayqueue", ReplicaWait.NONE);
        try (RedisServer newMaster = RedisServer.start()) {
            redis.executeCommand("REPLICAOF", "127.0.0.1", Integer.toString(newMaster.getPort()));

            CompletableFuture<Object> search = runner.run(
                    LuaScript.load("queue/find-stored-ids"), KeyNamespace.ofPartition("delayqueue", "orders", 0, 1));

            assertThatThrownBy(search::join).hasStackTraceContaining("READONLY");
        }
    }

    private static PartitionClient openQueue(RedisStore store, String queueCode) {
        return new PartitionClient(
                Retrier.retryAndWait(() -> Store.unwrap(store).openQueue(queueCode, 1))
                        .get(0));
    }

    private static OversizedItemCleaner createCleaner(RedissonClient client) {
        ScriptRunner runner = new ScriptRunner(client, "delayqueue", ReplicaWait.NONE);
        return new OversizedItemCleaner(
                "delayqueue",
                runner,
                new FeedScriptExecutor(runner, "delayqueue"),
                new QueueRegistry("delayqueue", runner));
    }
}
