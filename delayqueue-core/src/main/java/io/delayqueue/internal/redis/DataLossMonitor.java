package io.delayqueue.internal.redis;

import static io.delayqueue.internal.redis.codec.ScriptArgs.encodeArg;

import io.delayqueue.DelayQueueMeter;
import io.delayqueue.DelayQueueMeter.ServerProblem;
import io.delayqueue.internal.redis.codec.ArrayReply;
import io.delayqueue.internal.redis.codec.LuaScript;
import io.delayqueue.internal.redis.transport.KeyNamespace;
import io.delayqueue.internal.redis.transport.ScriptRunner;
import io.delayqueue.internal.support.retry.Futures;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import lombok.extern.slf4j.Slf4j;
import org.jspecify.annotations.Nullable;

/**
 * Reports a master that has lost its data, or whose eviction policy can delete queues. Each master stores one marker, a
 * random value that all instances share and that the library never deletes. It is persisted, replicated and migrated
 * like any message, so it differs from the last one read only if the data was lost. Thread-safe.
 */
@Slf4j
final class DataLossMonitor {

    private static final LuaScript READ_MARKER = LuaScript.load("queue/read-marker");

    /** Hash tags have pseudo-random slots, so this many reach every master of a Cluster with about 100 shards. */
    private static final int CANDIDATE_COUNT = 1024;

    private final ScriptRunner runner;
    private final boolean acceptEviction;
    private final List<KeyNamespace> candidateNamespaces;
    private final List<DelayQueueMeter> meters = new CopyOnWriteArrayList<>();
    private final Map<KeyNamespace, MasterState> lastStates = new ConcurrentHashMap<>();
    private final AtomicBoolean initialCheckStarted = new AtomicBoolean();
    private final CompletableFuture<@Nullable Void> initialCheck = new CompletableFuture<>();

    private record MasterState(String marker, String evictionPolicy) {}

    DataLossMonitor(ScriptRunner runner, String prefix, boolean clusterMode, boolean acceptEviction) {
        this.runner = runner;
        this.acceptEviction = acceptEviction;
        this.candidateNamespaces = IntStream.range(0, clusterMode ? CANDIDATE_COUNT : 1)
                .mapToObj(i -> i == 0 ? KeyNamespace.ofShared(prefix) : new KeyNamespace(prefix, "marker/" + i))
                .toList();
    }

    void addMeter(DelayQueueMeter meter) {
        meters.add(meter);
    }

    /**
     * Reads the markers on the first call, so that they are older than the first message. Completes normally within 500
     * ms, so that an outage of one shard blocks no queue.
     */
    CompletableFuture<?> initializeMarkers() {
        if (!initialCheckStarted.getAndSet(true)) {
            initialCheck.completeOnTimeout(null, 500, TimeUnit.MILLISECONDS);
            Futures.callCatchingExceptions(this::checkMasters)
                    .whenComplete((ignored, error) -> initialCheck.complete(null));
        }
        return initialCheck;
    }

    /** Runs one script on each master. A master that does not reply is compared at a later call. */
    CompletableFuture<Void> checkMasters() {
        Set<KeyNamespace> selectedNamespaces = new HashSet<>(runner.selectOnePerMaster(candidateNamespaces));
        // After a slot migration, a marker that is no longer selected is compared once more.
        List<KeyNamespace> namespaces = Stream.concat(selectedNamespaces.stream(), lastStates.keySet().stream())
                .distinct()
                .toList();
        return CompletableFuture.allOf(namespaces.stream()
                .map(namespace -> readState(namespace)
                        .thenAccept(state -> updateState(namespace, state, selectedNamespaces.contains(namespace))))
                .toArray(CompletableFuture<?>[]::new));
    }

    /** Returns the marker that is stored with the keys that belong to no queue. */
    CompletableFuture<String> readSharedMarker() {
        return readState(candidateNamespaces.get(0)).thenApply(MasterState::marker);
    }

    private CompletableFuture<MasterState> readState(KeyNamespace namespace) {
        return runner.run(READ_MARKER, namespace, encodeArg(UUID.randomUUID().toString()))
                .thenApply(ArrayReply::of)
                .thenApply(reply -> new MasterState(reply.getString(0), reply.getString(1)));
    }

    private void updateState(KeyNamespace namespace, MasterState state, boolean isSelected) {
        MasterState lastState = isSelected ? lastStates.put(namespace, state) : lastStates.remove(namespace);
        if (lastState != null && !lastState.marker().equals(state.marker())) {
            log.error(
                    "Redis has lost its data: the master that stores the key {} has restarted empty, was flushed, or"
                            + " has evicted keys. Its messages will not be delivered. Schedule them again from your"
                            + " own records, and enable persistence (appendonly yes).",
                    namespace.getKey("meta"));
            reportProblem(ServerProblem.DATA_LOST);
        }
        if (!acceptEviction && state.evictionPolicy().startsWith("allkeys")) {
            if (lastState == null || !lastState.evictionPolicy().equals(state.evictionPolicy())) {
                log.error(
                        "The maxmemory-policy of the master that stores the key {} is now {}, which can evict whole"
                                + " queues at maxmemory. Set it to noeviction or a volatile-* policy, or accept the"
                                + " loss with delayqueue.accept-eviction=true.",
                        namespace.getKey("meta"),
                        state.evictionPolicy());
            }
            reportProblem(ServerProblem.EVICTION_POLICY);
        }
    }

    private void reportProblem(ServerProblem problem) {
        meters.forEach(meter -> meter.serverProblemDetected(problem));
    }
}
