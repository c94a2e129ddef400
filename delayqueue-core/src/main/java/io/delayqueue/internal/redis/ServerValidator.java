package io.delayqueue.internal.redis;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.delayqueue.DelayQueueSetupException;
import io.delayqueue.internal.redis.codec.LuaScript;
import io.delayqueue.internal.redis.transport.KeyNamespace;
import io.delayqueue.internal.redis.transport.RedisExceptionTranslator;
import io.delayqueue.internal.redis.transport.ScriptRunner;
import io.delayqueue.internal.store.StoreException;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.IntStream;
import lombok.RequiredArgsConstructor;
import org.jspecify.annotations.Nullable;

/**
 * Fails start-up if the server cannot run the scripts or WAIT, or if its eviction policy can delete queues. A shard
 * that does not reply, or replies with a transient error, is not validated further.
 */
@RequiredArgsConstructor
final class ServerValidator {

    private static final LuaScript CHECK_SERVER = LuaScript.load("queue/check-server");
    private static final LuaScript CHECK_SCRIPT_FEATURES = LuaScript.load("queue/check-script-features");

    /** The number of slots or keys to probe, enough to reach every shard of a typical Cluster or proxy. */
    private static final int PROBE_COUNT = 16;

    /** How often a failure must occur before it counts as permanent, if a fault could also have caused it. */
    private static final int CONFIRMATION_COUNT = 3;

    private final ScriptRunner runner;
    private final String prefix;
    private final boolean clusterMode;
    private final boolean acceptEviction;
    private final boolean waitsForReplicas;

    /** Has either a {@code reply} or an {@code error}. */
    private record ProbeResult(
            KeyNamespace namespace,
            @Nullable Object reply,
            @Nullable StoreException error) {

        static CompletableFuture<ProbeResult> of(KeyNamespace namespace, CompletableFuture<Object> call) {
            return call.handle((reply, error) ->
                    new ProbeResult(namespace, reply, error == null ? null : StoreException.of(error)));
        }

        boolean isSuccess() {
            return error == null;
        }

        String getReplyField(int index) {
            return new String((byte[]) ((List<?>) Objects.requireNonNull(reply)).get(index), UTF_8);
        }
    }

    void validate() {
        List<KeyNamespace> namespaces = clusterMode
                ? IntStream.range(0, PROBE_COUNT)
                        .mapToObj(i -> KeyNamespace.ofPartition(prefix, "probe", i, PROBE_COUNT))
                        .toList()
                : List.of(KeyNamespace.ofShared(prefix));
        List<ProbeResult> serverResults = runRequiredScript(CHECK_SERVER, namespaces);
        serverResults.forEach(this::validateServerProperties);
        List<ProbeResult> featureResults = runRequiredScript(CHECK_SCRIPT_FEATURES, getNamespaces(serverResults));
        if (!clusterMode && !featureResults.isEmpty()) {
            validateHashTagRouting();
        }
        if (waitsForReplicas) {
            validateWait(getNamespaces(featureResults));
        }
    }

    /** Returns the successful results, and throws if any error is permanent. */
    private List<ProbeResult> runRequiredScript(LuaScript script, List<KeyNamespace> namespaces) {
        List<ProbeResult> results = runProbes(namespaces, namespace -> runner.run(script, namespace));
        for (ProbeResult result : results) {
            StoreException error = result.error();
            // At maxmemory the application must start, since its consumers are what frees memory.
            if (error != null
                    && error.getKind() == StoreException.Kind.PERMANENT
                    && !RedisExceptionTranslator.isOutOfMemory(error)) {
                throw new DelayQueueSetupException(
                        "Redis cannot run delayqueue's Lua scripts: \"%s\".".formatted(error.getMessage()),
                        "Allow the rejected command or feature in the server, its proxy or the user's ACL. The scripts"
                                + " need Redis 6.2 or later, the Lua libraries struct, cmsgpack and bit,"
                                + " lua-replicate-commands yes, and the ACL permissions in docs/production.md.");
            }
        }
        return results.stream().filter(ProbeResult::isSuccess).toList();
    }

    private void validateServerProperties(ProbeResult result) {
        String unknownCommandError = result.getReplyField(0);
        String version = result.getReplyField(1);
        String evictionPolicy = result.getReplyField(2);
        if (!unknownCommandError.isEmpty()) {
            throw new DelayQueueSetupException(
                    "delayqueue needs Redis 6.2 or later. This server%s lacks its commands, such as ZMSCORE: \"%s\"."
                            .formatted(version.isEmpty() ? "" : " (version " + version + ")", unknownCommandError),
                    "Upgrade Redis, or use Valkey.");
        }
        if (evictionPolicy.startsWith("allkeys") && !acceptEviction) {
            throw new DelayQueueSetupException(
                    "Redis's maxmemory-policy is " + evictionPolicy + ", which can evict whole queues at maxmemory.",
                    "Set maxmemory-policy to noeviction or a volatile-* policy, or accept the loss with"
                            + " delayqueue.accept-eviction=true.");
        }
    }

    /** A sharding proxy routes a script by its first key, so keys with one hash tag must reach one master. */
    private void validateHashTagRouting() {
        if (IntStream.range(0, CONFIRMATION_COUNT).allMatch(attempt -> countMastersOfOneHashTag() > 1)) {
            throw new DelayQueueSetupException(
                    "The Redis address routes keys with the same hash tag to different masters, which splits a queue.",
                    "Configure the proxy to route by hash tag; for twemproxy, set hash_tag: \"{}\".");
        }
    }

    private long countMastersOfOneHashTag() {
        KeyNamespace namespace = KeyNamespace.ofShared(prefix);
        // The index comes first, since twemproxy's default hash barely depends on a key's last bytes.
        List<CompletableFuture<ProbeResult>> results = IntStream.range(0, PROBE_COUNT)
                .mapToObj(i -> runner.getKeyMapper().mapKey(namespace, i + "-routing-check"))
                .map(key -> ProbeResult.of(namespace, runner.run(CHECK_SERVER, key, List.of(key), new Object[0])))
                .toList();
        return results.stream()
                .map(CompletableFuture::join)
                .filter(ProbeResult::isSuccess)
                .map(result -> result.getReplyField(3))
                .filter(runId -> !runId.isEmpty())
                .distinct()
                .count();
    }

    /**
     * Proxies reject WAIT with arbitrary text, or close the connection. So any error counts if it recurs while the same
     * script succeeds without WAIT.
     */
    private void validateWait(List<KeyNamespace> namespaces) {
        List<KeyNamespace> remainingNamespaces = namespaces;
        for (int attempt = 1; !remainingNamespaces.isEmpty(); attempt++) {
            List<ProbeResult> failures = runProbes(
                            remainingNamespaces,
                            namespace -> runner.runWithReplicaWait(CHECK_SCRIPT_FEATURES, namespace))
                    .stream()
                    .filter(result -> isCommandFailure(result.error()))
                    .toList();
            remainingNamespaces = getNamespaces(runRequiredScript(CHECK_SCRIPT_FEATURES, getNamespaces(failures)));
            for (ProbeResult failure : failures) {
                if (attempt == CONFIRMATION_COUNT && remainingNamespaces.contains(failure.namespace())) {
                    throw new DelayQueueSetupException(
                            "delayqueue.durability.replicas needs the WAIT command, which fails on this server: \"%s\"."
                                    .formatted(Objects.requireNonNull(failure.error())
                                            .getMessage()),
                            "Allow WAIT in the server, its proxy or the user's ACL, or set"
                                    + " delayqueue.durability.replicas=0.");
                }
            }
        }
    }

    /** An error without a cause means that WAIT succeeded, but too few replicas acknowledged the write. */
    private static boolean isCommandFailure(@Nullable StoreException error) {
        return error != null && error.getCause() != null;
    }

    /** Runs the probes concurrently, so that unresponsive shards cost one timeout in total. */
    private static List<ProbeResult> runProbes(
            List<KeyNamespace> namespaces, Function<KeyNamespace, CompletableFuture<Object>> probe) {
        List<CompletableFuture<ProbeResult>> results = namespaces.stream()
                .map(namespace -> ProbeResult.of(namespace, probe.apply(namespace)))
                .toList();
        return results.stream().map(CompletableFuture::join).toList();
    }

    private static List<KeyNamespace> getNamespaces(List<ProbeResult> results) {
        return results.stream().map(ProbeResult::namespace).toList();
    }
}
