package io.delayqueue.internal.redis;

import static org.awaitility.Awaitility.await;

import io.delayqueue.internal.store.Partition;
import io.delayqueue.internal.store.Store;
import io.delayqueue.redis.RedisSettings;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.testbed.RedisServer;
import io.delayqueue.testbed.RedisTopology;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.regex.Pattern;
import org.redisson.api.RedissonClient;

/** Test fixture: a Redis server whose consumers can become idle. Closing it closes its stores and the server. */
final class IdleQueueFixture implements AutoCloseable {

    /** Well below the interval at which an idle consumer reads its partition. */
    static final Duration WAKEUP_TIMEOUT = Duration.ofSeconds(12);

    final RedisServer redis = RedisServer.start();
    private final List<EngineFixture> queues = new CopyOnWriteArrayList<>();
    private final List<RedisStore> stores = new CopyOnWriteArrayList<>();

    EngineFixture createQueue() {
        EngineFixture queue = new EngineFixture();
        queues.add(queue);
        return queue;
    }

    RedisStore createStore() {
        return createStore(redis.getClient());
    }

    RedisStore createStore(RedissonClient client) {
        RedisStore store = new RedisStore(client, RedisSettings.DEFAULTS);
        stores.add(store);
        return store;
    }

    /** Opens the first partition of {@code queue} as another instance. */
    Partition openPartition(EngineFixture queue) {
        return Store.unwrap(createStore())
                .openQueue(queue.queueCode, null)
                .join()
                .get(0);
    }

    /** Makes the waiting message {@code id} due, without a wake-up. */
    void resetDueTime(EngineFixture queue, String id) {
        redis.executeCommand("ZADD", "delayqueue:{" + queue.queueCode + "}:waiting", "1", id);
    }

    static String readCommandStats(RedisServer server) {
        return String.valueOf(server.executeCommand("INFO", "commandstats"));
    }

    static long countCalls(String commandStats, String commandPattern) {
        return Pattern.compile("cmdstat_(?:" + commandPattern + "):calls=(\\d+)")
                .matcher(commandStats)
                .results()
                .mapToLong(match -> Long.parseLong(match.group(1)))
                .sum();
    }

    /** Waits for 1.1 s without a poll. Each poll reads the partition's state with HMGET. */
    static void waitUntilIdle(RedisTopology topology) {
        long[] lastReadCount = {0};
        await().atMost(Duration.ofMinutes(2))
                .pollInterval(Duration.ofMillis(50))
                .during(Duration.ofMillis(1100))
                .until(() -> {
                    long previousCount = lastReadCount[0];
                    lastReadCount[0] = topology.getMasters().stream()
                            .mapToLong(master -> countCalls(readCommandStats(master), "hmget"))
                            .sum();
                    return previousCount > 0 && lastReadCount[0] == previousCount;
                });
    }

    static void awaitPayload(EngineFixture queue, String payload) {
        await().atMost(WAKEUP_TIMEOUT).until(() -> queue.handler.getPayloads().contains(payload));
    }

    @Override
    public void close() {
        queues.forEach(EngineFixture::close);
        stores.forEach(store -> Store.unwrap(store).close());
        redis.close();
    }
}
