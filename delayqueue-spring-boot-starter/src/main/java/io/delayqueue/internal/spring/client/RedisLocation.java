package io.delayqueue.internal.spring.client;

import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.redisson.config.BaseConfig;
import org.redisson.config.ClusterServersConfig;
import org.redisson.config.Config;
import org.redisson.config.ConfigSupport;
import org.redisson.config.MasterSlaveServersConfig;
import org.redisson.config.ReplicatedServersConfig;
import org.redisson.config.SentinelServersConfig;
import org.redisson.config.SingleServerConfig;
import org.redisson.misc.RedisURI;

/**
 * The servers and database that a Redisson configuration selects.
 *
 * @param nodes the addresses of the servers, or of the sentinels
 * @param masterName the Sentinel master name, or null for any other topology
 */
record RedisLocation(List<RedisURI> nodes, @Nullable String masterName, int database) {

    static RedisLocation from(Config config) {
        BaseConfig<?> servers = ConfigSupport.getConfig(config);
        if (servers instanceof SingleServerConfig single) {
            return of(List.of(single.getAddress()), null, single.getDatabase());
        }
        if (servers instanceof SentinelServersConfig sentinel) {
            return of(sentinel.getSentinelAddresses(), sentinel.getMasterName(), sentinel.getDatabase());
        }
        if (servers instanceof ClusterServersConfig cluster) {
            return of(cluster.getNodeAddresses(), null, 0);
        }
        if (servers instanceof ReplicatedServersConfig replicated) {
            return of(replicated.getNodeAddresses(), null, replicated.getDatabase());
        }
        MasterSlaveServersConfig masterReplica = (MasterSlaveServersConfig) servers;
        return of(List.of(masterReplica.getMasterAddress()), null, masterReplica.getDatabase());
    }

    private static RedisLocation of(List<String> urls, @Nullable String masterName, int database) {
        return new RedisLocation(urls.stream().map(RedisURI::new).toList(), masterName, database);
    }

    /** Returns whether the addresses prove that both select the same servers. False does not prove the opposite. */
    boolean sharesAddressWith(RedisLocation other) {
        return Objects.equals(masterName, other.masterName)
                && !Collections.disjoint(resolveAddresses(), other.resolveAddresses());
    }

    private List<String> resolveAddresses() {
        return nodes.stream()
                .flatMap(node -> resolveHost(node.getHost()).map(host -> host + ":" + node.getPort()))
                .toList();
    }

    private static Stream<String> resolveHost(String host) {
        try {
            return Stream.of(InetAddress.getAllByName(host)).map(InetAddress::getHostAddress);
        } catch (UnknownHostException e) {
            // Redisson has its own resolver, which may know the name.
            return Stream.of(host);
        }
    }

    /** Omits the credentials that a URL can contain. */
    @Override
    public String toString() {
        List<String> addresses = nodes.stream()
                .map(node -> RedisConnectionSettings.formatAddress(node.getHost(), node.getPort()))
                .toList();
        return "database %d of %s%s"
                .formatted(
                        database,
                        masterName == null ? "" : "the Sentinel master '" + masterName + "' at ",
                        String.join(",", addresses));
    }
}
