package io.delayqueue.internal.redis.transport;

import io.delayqueue.internal.redis.codec.LuaScript;
import org.redisson.client.RedisClient;

/**
 * Identifies the calls that share a connection. Redis replies in order and WAIT blocks its connection, so calls that
 * can take long are separated from the others.
 *
 * @param server Redisson's client for one server, which it replaces after a failover or a DNS change
 */
record Route(RedisClient server, TrafficClass trafficClass, ReplicaWait replicaWait) {

    enum TrafficClass {
        DEFAULT,
        /** A claim's reply can be a megabyte, and a lease extension must not wait for a backlog of writes. */
        CONSUMER,
        /** These scripts can be slow, and one operation can run many. */
        ADMIN;

        static TrafficClass of(LuaScript script) {
            return switch (script.name()) {
                case "queue/settle-and-claim", "queue/extend-leases", "queue/recover-expired" -> CONSUMER;
                default -> script.name().startsWith("admin/") ? ADMIN : DEFAULT;
            };
        }
    }

    /** Returns the maximum number of calls in flight. Redis runs those that it reads together without interruption. */
    int getMaxInFlightCount() {
        return trafficClass == TrafficClass.ADMIN ? 64 : 1024;
    }
}
