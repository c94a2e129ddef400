package io.delayqueue.internal.redis;

import io.delayqueue.internal.redis.codec.LuaScript;
import io.delayqueue.internal.redis.codec.ScriptArgs;
import io.delayqueue.internal.redis.transport.KeyMapper;
import io.delayqueue.internal.redis.transport.KeyNamespace;
import io.delayqueue.internal.redis.transport.RedisExceptionTranslator;
import io.delayqueue.internal.redis.transport.ReplicaWait;
import io.delayqueue.internal.redis.transport.ScriptRunner;
import io.delayqueue.internal.support.retry.Futures;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.redisson.api.RedissonClient;

/**
 * Builds key names and runs the Lua scripts in {@code feed/} for feeds, which import messages from Redis structures
 * that other programs write. All keys that it returns or accepts are literal Redis keys, which need no further mapping.
 */
public final class FeedScriptExecutor {

    private static final Map<String, LuaScript> SCRIPT_CACHE = new ConcurrentHashMap<>();

    private final ScriptRunner runner;
    private final KeyMapper keyMapper;
    private final String prefix;

    /**
     * The keys of one script call, all in one Cluster slot.
     *
     * @param routingKey a key from this class in that slot, which selects the master
     * @param keysByName the keys by their {@code KEY} name in the script
     */
    public record SlotKeys(String routingKey, Map<String, String> keysByName) {}

    /** Creates an executor that uses {@code redisson} but never shuts it down. */
    public FeedScriptExecutor(RedissonClient redisson, String prefix) {
        this(new ScriptRunner(redisson, prefix, ReplicaWait.NONE), prefix);
    }

    FeedScriptExecutor(ScriptRunner runner, String prefix) {
        this.runner = runner;
        this.keyMapper = runner.getKeyMapper();
        this.prefix = prefix;
    }

    /** Runs a Redisson call, and translates any failure into a future that fails with a {@code StoreException}. */
    public static <T> CompletableFuture<T> callTranslatingExceptions(Supplier<CompletableFuture<T>> call) {
        return Futures.callCatchingExceptions(call)
                .exceptionallyCompose(
                        error -> CompletableFuture.failedFuture(RedisExceptionTranslator.translate(error)));
    }

    /** Returns a count that changes after a failover behind one address, when dedicated connections must reconnect. */
    public long getResubscribeCount() {
        return runner.getResubscribeCount();
    }

    /** See {@link ScriptRunner#drainConnections}. */
    public void drainConnections() {
        runner.drainConnections();
    }

    /** Returns a prefixed key in the slot of the queue's first partition. */
    public String getQueueKey(String queueCode, String name) {
        return keyMapper.mapKey(KeyNamespace.ofPartition(prefix, queueCode, 0, 1), name);
    }

    /** Returns a prefixed key that belongs to no queue. */
    public String getSharedKey(String name) {
        return keyMapper.mapKey(KeyNamespace.ofShared(prefix), name);
    }

    /** Returns the key of the Redisson object {@code name}, by the client's NameMapper as it was at start-up. */
    public String getRedissonKey(String name) {
        return keyMapper.mapExternalName(name);
    }

    /** Returns a prefixed key in the same Cluster slot as the external {@code key}. */
    public String getColocatedKey(String key, String name) {
        int openBraceIndex = key.indexOf('{');
        int closeBraceIndex = key.indexOf('}', openBraceIndex + 1);
        boolean hasHashTag = openBraceIndex >= 0 && closeBraceIndex > openBraceIndex + 1;
        return hasHashTag
                ? keyMapper.mapColocatedKey(
                        new KeyNamespace(prefix, key.substring(openBraceIndex + 1, closeBraceIndex)),
                        "feed:" + key + ":" + name)
                : keyMapper.mapColocatedKey(new KeyNamespace(prefix, key), "feed-" + name);
    }

    /** Returns {@code count} prefixed keys whose Cluster slots are evenly spaced. */
    public List<String> createProbeKeys(String name, int count) {
        return IntStream.range(0, count)
                .mapToObj(i -> keyMapper.mapKey(KeyNamespace.ofPartition(prefix, "probe", i, count), name))
                .toList();
    }

    /**
     * Runs {@code feed/<scriptName>.lua} on the master of {@code keys}, without retries.
     *
     * @param args byte arrays, or values that are sent as text
     */
    public CompletableFuture<Object> execute(String scriptName, SlotKeys keys, Object... args) {
        LuaScript script = SCRIPT_CACHE.computeIfAbsent(scriptName, key -> LuaScript.load("feed/" + key));
        List<String> orderedKeys =
                script.keyNames().stream().map(keys.keysByName()::get).toList();
        Object[] encodedArgs = Stream.of(args)
                .map(arg -> arg instanceof byte[] ? arg : ScriptArgs.encodeArg(arg))
                .toArray();
        return runner.run(script, keys.routingKey(), orderedKeys, encodedArgs);
    }
}
