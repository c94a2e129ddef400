package io.delayqueue.chaos;

import io.delayqueue.testbed.FaultProxy;
import io.delayqueue.testbed.Polling;
import io.delayqueue.testbed.RedisCluster;
import io.delayqueue.testbed.RedisSentinelGroup;
import io.delayqueue.testbed.RedisServer;
import io.delayqueue.testbed.RedisTopology;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Runs Redis in one topology and injects its faults. Each fault method returns once Redis accepts writes again. */
final class RedisDeployment implements AutoCloseable {

    final MemoryMonitor memoryMonitor;
    final RedisTopology redis;

    private final FakeClock clock;
    private final @Nullable FaultProxy proxy;
    private CompletableFuture<Void> rejoinFuture = CompletableFuture.completedFuture(null);

    RedisDeployment(TestPlan plan, Path directory) throws IOException {
        Topology topology = plan.topology();
        clock = new FakeClock(directory.resolve("clock-offset"));
        Map<String, String> environment =
                plan.faults().contains(Fault.STEP_REDIS_CLOCK) ? clock.createEnvironment() : Map.of();
        redis = switch (topology) {
            case STANDALONE -> RedisServer.start(environment, "--appendonly", "yes", "--appendfsync", "always");
            case FORWARDER -> new ForwardedRedis();
            case SENTINEL -> RedisSentinelGroup.start();
            case CLUSTER -> RedisCluster.start(1);
        };
        proxy = redis instanceof RedisServer server ? FaultProxy.start(server) : null;
        memoryMonitor = new MemoryMonitor(getServers(), 1 + topology.replicaCount);
    }

    private List<RedisServer> getServers() {
        if (redis instanceof ForwardedRedis forwardedRedis) {
            return forwardedRedis.getServers();
        }
        if (redis instanceof RedisSentinelGroup group) {
            return List.of(group.getMaster(), group.getReplica());
        }
        return redis instanceof RedisCluster cluster ? cluster.getNodes() : redis.getMasters();
    }

    AdminClient createAdminClient() {
        return new AdminClient(redis.createConfig());
    }

    /** Sets maxmemory on each master to its current usage plus {@code freeBytes}. */
    void limitFreeMemory(long freeBytes) {
        for (RedisServer master : redis.getMasters()) {
            master.executeCommand(
                    "CONFIG",
                    "SET",
                    "maxmemory",
                    "" + (Long.parseLong(master.getInfoField("used_memory")) + freeBytes));
        }
    }

    void removeMemoryLimit() {
        redis.getMasters().forEach(master -> master.executeCommand("CONFIG", "SET", "maxmemory", "0"));
    }

    void setClockOffset(Duration offset) throws IOException {
        clock.setOffset((RedisServer) redis, offset);
    }

    /** Returns the comma-separated addresses that the nodes connect to. */
    String getAddresses() {
        if (proxy != null) {
            return proxy.getAddress();
        }
        if (redis instanceof ForwardedRedis forwardedRedis) {
            return forwardedRedis.getAddress();
        }
        List<RedisServer> servers =
                redis instanceof RedisSentinelGroup group ? group.getSentinels() : redis.getMasters();
        return servers.stream().map(RedisServer::getAddress).collect(Collectors.joining(","));
    }

    FaultProxy getProxy() {
        return Objects.requireNonNull(proxy, "Only a standalone Redis has a proxy");
    }

    void restartServer(Duration downtime) throws InterruptedException {
        RedisServer server = (RedisServer) redis;
        server.kill();
        Thread.sleep(downtime.toMillis());
        server.restart();
    }

    /** Kills a master and waits until its promoted replica has a replica itself, which each write's WAIT requires. */
    void failOver(Random random) {
        RedisServer promotedReplica;
        if (redis instanceof RedisCluster cluster) {
            RedisServer master = pickRandomMaster(random);
            promotedReplica = cluster.killMaster(master);
            rejoinFuture = CompletableFuture.runAsync(() -> cluster.rejoinFormerMaster(master));
        } else {
            RedisSentinelGroup group = (RedisSentinelGroup) redis;
            promotedReplica = group.killMaster();
            rejoinFuture = CompletableFuture.runAsync(group::rejoinFormerMaster);
        }
        // The timeout exceeds the sum of the 60 s timeouts in rejoinFuture's steps, which report the actual failure.
        Polling.await(promotedReplica + " has an online replica", Duration.ofMillis(20), Duration.ofMinutes(10))
                .until(() -> rejoinFuture.isDone()
                        || promotedReplica.getInfoField("slave0").contains("state=online"));
    }

    void failOverBehindForwarder() {
        ((ForwardedRedis) redis).failOver();
    }

    void moveSlot(Random random) {
        RedisCluster cluster = (RedisCluster) redis;
        List<String> metaKeys =
                listKeys(redis).stream().filter(RedisDeployment::isQueueMetaKey).toList();
        int slot = cluster.getSlot(metaKeys.get(random.nextInt(metaKeys.size())));
        List<RedisServer> otherMasters = new ArrayList<>(cluster.getMasters());
        otherMasters.remove(cluster.getMaster(slot));
        cluster.migrateSlot(slot, otherMasters.get(random.nextInt(otherMasters.size())));
    }

    /** Waits until the former master has rejoined, so that another failover is possible. */
    void awaitReplicaRejoined() {
        rejoinFuture.join();
    }

    static List<String> listKeys(RedisTopology redis) {
        return redis.getMasters().stream()
                .flatMap(master -> ((List<?>) Objects.requireNonNull(master.executeCommand("KEYS", "*"))).stream())
                .map(String::valueOf)
                .sorted()
                .toList();
    }

    /** Excludes the keys that hold only a master's data-loss marker, since a fault there affects no message. */
    private static boolean isQueueMetaKey(String key) {
        return key.endsWith(":meta") && !key.contains("{marker/");
    }

    /** Returns a random master that stores at least one partition. */
    private RedisServer pickRandomMaster(Random random) {
        List<RedisServer> masters = redis.getMasters().stream()
                .filter(master -> ((List<?>) Objects.requireNonNull(master.executeCommand("KEYS", "*:meta")))
                        .stream().map(String::valueOf).anyMatch(RedisDeployment::isQueueMetaKey))
                .toList();
        return masters.get(random.nextInt(masters.size()));
    }

    @Override
    public void close() {
        memoryMonitor.close();
        if (proxy != null) {
            proxy.close();
        }
        redis.close();
    }
}
