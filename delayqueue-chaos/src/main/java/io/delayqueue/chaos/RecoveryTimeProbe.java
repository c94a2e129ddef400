package io.delayqueue.chaos;

import io.delayqueue.internal.store.Partition;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.ObjIntConsumer;

/**
 * Measures the recovery time from the event log. Delivery has resumed when each given consumer has started, on each
 * partition of the main queue, a message that became due after the fault began, and any consumer has started such a
 * message on the rate-limited downstream queue.
 */
final class RecoveryTimeProbe implements ObjIntConsumer<EventLogEntry> {

    /** Messages due this soon after the fault's start are ignored, since they may have been claimed before it. */
    private static final long FAULT_ONSET_MICROS = TimeUnit.MILLISECONDS.toMicros(200);

    private final int partitionCount;
    private final long startMicros;
    private final long redisRecoveredMicros;
    private final Set<String> pendingKeys = new HashSet<>();
    private final Map<String, Long> recoveryMicrosByKey = new HashMap<>();

    /** Recovery time counts from {@code redisRecoveredMicros}, when Redis accepted writes again. */
    RecoveryTimeProbe(List<Integer> consumerIds, int partitionCount, long startMicros, long redisRecoveredMicros) {
        this.partitionCount = partitionCount;
        this.startMicros = startMicros;
        this.redisRecoveredMicros = redisRecoveredMicros;
        for (int partitionIndex = 0; partitionIndex < partitionCount; partitionIndex++) {
            for (int consumerId : consumerIds) {
                pendingKeys.add(formatKey(consumerId, partitionIndex));
            }
        }
        pendingKeys.add(NodeMain.DOWNSTREAM_QUEUE);
    }

    private static String formatKey(int consumerId, int partitionIndex) {
        return "consumer " + consumerId + " on partition " + partitionIndex;
    }

    @Override
    public void accept(EventLogEntry entry, int nodeId) {
        // An attempt that starts before its due time was claimed while Redis's clock was ahead, and is ignored.
        boolean isDueAfterFault = entry.dueMicros() >= startMicros + FAULT_ONSET_MICROS
                && entry.timeMicros() >= Math.max(redisRecoveredMicros, entry.dueMicros());
        if (entry.kind() == EventLogEntry.Kind.ATTEMPT_STARTED && isDueAfterFault) {
            String queueCode = ScenarioType.fromMessageId(entry.messageId()).queueCode;
            String key = queueCode.equals(NodeMain.QUEUE)
                    ? formatKey(nodeId, Partition.indexOf(Long.toString(entry.messageId()), partitionCount))
                    : queueCode;
            if (pendingKeys.remove(key) || recoveryMicrosByKey.containsKey(key)) {
                recoveryMicrosByKey.merge(key, entry.timeMicros(), Math::min);
            }
        }
    }

    Duration awaitRecovery(EventLogReader eventLog) {
        eventLog.setListener(this);
        // The callable returns pendingKeys so that a timeout message lists them.
        TestRun.await("delivery has resumed")
                .until(
                        () -> {
                            eventLog.readNewEntries();
                            return pendingKeys;
                        },
                        Set::isEmpty);
        return Duration.of(
                recoveryMicrosByKey.values().stream().reduce(redisRecoveredMicros, Math::max) - redisRecoveredMicros,
                ChronoUnit.MICROS);
    }
}
