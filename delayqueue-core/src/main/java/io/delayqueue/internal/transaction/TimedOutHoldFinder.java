package io.delayqueue.internal.transaction;

import static io.delayqueue.internal.support.retry.Futures.joinUninterruptibly;

import io.delayqueue.internal.store.LoggedHold;
import io.delayqueue.internal.store.LoggedHoldStore;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import lombok.RequiredArgsConstructor;

/**
 * Finds the timed-out holds of one transaction log, at a cost per call that does not depend on the number of idle
 * queues. It reads the queues that their consumers have reported, and a few others in rotation, since a queue may have
 * no consumer. Not thread-safe.
 */
@RequiredArgsConstructor
final class TimedOutHoldFinder {

    private static final int ROTATED_QUEUES_PER_CALL = 4;

    /** After a slow call, such as one that reads a very large transaction, the rotation pauses this many times as long. */
    private static final int PAUSE_FACTOR = 5;

    private static final long MAX_PAUSE_NANOS = LoggedHold.WAIT_STEP.toNanos();

    private final LoggedHoldStore holdStore;
    private final String logName;
    private final Queue<String> remainingQueueCodes = new ArrayDeque<>();
    private final Map<String, Long> processedReports = new HashMap<>();
    private long nextRotationAtNanos = System.nanoTime();

    /** Passes each queue code and hold to {@code consumer}. A queue's failure is added to {@code failures}. */
    void findHolds(BiConsumer<String, LoggedHold> consumer, Failures failures) {
        Map<String, Long> reports = joinUninterruptibly(holdStore.listReportedQueues());
        processedReports.entrySet().retainAll(reports.entrySet());
        if (remainingQueueCodes.isEmpty()) {
            remainingQueueCodes.addAll(joinUninterruptibly(holdStore.listQueueCodes()));
        }
        Map<String, CompletableFuture<List<LoggedHold>>> scansByQueue = new HashMap<>();
        for (String queueCode : reports.keySet()) {
            if (!processedReports.containsKey(queueCode)) {
                scansByQueue.put(queueCode, holdStore.findHolds(queueCode, logName, false));
            }
        }
        long startNanos = System.nanoTime();
        boolean isRotationDue = startNanos - nextRotationAtNanos >= 0;
        for (int i = 0; isRotationDue && i < ROTATED_QUEUES_PER_CALL && !remainingQueueCodes.isEmpty(); i++) {
            scansByQueue.computeIfAbsent(
                    remainingQueueCodes.remove(), queueCode -> holdStore.findHolds(queueCode, logName, true));
        }
        scansByQueue.forEach((queueCode, scan) -> failures.runCatching(() -> {
            joinUninterruptibly(scan).stream()
                    .filter(LoggedHold::timedOut)
                    .forEach(hold -> consumer.accept(queueCode, hold));
            Long report = reports.get(queueCode);
            if (report != null) {
                processedReports.put(queueCode, report);
            }
        }));
        if (isRotationDue) {
            nextRotationAtNanos =
                    startNanos + Math.min(MAX_PAUSE_NANOS, PAUSE_FACTOR * (System.nanoTime() - startNanos));
        }
    }
}
