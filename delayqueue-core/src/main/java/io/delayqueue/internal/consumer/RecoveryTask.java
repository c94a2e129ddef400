package io.delayqueue.internal.consumer;

import io.delayqueue.internal.consumer.execution.ConsumerContext;
import io.delayqueue.internal.store.IdleState;
import io.delayqueue.internal.store.Partition;
import io.delayqueue.internal.store.RecoveryResult;
import io.delayqueue.internal.store.WakeupListener;
import io.delayqueue.internal.support.retry.Futures;
import io.delayqueue.internal.support.retry.ThrottledFailureLogger;
import java.time.Duration;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Calls {@link Partition#recoverExpired} every 2 seconds, or sooner if the store reports an earlier expiry. That call
 * requeues the messages of expired leases, enqueues the uncommitted messages of timed-out transactions as in doubt
 * (outcome unknown), and removes dead letters older than {@code dead-retention}.
 *
 * <p>The call also reports whether the partition is {@link IdleState idle}. It stays idle until a wake-up, and the call
 * is then repeated only often enough to see each new lease, hold and dead letter before it expires. Accessed only by
 * the event loop, except where noted.
 */
final class RecoveryTask implements AutoCloseable {

    /** Long enough that a queue and its feeds together send at most 20 Redis commands per second without pub/sub. */
    private static final long RECOVERY_INTERVAL_NANOS = TimeUnit.SECONDS.toNanos(2);

    private static final long MIN_POLLING_NANOS = IdleState.MIN_POLLING_TIME.toNanos();

    private final ConsumerContext context;
    private final Partition partition;
    private final PollSchedule pollSchedule;
    private final ThrottledFailureLogger failureLogger;
    private final Partition.Subscription wakeupSubscription;

    /** At most {@code lease}, so that the claims of instances with the same settings need no wake-up. */
    private final Duration maxIdleInterval;

    private @Nullable PendingRequest<RecoveryResult> recoveryRequest;
    private long nextRecoveryAtNanos;

    /** Null unless the last reply reported an idle partition. */
    private @Nullable IdlePeriod idlePeriod;

    /** The last time at which the partition was idle, which proves that the store was reachable. */
    private long lastIdleAtNanos;

    private volatile long lastWakeupAtNanos;

    private record IdlePeriod(long requestedAtNanos, long nextRecoveryAtNanos) {}

    /** Subscribes to the wake-ups of {@code partition}, and passes them to {@code pollSchedule} too. */
    RecoveryTask(
            ConsumerContext context,
            Partition partition,
            String partitionName,
            PollSchedule pollSchedule,
            long nowNanos) {
        this.context = context;
        this.partition = partition;
        this.pollSchedule = pollSchedule;
        this.failureLogger = new ThrottledFailureLogger("The recovery task of " + partitionName);
        Duration lease = context.registration().settings().lease();
        this.maxIdleInterval = lease.compareTo(IdleState.MAX_CHECK_INTERVAL) < 0 ? lease : IdleState.MAX_CHECK_INTERVAL;
        this.nextRecoveryAtNanos = nowNanos;
        this.lastIdleAtNanos = nowNanos - TimeUnit.DAYS.toNanos(1);
        this.lastWakeupAtNanos = nowNanos;
        this.wakeupSubscription = partition.subscribeToWakeups(new Listener());
    }

    /** Returns whether the consumer may rely on wake-ups instead of polling. */
    boolean isIdle() {
        return idlePeriod != null && idlePeriod.requestedAtNanos() - lastWakeupAtNanos >= MIN_POLLING_NANOS;
    }

    /** Returns the nanoseconds until the next request is due, or {@code Long.MAX_VALUE} while one is in flight. */
    long runIfDue(long nowNanos) {
        if (recoveryRequest != null && recoveryRequest.isDone()) {
            PendingRequest<RecoveryResult> completedRequest = recoveryRequest;
            recoveryRequest = null;
            idlePeriod = null;
            nextRecoveryAtNanos = nowNanos + handleRecoveryResult(completedRequest, nowNanos);
        }
        long dueAtNanos = nextRecoveryAtNanos;
        if (idlePeriod != null && isIdle() && wakeupSubscription.isReliable()) {
            dueAtNanos = idlePeriod.nextRecoveryAtNanos();
            lastIdleAtNanos = nowNanos;
        }
        if (recoveryRequest == null && nowNanos - dueAtNanos >= 0) {
            Duration maxOutage = Duration.ofNanos(nowNanos - lastIdleAtNanos);
            recoveryRequest = PendingRequest.send(
                    () -> partition.recoverExpired(
                            context.consumerName(),
                            context.registration().settings().deadRetention(),
                            maxOutage,
                            maxIdleInterval),
                    nowNanos,
                    context.wakeup());
        }
        return recoveryRequest == null ? dueAtNanos - nowNanos : Long.MAX_VALUE;
    }

    /** Returns the error of the last request, or null if it succeeded. Thread-safe. */
    @Nullable
    String getOutageMessage() {
        return failureLogger.getLastError();
    }

    /** Returns the nanoseconds until the next request, unless the partition is idle. */
    private long handleRecoveryResult(PendingRequest<RecoveryResult> completedRequest, long nowNanos) {
        try {
            RecoveryResult recoveryResult = completedRequest.getResult();
            failureLogger.recordSuccess();
            context.eventReporter().onRecoveryResult(recoveryResult);
            // A lease shorter than the interval can be claimed and expire between two requests, so poll twice as often.
            long intervalNanos = context.registration().settings().lease().toNanos() < RECOVERY_INTERVAL_NANOS
                    ? RECOVERY_INTERVAL_NANOS / 2
                    : RECOVERY_INTERVAL_NANOS;
            IdleState idleState = recoveryResult.idleState();
            if (idleState != null) {
                long sentAtNanos = completedRequest.sentAtNanos();
                idlePeriod = new IdlePeriod(
                        sentAtNanos, sentAtNanos + Math.max(intervalNanos, computeIdleIntervalNanos(idleState)));
                pollSchedule.addDueTime(
                        new PollSchedule.Timestamp(idleState.nowMicros(), nowNanos), idleState.waitMicros());
            }
            return recoveryResult.waitMillis() < 0
                    ? intervalNanos
                    : Math.min(intervalNanos, TimeUnit.MILLISECONDS.toNanos(recoveryResult.waitMillis()));
        } catch (CompletionException e) {
            return failureLogger.recordFailure(e);
        }
    }

    private long computeIdleIntervalNanos(IdleState idleState) {
        long intervalMillis = maxIdleInterval.toMillis();
        // Dead letters cause no wake-up. Those created after this request expire no earlier than this.
        Duration deadRetention = context.registration().settings().deadRetention();
        if (deadRetention != null) {
            long waitMillis = idleState.deadLetterWaitMillis();
            intervalMillis = Math.min(intervalMillis, waitMillis < 0 ? deadRetention.toMillis() : waitMillis);
        }
        return TimeUnit.MILLISECONDS.toNanos(intervalMillis);
    }

    @Override
    public void close() {
        wakeupSubscription.close();
        Futures.callCatchingExceptions(() -> partition.removeIdleConsumer(context.consumerName()));
    }

    private final class Listener implements WakeupListener {

        @Override
        public void onWakeup() {
            lastWakeupAtNanos = context.ticker().nanoTime();
            pollSchedule.onWakeup();
            context.wakeup().run();
        }

        @Override
        public void onMessageScheduled(long nowMicros, long waitMicros) {
            pollSchedule.addDueTime(
                    new PollSchedule.Timestamp(nowMicros, context.ticker().nanoTime()), waitMicros);
            context.wakeup().run();
        }
    }
}
