package io.delayqueue.internal.redis.transport;

import static io.delayqueue.internal.redis.codec.ScriptArgs.encodeArg;

import io.delayqueue.internal.redis.codec.LuaScript;
import io.delayqueue.internal.support.retry.Futures;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;

/** Sends the requests of a {@link WakeupMonitor} to Redis. */
final class WakeupProbeSender implements WakeupMonitor.Requests {

    private static final LuaScript PUBLISH_PROBE = LuaScript.load("queue/publish-probe");
    private static final LuaScript SAVE_HEARTBEAT = LuaScript.load("registry/save-instance-heartbeat");

    /** Hash tags have pseudo-random slots, so this many reach every master of a Cluster with about 100 shards. */
    private static final int CANDIDATE_COUNT = 1024;

    private final ScriptRunner runner;
    private final String prefix;
    private final String channel;
    private final String instanceId;
    private final List<KeyNamespace> candidateNamespaces;

    WakeupProbeSender(ScriptRunner runner, String prefix, boolean clusterMode, String channel, String instanceId) {
        this.runner = runner;
        this.prefix = prefix;
        this.channel = channel;
        this.instanceId = instanceId;
        this.candidateNamespaces = IntStream.range(0, clusterMode ? CANDIDATE_COUNT : 1)
                .mapToObj(i -> new KeyNamespace(prefix, "probe/" + i))
                .toList();
    }

    @Override
    public List<String> listHashTags() {
        return runner.selectOnePerMaster(candidateNamespaces).stream()
                .map(KeyNamespace::getHashTag)
                .toList();
    }

    @Override
    public void publishProbe(String hashTag) {
        Futures.callCatchingExceptions(() ->
                runner.run(PUBLISH_PROBE, new KeyNamespace(prefix, hashTag), encodeArg(channel), encodeArg(hashTag)));
    }

    @Override
    public CompletableFuture<Boolean> sendHeartbeat() {
        return Futures.callCatchingExceptions(
                        () -> runner.run(SAVE_HEARTBEAT, KeyNamespace.ofShared(prefix), encodeArg(instanceId)))
                .thenApply(addedCount -> addedCount.equals(0L));
    }
}
