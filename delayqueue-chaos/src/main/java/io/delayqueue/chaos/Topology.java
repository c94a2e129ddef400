package io.delayqueue.chaos;

import io.delayqueue.internal.spring.client.RedissonConfigFactory;
import io.delayqueue.testbed.RedisSentinelGroup;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.stream.Stream;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.springframework.beans.factory.support.DefaultListableBeanFactory;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.source.MapConfigurationPropertySource;

/** The Redis topologies under test, each with the faults that apply only to it. A repeated fault has more weight. */
enum Topology {
    STANDALONE(1, 0, Fault.RESTART_REDIS, Fault.STEP_REDIS_CLOCK, Fault.DROP_REPLIES, Fault.BLACK_HOLE),
    FORWARDER(1, 1, Fault.FORWARDER_FAILOVER, Fault.FORWARDER_FAILOVER),
    SENTINEL(1, 1, Fault.SENTINEL_FAILOVER, Fault.SENTINEL_FAILOVER),
    CLUSTER(3, 1, Fault.CLUSTER_FAILOVER, Fault.CLUSTER_FAILOVER, Fault.MOVE_SLOT);

    final int partitionCount;
    final int replicaCount;

    @SuppressWarnings("ImmutableEnumChecker") // List.of makes it immutable.
    private final List<Fault> topologyFaults;

    Topology(int partitionCount, int replicaCount, Fault... topologyFaults) {
        this.partitionCount = partitionCount;
        this.replicaCount = replicaCount;
        this.topologyFaults = List.of(topologyFaults);
    }

    /** Returns {@code faultCount} faults, as repeated shuffles of the selected faults that apply to this topology. */
    List<Fault> createFaultSequence(Set<Fault> selectedFaults, int faultCount, Random random) {
        List<Fault> applicableFaults = new ArrayList<>(topologyFaults);
        Stream.of(Fault.values())
                .filter(fault -> Stream.of(values()).noneMatch(topology -> topology.topologyFaults.contains(fault)))
                .forEach(applicableFaults::add);
        applicableFaults.retainAll(selectedFaults);
        if (applicableFaults.isEmpty()) {
            throw new IllegalArgumentException("None of the faults " + selectedFaults + " applies to topology " + this);
        }
        List<Fault> faults = new ArrayList<>();
        while (faults.size() < faultCount) {
            Collections.shuffle(applicableFaults, random);
            faults.addAll(applicableFaults);
        }
        return faults.subList(0, faultCount);
    }

    /** Returns the client that the starter builds when only {@code addresses} are configured. */
    RedissonClient createClient(String addresses) {
        String nodes = addresses.replace("redis://", "");
        Map<String, String> settings = switch (this) {
            case STANDALONE, FORWARDER -> Map.of("spring.data.redis.url", addresses);
            case SENTINEL ->
                Map.of(
                        "spring.data.redis.sentinel.master",
                        RedisSentinelGroup.MASTER_NAME,
                        "spring.data.redis.sentinel.nodes",
                        nodes);
            case CLUSTER -> Map.of("spring.data.redis.cluster.nodes", nodes);
        };
        Binder binder = new Binder(new MapConfigurationPropertySource(settings));
        return Redisson.create(RedissonConfigFactory.from(binder, new DefaultListableBeanFactory()));
    }
}
