package io.delayqueue.simulation.spec;

import io.delayqueue.GroupOrder;
import io.delayqueue.QueueSettings;

/** The handler and the queue settings of one instance, from its start to its stop. */
public record InstanceSpec(HandlerKind handlerKind, boolean hasDeadListener, QueueSettings settings) {

    /** Returns whether an attempt can time out. If so, any attempt can: a thread may get no CPU for that long. */
    public boolean canTimeOut() {
        return settings.timeout().compareTo(QueueSettings.DEFAULTS.timeout()) < 0;
    }

    public boolean hasStrictGroupOrder() {
        return settings.groupOrder() == GroupOrder.STRICT && settings.groupConcurrency() == 1;
    }

    @Override
    public String toString() {
        return "%s deadListener=%s concurrency=%d batch-size=%d batch-wait=%s timeout=%s retry-delays=%s"
                        .formatted(
                                handlerKind,
                                hasDeadListener,
                                settings.concurrency(),
                                settings.batchSize(),
                                settings.batchWait(),
                                settings.timeout(),
                                settings.retryDelays())
                + " group-order=%s group-concurrency=%d rate-limit=%s group-rate-limit=%s partitions=%s"
                        .formatted(
                                settings.groupOrder(),
                                settings.groupConcurrency(),
                                settings.rateLimit(),
                                settings.groupRateLimit(),
                                settings.partitions());
    }
}
