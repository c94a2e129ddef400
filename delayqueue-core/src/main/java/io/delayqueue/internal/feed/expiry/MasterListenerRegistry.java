package io.delayqueue.internal.feed.expiry;

import io.delayqueue.internal.feed.FeedClient;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.redisson.api.RedissonClient;
import org.redisson.api.redisnode.RedisNodes;
import org.redisson.client.RedisClient;
import org.redisson.redisnode.RedisNode;

/** Maintains a {@link MasterListener} for each current Redis master. Only the feed's thread modifies it. */
final class MasterListenerRegistry {

    private final FeedClient feedClient;
    private final boolean configureRedis;
    private final MasterListener.ExpiryEventListener eventListener;
    private final Map<RedisClient, MasterListener> listenersByMaster = new ConcurrentHashMap<>();
    private final List<ExpiryEventBuffer> formerMasterBuffers = new ArrayList<>();
    private List<String> probeKeys = List.of();
    private long lastResubscribeCount;

    MasterListenerRegistry(
            FeedClient feedClient, boolean configureRedis, MasterListener.ExpiryEventListener eventListener) {
        this.feedClient = feedClient;
        this.configureRedis = configureRedis;
        this.eventListener = eventListener;
    }

    /** Adds and removes listeners to match the topology, and reconnects those idle since {@code idleCutoffNanos}. */
    void refreshListeners(long idleCutoffNanos) {
        long resubscribeCount = feedClient.scripts().getResubscribeCount();
        if (resubscribeCount != lastResubscribeCount) {
            // A demoted master still relays checkpoints, so its connection is not idle, but it publishes no expiries.
            lastResubscribeCount = resubscribeCount;
            close();
        }
        Set<RedisClient> removedMasters = new HashSet<>(listenersByMaster.keySet());
        for (Object master : getMasterNodes()) {
            RedisNode node = (RedisNode) master;
            removedMasters.remove(node.getClient());
            listenersByMaster
                    .computeIfAbsent(
                            node.getClient(),
                            client -> new MasterListener(
                                    new KeyspaceNotificationChecker(node, configureRedis, this::setProbeKeys),
                                    client,
                                    eventListener))
                    .ensureConnected(idleCutoffNanos);
        }
        for (RedisClient client : removedMasters) {
            MasterListener listener = Objects.requireNonNull(listenersByMaster.remove(client));
            listener.close();
            formerMasterBuffers.add(listener.eventBuffer);
        }
        formerMasterBuffers.removeIf(ExpiryEventBuffer::isEmpty);
    }

    private Collection<?> getMasterNodes() {
        RedissonClient redisson = feedClient.redisson();
        if (redisson.getConfig().isClusterConfig()) {
            return redisson.getRedisNodes(RedisNodes.CLUSTER).getMasters();
        }
        return List.of(
                redisson.getConfig().isSentinelConfig()
                        ? redisson.getRedisNodes(RedisNodes.SENTINEL_MASTER_SLAVE)
                                .getMaster()
                        : redisson.getRedisNodes(RedisNodes.MASTER_SLAVE).getMaster());
    }

    private void setProbeKeys() {
        int probeKeyCount = listenersByMaster.size() == 1 ? 1 : Math.min(256, 4 * listenersByMaster.size());
        if (probeKeys.size() != probeKeyCount) {
            probeKeys = feedClient.scripts().createProbeKeys("canary", probeKeyCount);
        }
        probeKeys.forEach(new ExpiryScripts(feedClient.scripts())::setProbeKey);
    }

    Collection<MasterListener> getListeners() {
        return listenersByMaster.values();
    }

    /** Returns the buffers of all current masters, and those of former masters that were not yet empty. */
    List<ExpiryEventBuffer> getEventBuffers() {
        return Stream.concat(
                        formerMasterBuffers.stream(), getListeners().stream().map(listener -> listener.eventBuffer))
                .toList();
    }

    /** Returns the last checkpoint of the local instance that has been drained from every current master's buffer. */
    long getMinDrainedCheckpoint() {
        return getListeners().stream()
                .mapToLong(listener -> listener.eventBuffer.getDrainedCheckpoint())
                .min()
                .orElse(0);
    }

    boolean isReady() {
        return !listenersByMaster.isEmpty()
                && getListeners().stream()
                        .allMatch(listener -> listener.isSubscribed() && listener.notificationChecker.isChecked());
    }

    @Nullable
    String getError() {
        return getListeners().stream()
                .map(MasterListener::getError)
                .filter(Objects::nonNull)
                .findFirst()
                .orElse(null);
    }

    void close() {
        getListeners().forEach(MasterListener::close);
    }
}
