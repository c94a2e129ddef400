package io.delayqueue.internal.consumer;

import io.delayqueue.internal.store.BatchClaimOptions;
import io.delayqueue.internal.store.SettleAndClaimResult;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * Decides when a partition is polled next: when its first message is due, after a wake-up, and every 0.9 seconds unless
 * it is idle (see {@link RecoveryTask#isIdle}). Accessed only by the event loop, except where noted.
 */
final class PollSchedule {

    static final long MAX_INTERVAL_NANOS = TimeUnit.MILLISECONDS.toNanos(900);

    /** Prevents an overflow in nanoseconds. A poll that is too early only reads the due time again. */
    private static final long MAX_WAIT_MICROS = TimeUnit.DAYS.toMicros(365);

    private final long batchCheckIntervalNanos;

    /** The earliest due time that is known since the last request was sent. */
    private final AtomicReference<@Nullable Timestamp> firstDueTime = new AtomicReference<>();

    /** The time of the next poll if the partition is not idle. */
    private long periodicPollAtNanos;

    /** The time of the next poll if a wake-up arrives. */
    private long earliestPollAtNanos;

    /** Whether the periodic poll applies to an idle partition too. */
    private boolean periodicPollRequired;

    private volatile boolean wakeupPending;

    /** One instant on two clocks: the store's, in epoch microseconds, and the consumer's ticker. */
    record Timestamp(long storeMicros, long tickerNanos) {

        Timestamp plusMicros(long micros) {
            return new Timestamp(storeMicros + micros, tickerNanos + TimeUnit.MICROSECONDS.toNanos(micros));
        }
    }

    PollSchedule(@Nullable BatchClaimOptions batchOptions, long nowNanos) {
        this.batchCheckIntervalNanos =
                batchOptions == null ? 0 : batchOptions.computeCheckInterval().toNanos();
        setPollTime(nowNanos);
    }

    /** Records that the store has published a wake-up. Thread-safe. */
    void onWakeup() {
        wakeupPending = true;
    }

    /** Records that a message is due {@code waitMicros} after {@code reportedAt}, unless that is negative. Thread-safe. */
    void addDueTime(Timestamp reportedAt, long waitMicros) {
        if (waitMicros >= 0) {
            Timestamp dueTime = reportedAt.plusMicros(Math.min(waitMicros, MAX_WAIT_MICROS));
            firstDueTime.updateAndGet(current ->
                    current == null || dueTime.tickerNanos() - current.tickerNanos() < 0 ? dueTime : current);
        }
    }

    /**
     * Records that a request is about to be sent. Returns an estimate of the store's time if a due time is the only
     * reason for the poll, and otherwise null.
     */
    @Nullable
    Timestamp onRequestSent(long nowNanos) {
        boolean pollRequired = periodicPollRequired;
        if (wakeupPending) {
            wakeupPending = false;
            pollRequired = true;
        }
        Timestamp dueTime = firstDueTime.getAndSet(null);
        return pollRequired || dueTime == null
                ? null
                : dueTime.plusMicros(TimeUnit.NANOSECONDS.toMicros(nowNanos - dueTime.tickerNanos()));
    }

    /** {@code estimate} is the result of {@link #onRequestSent}. A claim that finds nothing returns it as its time. */
    void onReply(SettleAndClaimResult result, @Nullable Timestamp estimate, long nowNanos) {
        boolean estimateReturned = estimate != null && estimate.storeMicros() == result.nowMicros();
        addDueTime(
                estimate != null && estimateReturned ? estimate : new Timestamp(result.nowMicros(), nowNanos),
                result.waitMicros());
        long minWaitNanos = result.claims().isEmpty() && result.waitMicros() != 0 && !estimateReturned
                ? batchCheckIntervalNanos
                : 0;
        earliestPollAtNanos = nowNanos + minWaitNanos;
        periodicPollAtNanos = nowNanos + MAX_INTERVAL_NANOS;
        // A message that fills a waiting batch causes a wake-up only if it is due before the next periodic poll.
        periodicPollRequired = result.deferredCount() > 0;
    }

    /** Sets the time of the next poll, which a wake-up does not advance. */
    void setPollTime(long pollAtNanos) {
        earliestPollAtNanos = pollAtNanos;
        periodicPollAtNanos = pollAtNanos;
        periodicPollRequired = true;
    }

    /** Returns the time until the next poll; not positive if it is due, and {@code Long.MAX_VALUE} if there is none. */
    long getRemainingNanos(boolean partitionIdle, long nowNanos) {
        Timestamp dueTime = firstDueTime.get();
        long remainingNanos = Math.min(
                partitionIdle && !periodicPollRequired ? Long.MAX_VALUE : periodicPollAtNanos - nowNanos,
                dueTime == null ? Long.MAX_VALUE : dueTime.tickerNanos() - nowNanos);
        return Math.max(earliestPollAtNanos - nowNanos, wakeupPending ? 0 : remainingNanos);
    }
}
