package io.delayqueue.chaos;

import java.time.Duration;
import java.util.List;

/**
 * The measurements of one injected fault. Times are epoch microseconds, without injected clock skew.
 *
 * @param recoveryTime the time from Redis accepting writes again until delivery resumed on every partition
 * @param memoryGrowth the peak growth of Redis's memory during the fault
 */
record FaultResult(
        Fault fault,
        long startMicros,
        long endMicros,
        List<FaultWindow> faultWindows,
        Duration recoveryTime,
        MemoryMonitor.Growth memoryGrowth) {

    /** Returns whether the fault affected only individual nodes, in which case the lateness limit applies. */
    boolean isRedisUnaffected() {
        return faultWindows.stream().noneMatch(window -> window.nodeId() == FaultWindow.ALL_NODES);
    }
}
