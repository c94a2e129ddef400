package io.delayqueue.chaos;

import java.time.Duration;

/**
 * A time interval in which a fault may have expired a lease or left a transaction in doubt. Times are epoch
 * microseconds, without injected clock skew.
 *
 * @param nodeId the affected JVM, or {@link #ALL_NODES} for a fault of Redis or the network
 * @param redisClockOffset how far Redis's clock was ahead during the interval
 */
record FaultWindow(int nodeId, long startMicros, long endMicros, Duration redisClockOffset) {

    static final int ALL_NODES = -1;

    FaultWindow(int nodeId, long startMicros, long endMicros) {
        this(nodeId, startMicros, endMicros, Duration.ZERO);
    }

    boolean overlaps(int queriedNodeId, long fromMicros, long toMicros) {
        return (nodeId == ALL_NODES || nodeId == queriedNodeId) && startMicros <= toMicros && fromMicros <= endMicros;
    }
}
