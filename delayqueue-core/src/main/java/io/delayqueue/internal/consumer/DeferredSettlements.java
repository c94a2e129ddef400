package io.delayqueue.internal.consumer;

import io.delayqueue.internal.consumer.QueueConsumer.Phase;
import io.delayqueue.internal.consumer.execution.PendingSettlement;
import java.util.ArrayList;
import java.util.List;

/**
 * The settlements that the store has deferred until a transaction is resolved, and the backoff before they are sent
 * again. Their leases are renewed meanwhile. Accessed only by the event loop.
 */
final class DeferredSettlements {

    private static final long MIN_BACKOFF_NANOS = 1_000_000;
    private static final int MAX_BACKOFF_DOUBLINGS = 8;

    /** The backoffs of this many deferrals add up to about a second. */
    private static final int MAX_DEFERRALS_AT_SHUTDOWN = 12;

    private final List<Entry> entries = new ArrayList<>(0);

    private record Entry(PendingSettlement settlement, long resendAtNanos) {}

    /**
     * The backoff doubles with each deferral of {@code settlement}. It ends at a multiple of its duration, so that
     * settlements share a request, and the request rate during a long hold is independent of their number.
     */
    void add(PendingSettlement settlement, long nowNanos) {
        long backoffNanos = MIN_BACKOFF_NANOS << Math.min(settlement.deferralCount(), MAX_BACKOFF_DOUBLINGS);
        entries.add(new Entry(
                settlement.withNextDeferral(), nowNanos + backoffNanos - Math.floorMod(nowNanos, backoffNanos)));
    }

    /**
     * Removes and returns the settlements to send now. A shutdown forces them before its deadline, since the hold of a
     * crashed process outlasts it and their attempts would then run again.
     */
    List<PendingSettlement> drainDue(Phase phase, long nowNanos) {
        if (entries.isEmpty()) {
            return List.of();
        }
        List<PendingSettlement> dueSettlements = new ArrayList<>();
        entries.removeIf(entry -> {
            PendingSettlement settlement = entry.settlement();
            boolean forced = phase == Phase.INTERRUPTING
                    || (phase == Phase.STOPPING && settlement.deferralCount() > MAX_DEFERRALS_AT_SHUTDOWN);
            return (forced || entry.resendAtNanos() - nowNanos <= 0)
                    && dueSettlements.add(forced ? settlement.force() : settlement);
        });
        return dueSettlements;
    }

    /** Returns the nanoseconds until the first backoff elapses, or {@code Long.MAX_VALUE}. */
    long getRemainingNanos(long nowNanos) {
        long remainingNanos = Long.MAX_VALUE;
        for (int i = 0; i < entries.size(); i++) {
            remainingNanos = Math.min(remainingNanos, entries.get(i).resendAtNanos() - nowNanos);
        }
        return remainingNanos;
    }

    void clear() {
        entries.clear();
    }
}
