package io.delayqueue.testbed;

import org.redisson.api.RedissonClient;

/**
 * One loopback address in front of a master and its replica, like a load balancer, a virtual IP or a Kubernetes
 * Service. When the target changes, open connections stay with the previous target. Thread-safe.
 */
public final class TcpForwarder extends StandaloneRedis implements AutoCloseable {
    private final FaultProxy proxy;
    private volatile RedisServer target;

    private TcpForwarder(RedisServer target) {
        this.proxy = FaultProxy.start(target);
        this.target = target;
    }

    public static TcpForwarder start(RedisServer target) {
        return new TcpForwarder(target);
    }

    /** Returns a client built from {@link #createConfig()}, shared by all callers and shut down by {@link #close()}. */
    public RedissonClient getClient() {
        return proxy.getClient();
    }

    public RedisServer getTarget() {
        return target;
    }

    /** Forwards new connections to {@code server}, which must have the same password as the previous target. */
    public synchronized void setTarget(RedisServer server) {
        proxy.setTarget(server);
        target = server;
    }

    /**
     * Promotes {@code replica} with {@code FAILOVER} and makes it the target. Open connections stay with the previous
     * target, which is a read-only replica when this method returns.
     *
     * @param replica a replica of the target, see {@link RedisServer#startReplica}
     */
    public synchronized void failOverTo(RedisServer replica) {
        RedisServer master = target;
        replica.awaitReplicaOf(master);
        master.executeCommand("FAILOVER");
        Polling.await(replica + " is the master")
                .until(() -> replica.getInfoField("role").equals("master"));
        setTarget(replica);
        master.awaitReplicaOf(replica);
    }

    /** Closes all connections. The servers keep running. */
    @Override
    public void close() {
        proxy.close();
    }

    @Override
    RedisEndpoint getEndpoint() {
        return proxy.getEndpoint();
    }
}
