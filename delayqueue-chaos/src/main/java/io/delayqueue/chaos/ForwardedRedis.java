package io.delayqueue.chaos;

import io.delayqueue.testbed.RedisServer;
import io.delayqueue.testbed.RedisTopology;
import io.delayqueue.testbed.TcpForwarder;
import java.util.List;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;

/** A master and its replica behind one TCP address, as most managed services deploy them. */
final class ForwardedRedis implements RedisTopology {

    private final RedisServer firstServer = RedisServer.start();
    private final RedisServer secondServer = firstServer.startReplica();
    private final TcpForwarder forwarder = TcpForwarder.start(firstServer);

    String getAddress() {
        return forwarder.getAddress();
    }

    List<RedisServer> getServers() {
        return List.of(firstServer, secondServer);
    }

    /** Swaps the roles of the two servers. Open connections stay with the former master, which is then read-only. */
    void failOver() {
        forwarder.failOverTo(forwarder.getTarget().equals(firstServer) ? secondServer : firstServer);
    }

    @Override
    public Config createConfig() {
        return forwarder.createConfig();
    }

    @Override
    public RedissonClient getClient() {
        return forwarder.getClient();
    }

    @Override
    public List<RedisServer> getMasters() {
        return List.of(forwarder.getTarget());
    }

    @Override
    public void close() {
        forwarder.close();
        getServers().forEach(RedisServer::close);
    }
}
