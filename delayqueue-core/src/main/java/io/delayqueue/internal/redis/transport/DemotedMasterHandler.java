package io.delayqueue.internal.redis.transport;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.delayqueue.internal.support.DelayScheduler;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.concurrent.atomic.AtomicLong;
import lombok.Getter;
import org.redisson.client.RedisConnection;
import org.redisson.client.RedisPubSubConnection;
import org.redisson.connection.ClientConnectionsEntry;
import org.redisson.connection.ConnectionManager;
import org.redisson.connection.ConnectionsHolder;

/**
 * Replaces a client's connections after a failover behind one address, such as a load balancer's. New connections reach
 * the new master, but open ones stay with the demoted master, and Redisson keeps them because they reply to PING.
 * Thread-safe.
 */
final class DemotedMasterHandler {

    /** Limits the connection rate while the address itself leads to a server that rejects writes. */
    private static final long MIN_RESET_INTERVAL_NANOS = SECONDS.toNanos(1);

    /** Longer than the time between two resets while errors continue, so subscriptions move once they have ended. */
    private static final long RESUBSCRIBE_DELAY_NANOS = SECONDS.toNanos(2);

    /** Shared per client, since only one of its script runners may get the error. */
    private static final Map<ConnectionManager, DemotedMasterHandler> HANDLERS =
            Collections.synchronizedMap(new WeakHashMap<>());

    /** Connections that were opened before this time are stale. */
    @Getter
    private volatile long lastResetNanos = System.nanoTime() - MIN_RESET_INTERVAL_NANOS;

    /** How often the client's subscriptions have been reconnected. */
    @Getter
    private final AtomicLong resubscribeCount = new AtomicLong();

    static DemotedMasterHandler of(ConnectionManager connectionManager) {
        return HANDLERS.computeIfAbsent(connectionManager, key -> new DemotedMasterHandler());
    }

    /** Handles an error that indicates a demoted master. Feeds also use the pool, so its connections are replaced. */
    synchronized void onWriteRejected(ClientConnectionsEntry master) {
        long nowNanos = System.nanoTime();
        if (nowNanos - lastResetNanos < MIN_RESET_INTERVAL_NANOS) {
            return;
        }
        lastResetNanos = nowNanos;
        ConnectionsHolder<RedisConnection> pool = master.getConnectionsHolder();
        List<RedisConnection> staleConnections = List.copyOf(pool.getAllConnections());
        closeIdleConnections(pool, staleConnections);
        DelayScheduler.SYSTEM.schedule(RESUBSCRIBE_DELAY_NANOS, () -> {
            closeIdleConnections(pool, staleConnections);
            if (nowNanos == lastResetNanos) {
                // Redisson restores a connection's subscriptions when it reconnects.
                master.getPubSubConnectionsHolder()
                        .getAllConnections()
                        .forEach(RedisPubSubConnection::forceFastReconnectAsync);
                resubscribeCount.incrementAndGet();
            }
        });
    }

    /** Aborts no command, since {@code remove} returns false for a connection that is in use. */
    private static void closeIdleConnections(
            ConnectionsHolder<RedisConnection> pool, List<RedisConnection> connections) {
        connections.stream().filter(pool::remove).forEach(RedisConnection::closeAsync);
    }
}
