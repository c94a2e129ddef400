package io.delayqueue.testbed;

import java.util.ArrayList;
import java.util.List;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;
import org.redisson.config.SentinelServersConfig;

/** A local master, one replica and three sentinels, which mark the master as down after 2 seconds without a reply. */
public final class RedisSentinelGroup implements RedisTopology {
    public static final String MASTER_NAME = "testbed";

    private static final int SENTINEL_COUNT = 3;

    private final List<RedisServer> servers = new ArrayList<>();
    private final List<RedisServer> sentinels = new ArrayList<>();
    private final LazyRedissonClient client = new LazyRedissonClient();

    private RedisSentinelGroup() {}

    /** Starts the group and waits until it is ready for a failover. {@code arguments} apply to master and replica. */
    public static RedisSentinelGroup start(String... arguments) {
        RedisSentinelGroup group = new RedisSentinelGroup();
        try {
            group.startServers(arguments);
            return group;
        } catch (RuntimeException e) {
            group.close();
            throw e;
        }
    }

    @Override
    public Config createConfig() {
        Config config = RedisEndpoint.createBaseConfig();
        SentinelServersConfig sentinelConfig =
                config.useSentinelServers().setMasterName(MASTER_NAME).setScanInterval(200);
        sentinels.forEach(sentinel -> sentinelConfig.addSentinelAddress(sentinel.getAddress()));
        servers.get(0).getEndpoint().applyTo(sentinelConfig);
        return config;
    }

    @Override
    public RedissonClient getClient() {
        return client.getOrCreate(this::createConfig);
    }

    @Override
    public List<RedisServer> getMasters() {
        return List.of(getMaster());
    }

    /** Returns the server that the sentinels report as the master, even if it is down. */
    public RedisServer getMaster() {
        return queryMaster(getResponsiveSentinels().get(0));
    }

    public RedisServer getReplica() {
        return getOtherServer(getMaster());
    }

    public List<RedisServer> getSentinels() {
        return List.copyOf(sentinels);
    }

    /** Calls {@link #killMaster()} and then {@link #rejoinFormerMaster()}, and returns the new master. */
    public RedisServer failover() {
        RedisServer newMaster = killMaster();
        rejoinFormerMaster();
        return newMaster;
    }

    /** Kills the master, and returns the replica once the sentinels have promoted it. */
    public RedisServer killMaster() {
        RedisServer formerMaster = getMaster();
        RedisServer newMaster = getOtherServer(formerMaster);
        formerMaster.kill();
        Polling.await("the sentinels have promoted " + newMaster)
                .until(() -> getResponsiveSentinels().stream()
                        .allMatch(sentinel -> queryMaster(sentinel).equals(newMaster)));
        return newMaster;
    }

    /** Restarts the former master as a replica, and waits until the group could fail over again. */
    public void rejoinFormerMaster() {
        RedisServer master = getMaster();
        RedisServer replica = getOtherServer(master);
        replica.stop();
        restartAsReplica(replica, master);
        awaitSentinels();
    }

    @Override
    public void close() {
        try {
            client.close();
        } finally {
            sentinels.forEach(RedisServer::close);
            servers.forEach(RedisServer::close);
        }
    }

    private void startServers(String... arguments) {
        servers.add(RedisServer.start(arguments));
        servers.add(RedisServer.start(arguments));
        RedisServer master = servers.get(0);
        servers.get(1).kill();
        restartAsReplica(servers.get(1), master);
        for (int i = 0; i < SENTINEL_COUNT; i++) {
            sentinels.add(RedisServer.startSentinel(createMonitorArguments(master.getEndpoint())));
        }
        awaitSentinels();
    }

    private static void restartAsReplica(RedisServer stoppedServer, RedisServer master) {
        stoppedServer.appendConfig(List.of("--replicaof", ReservedPort.HOST, Integer.toString(master.getPort())));
        stoppedServer.restart();
        stoppedServer.awaitReplicaOf(master);
    }

    private static List<String> createMonitorArguments(RedisEndpoint master) {
        List<String> arguments = new ArrayList<>();
        arguments.addAll(
                List.of("--sentinel monitor", MASTER_NAME, master.host(), Integer.toString(master.port()), "2"));
        // A sentinel first pings a new master after 1 s, so a value of 1,000 ms or less may cause a second failover.
        arguments.addAll(List.of("--sentinel down-after-milliseconds", MASTER_NAME, "2000"));
        // After a split vote, the election is retried after twice this timeout.
        arguments.addAll(List.of("--sentinel failover-timeout", MASTER_NAME, "2000"));
        String password = master.password();
        if (password != null) {
            arguments.addAll(List.of("--sentinel auth-pass", MASTER_NAME, password, "--requirepass", password));
        }
        return arguments;
    }

    private void awaitSentinels() {
        for (RedisServer sentinel : getResponsiveSentinels()) {
            Polling.await(sentinel + " has discovered the replica and the other sentinels")
                    .until(() -> countHealthyInstances(sentinel, "replicas") == 1
                            && countHealthyInstances(sentinel, "sentinels")
                                    >= getResponsiveSentinels().size() - 1);
        }
    }

    /** Counts instances that are neither s_down nor disconnected. Valkey leaves master_down set after a failover. */
    private static long countHealthyInstances(RedisServer sentinel, String subcommand) {
        return sentinel.executeListCommand("SENTINEL", subcommand, MASTER_NAME).stream()
                .map(entry -> (List<?>) entry)
                .map(fields -> String.valueOf(fields.get(fields.indexOf("flags") + 1)))
                .filter(flags -> !flags.contains("s_down") && !flags.contains("disconnected"))
                .count();
    }

    private List<RedisServer> getResponsiveSentinels() {
        List<RedisServer> responsiveSentinels =
                sentinels.stream().filter(RedisServer::isResponsive).toList();
        if (responsiveSentinels.isEmpty()) {
            throw new IllegalStateException("All " + sentinels.size() + " sentinels are stopped or suspended");
        }
        return responsiveSentinels;
    }

    private RedisServer queryMaster(RedisServer sentinel) {
        Object port = sentinel.executeListCommand("SENTINEL", "get-master-addr-by-name", MASTER_NAME)
                .get(1);
        return servers.get(Integer.toString(servers.get(0).getPort()).equals(port) ? 0 : 1);
    }

    private RedisServer getOtherServer(RedisServer server) {
        return servers.get(1 - servers.indexOf(server));
    }
}
