package io.delayqueue.testbed;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.redisson.api.RedissonClient;
import org.redisson.config.ClusterServersConfig;
import org.redisson.config.Config;

/** A local Redis Cluster of three masters with equal slot ranges, each with zero or one replica. */
public final class RedisCluster implements RedisTopology {
    private static final int MASTER_COUNT = 3;
    private static final int SLOT_COUNT = 16_384;
    private static final List<String> DEFAULT_ARGUMENTS = List.of(
            "--cluster-enabled", "yes",
            "--cluster-node-timeout", "1500",
            // With such a short node timeout, the default factor would soon disqualify a replica from failover.
            "--cluster-replica-validity-factor", "0",
            "--cluster-allow-replica-migration", "no");

    private final List<RedisServer> nodes = new ArrayList<>();
    private final LazyRedissonClient client = new LazyRedissonClient();

    private RedisCluster() {}

    /** Starts a cluster and waits until all nodes agree on its topology. {@code arguments} apply to every node. */
    public static RedisCluster start(int replicasPerMaster, String... arguments) {
        if (replicasPerMaster < 0 || replicasPerMaster > 1) {
            throw new IllegalArgumentException("replicasPerMaster must be 0 or 1, not " + replicasPerMaster);
        }
        RedisCluster cluster = new RedisCluster();
        try {
            cluster.startNodes(
                    replicasPerMaster,
                    Stream.concat(DEFAULT_ARGUMENTS.stream(), Stream.of(arguments))
                            .toArray(String[]::new));
            return cluster;
        } catch (RuntimeException e) {
            cluster.close();
            throw e;
        }
    }

    @Override
    public Config createConfig() {
        Config config = RedisEndpoint.createBaseConfig();
        ClusterServersConfig clusterConfig = config.useClusterServers().setScanInterval(200);
        nodes.forEach(node -> clusterConfig.addNodeAddress(node.getAddress()));
        nodes.get(0).getEndpoint().applyTo(clusterConfig);
        return config;
    }

    @Override
    public RedissonClient getClient() {
        return client.getOrCreate(this::createConfig);
    }

    /** Returns the nodes that own slots, even if they are down, ordered by their first slot. */
    @Override
    public List<RedisServer> getMasters() {
        return querySlotRanges(getResponsiveNodes().get(0)).stream()
                .map(SlotRange::master)
                .distinct()
                .toList();
    }

    /** Returns all masters and replicas. */
    public List<RedisServer> getNodes() {
        return List.copyOf(nodes);
    }

    public int getSlot(String key) {
        return ((Long) Objects.requireNonNull(getResponsiveNodes().get(0).executeCommand("CLUSTER", "KEYSLOT", key)))
                .intValue();
    }

    public RedisServer getMaster(int slot) {
        return querySlotOwner(getResponsiveNodes().get(0), slot);
    }

    /** Calls {@link #killMaster} and then {@link #rejoinFormerMaster}, and returns the new master. */
    public RedisServer failover(RedisServer master) {
        RedisServer newMaster = killMaster(master);
        rejoinFormerMaster(master);
        return newMaster;
    }

    /** Kills {@code master}, and returns its replica once every node maps the master's slots to that replica. */
    public RedisServer killMaster(RedisServer master) {
        RedisServer newMaster = getResponsiveNodes().stream()
                .filter(node -> node.getInfoField("master_port").equals(Integer.toString(master.getPort())))
                .findFirst()
                .orElseThrow(() -> new IllegalStateException(master + " has no replica to promote"));
        master.kill();
        awaitAllNodes(
                "has replaced " + master,
                node -> isClusterStateOk(node)
                        && querySlotRanges(node).stream()
                                .noneMatch(range -> range.master().equals(master)));
        return newMaster;
    }

    /** Restarts a master after its failover, and waits until it is a replica that is eligible for promotion. */
    public void rejoinFormerMaster(RedisServer formerMaster) {
        formerMaster.restart();
        Polling.await(formerMaster + " is a replica")
                .until(() -> !formerMaster.getInfoField("master_port").isEmpty());
        formerMaster.awaitReplicaOf(findNodeByPort(Long.parseLong(formerMaster.getInfoField("master_port"))));
        awaitRoles();
    }

    /** Migrates a slot and its keys as resharding does, so clients receive ASK and then MOVED redirections. */
    public void migrateSlot(int slot, RedisServer target) {
        RedisServer source = getMaster(slot);
        if (source.equals(target)) {
            return;
        }
        List<RedisServer> masters = getMasters();
        String slotArgument = Integer.toString(slot);
        target.executeCommand("CLUSTER", "SETSLOT", slotArgument, "IMPORTING", getNodeId(source));
        source.executeCommand("CLUSTER", "SETSLOT", slotArgument, "MIGRATING", getNodeId(target));
        migrateKeys(slotArgument, source, target);
        // Update the target first; otherwise source and target would redirect clients to each other.
        Stream.concat(Stream.of(target, source), masters.stream().filter(RedisServer::isResponsive))
                .distinct()
                .forEach(
                        master -> master.executeCommand("CLUSTER", "SETSLOT", slotArgument, "NODE", getNodeId(target)));
        awaitAllNodes(
                "has moved slot " + slot, node -> querySlotOwner(node, slot).equals(target));
    }

    @Override
    public void close() {
        try {
            client.close();
        } finally {
            nodes.forEach(RedisServer::close);
        }
    }

    private void startNodes(int replicasPerMaster, String... arguments) {
        for (int i = 0; i < MASTER_COUNT * (1 + replicasPerMaster); i++) {
            RedisServer node = RedisServer.start(arguments);
            nodes.add(node);
            node.executeCommand("CLUSTER", "SET-CONFIG-EPOCH", Integer.toString(i + 1));
            if (i < MASTER_COUNT) {
                Stream<String> slots = IntStream.range(
                                i * SLOT_COUNT / MASTER_COUNT, (i + 1) * SLOT_COUNT / MASTER_COUNT)
                        .mapToObj(Integer::toString);
                node.executeCommand(
                        Stream.concat(Stream.of("CLUSTER", "ADDSLOTS"), slots).toArray(String[]::new));
            }
        }
        // A MEET for every pair converges faster than gossip.
        for (int i = 0; i < nodes.size(); i++) {
            for (RedisServer peer : nodes.subList(0, i)) {
                nodes.get(i).executeCommand("CLUSTER", "MEET", ReservedPort.HOST, Integer.toString(peer.getPort()));
            }
        }
        awaitAllNodes("lists all nodes", node -> countNodesWithRole(node, "master") == nodes.size());
        for (int i = MASTER_COUNT; i < nodes.size(); i++) {
            nodes.get(i).executeCommand("CLUSTER", "REPLICATE", getNodeId(nodes.get(i - MASTER_COUNT)));
        }
        for (int i = MASTER_COUNT; i < nodes.size(); i++) {
            nodes.get(i).awaitReplicaOf(nodes.get(i - MASTER_COUNT));
        }
        awaitRoles();
    }

    private static void migrateKeys(String slot, RedisServer source, RedisServer target) {
        List<String> migrateCommand = new ArrayList<>(
                List.of("MIGRATE", ReservedPort.HOST, Integer.toString(target.getPort()), "", "0", "10000"));
        String password = target.getEndpoint().password();
        if (password != null) {
            migrateCommand.addAll(List.of("AUTH", password));
        }
        migrateCommand.add("KEYS");
        // Key names are decoded as UTF-8, so a binary key is never migrated and causes a timeout here.
        Polling.await("slot " + slot + " has no keys on " + source).until(() -> {
            List<?> keys = source.executeListCommand("CLUSTER", "GETKEYSINSLOT", slot, "1000");
            if (!keys.isEmpty()) {
                source.executeCommand(
                        Stream.concat(migrateCommand.stream(), keys.stream().map(String::valueOf))
                                .toArray(String[]::new));
            }
            return keys.isEmpty();
        });
    }

    private void awaitRoles() {
        awaitAllNodes(
                "reports the expected roles",
                node -> isClusterStateOk(node)
                        && countNodesWithRole(node, "master") == MASTER_COUNT
                        && countNodesWithRole(node, "slave")
                                >= getResponsiveNodes().size() - MASTER_COUNT);
    }

    private void awaitAllNodes(String description, Predicate<RedisServer> condition) {
        Polling.await("every node " + description)
                .until(() -> getResponsiveNodes().stream().allMatch(condition));
    }

    /** Counts nodes that have this role and no flag such as fail or handshake. */
    private static long countNodesWithRole(RedisServer queriedNode, String role) {
        return String.valueOf(queriedNode.executeCommand("CLUSTER", "NODES"))
                .lines()
                .filter(line -> line.split(" ", -1)[2].replace("myself,", "").equals(role))
                .count();
    }

    private static boolean isClusterStateOk(RedisServer node) {
        return String.valueOf(node.executeCommand("CLUSTER", "INFO")).contains("cluster_state:ok");
    }

    private static String getNodeId(RedisServer node) {
        return String.valueOf(node.executeCommand("CLUSTER", "MYID"));
    }

    private RedisServer querySlotOwner(RedisServer queriedNode, int slot) {
        return querySlotRanges(queriedNode).stream()
                .filter(range -> range.firstSlot() <= slot && slot <= range.lastSlot())
                .findFirst()
                .orElseThrow(() -> new IllegalArgumentException("No master owns slot " + slot))
                .master();
    }

    private List<SlotRange> querySlotRanges(RedisServer queriedNode) {
        return queriedNode.executeListCommand("CLUSTER", "SLOTS").stream()
                .map(entry -> (List<?>) entry)
                .map(entry -> new SlotRange((Long) entry.get(0), (Long) entry.get(1), findNodeByPort((Long)
                        ((List<?>) entry.get(2)).get(1))))
                .sorted(Comparator.comparingLong(SlotRange::firstSlot))
                .toList();
    }

    private RedisServer findNodeByPort(long port) {
        return nodes.stream().filter(node -> node.getPort() == port).findFirst().orElseThrow();
    }

    private List<RedisServer> getResponsiveNodes() {
        List<RedisServer> responsiveNodes =
                nodes.stream().filter(RedisServer::isResponsive).toList();
        if (responsiveNodes.isEmpty()) {
            throw new IllegalStateException("All " + nodes.size() + " cluster nodes are stopped or suspended");
        }
        return responsiveNodes;
    }

    private record SlotRange(long firstSlot, long lastSlot, RedisServer master) {}
}
