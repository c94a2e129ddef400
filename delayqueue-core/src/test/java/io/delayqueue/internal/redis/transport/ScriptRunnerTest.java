package io.delayqueue.internal.redis.transport;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.internal.redis.codec.LuaScript;
import io.delayqueue.internal.store.StoreException;
import io.delayqueue.internal.support.retry.Retrier;
import io.delayqueue.testbed.RedisServer;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;

class ScriptRunnerTest {

    private static final LuaScript COUNT_PARTITIONS = LuaScript.load("registry/count-partitions");

    @AutoClose
    private final RedisServer redis = RedisServer.start();

    @Test
    void concurrentScriptsShareConnectionsAndGetSeparateResults() {
        redis.executeCommand(
                "EVAL", "for i = 0, 2999 do redis.call('HSET', 'p:{' .. i .. '}:meta', 'partitions', i) end", "0");
        redis.executeCommand("SET", "p:{1500}:meta", "not a hash");
        Config config = new Config().setNettyThreads(2);
        config.useSingleServer()
                .setAddress(redis.getAddress())
                .setConnectionMinimumIdleSize(1)
                .setTimeout(60_000);
        RedissonClient client = Redisson.create(config);
        try {
            ScriptRunner runner = new ScriptRunner(client, "p", ReplicaWait.NONE);

            List<CompletableFuture<Object>> replies = IntStream.range(0, 3000)
                    .mapToObj(i -> runner.run(COUNT_PARTITIONS, new KeyNamespace("p", Integer.toString(i)))
                            .exceptionally(error -> StoreException.of(error).getKind()))
                    .toList();

            for (int i = 0; i < replies.size(); i++) {
                assertThat(replies.get(i).join())
                        .isEqualTo(i == 1500 ? StoreException.Kind.PERMANENT : (Object) (long) i);
            }
            // One each for the scripts, the pool, subscriptions and this INFO command.
            assertThat(Integer.parseInt(redis.getInfoField("connected_clients")))
                    .isLessThanOrEqualTo(4);
        } finally {
            client.shutdown();
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1})
    void scriptsRunWithoutScriptCommand(int replicaCount) {
        try (RedisServer master = RedisServer.start("--rename-command", "SCRIPT", "RENAMED-SCRIPT");
                RedisServer replica = master.startReplica()) {
            ScriptRunner runner =
                    new ScriptRunner(master.getClient(), "p", new ReplicaWait(replicaCount, Duration.ofSeconds(30)));
            master.executeCommand("HSET", "p:{q}:meta", "partitions", "7");
            KeyNamespace namespace = new KeyNamespace("p", "q");

            for (int round = 0; round < 2; round++) {
                master.executeCommand("RENAMED-SCRIPT", "FLUSH");
                List<CompletableFuture<Object>> replies = IntStream.range(0, 100)
                        .mapToObj(i -> Retrier.retryWithDefaultTimeout(
                                () -> runner.runWithReplicaWait(COUNT_PARTITIONS, namespace), failure -> {}))
                        .toList();
                assertThat(replies).extracting(CompletableFuture::join).containsOnly(7L);
            }

            master.executeCommand("CONFIG", "RESETSTAT");
            assertThat(runner.run(COUNT_PARTITIONS, namespace).join()).isEqualTo(7L);
            assertThat(master.getInfoField("cmdstat_eval"))
                    .as("EVAL calls once the script is cached")
                    .isEmpty();
            assertThat(replica.getInfoField("role")).isEqualTo("slave");
        }
    }
}
