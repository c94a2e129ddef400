package io.delayqueue.internal.consumer.execution;

import io.delayqueue.QueueSettings;
import io.delayqueue.internal.store.ClaimedMessage;
import io.delayqueue.internal.store.DueTime;
import io.delayqueue.internal.store.PoisonCheck;
import io.delayqueue.internal.store.Settlement;
import io.delayqueue.internal.store.Settlement.Disposition;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * Identifies a poison message, which crashes or freezes the JVM, and dead-letters it without dead-lettering the healthy
 * messages that were running at the same time. Accessed only by the event loop.
 *
 * <p>A message that has lost 2 consecutive leases is a <i>candidate</i>. Each of its attempts is first recorded in the
 * store as a {@link PoisonCheck}. Candidates may use half of the workers, so that other messages still run. After
 * <i>n</i> crashed checks the share is 1/4<sup>n</sup>, until the message is <i>isolated</i>: the only candidate
 * running. It is dead-lettered after 3 isolated crashes.
 *
 * <p>An application can also crash for unrelated reasons. So after a crash, the next poison check requires a
 * consumer with a longer uptime than the one that crashed. In an unrelated crash loop no consumer reaches that uptime,
 * and the crash counts do not increase.
 */
public final class PoisonMessageDetector {

    private static final int LOST_LEASE_THRESHOLD = 2;
    private static final int MAX_ISOLATED_CRASH_COUNT = 3;
    private static final long INITIAL_MAX_REQUIRED_UPTIME_MILLIS = TimeUnit.MINUTES.toMillis(1);
    private static final long MAX_REQUIRED_UPTIME_MILLIS = TimeUnit.HOURS.toMillis(1);
    private static final long MAX_UPTIME_REQUEUE_DELAY_MILLIS = 2000;
    /** Upper bound of the random delay of a candidate that got no permit. */
    private static final long MAX_PERMIT_REQUEUE_DELAY_MILLIS = 500;

    /**
     * The detector that is running an isolated candidate. JVM-wide, because a poison message of one queue would
     * otherwise also be counted against the candidate of another.
     */
    private static final AtomicReference<@Nullable PoisonMessageDetector> ISOLATION_LOCK_OWNER =
            new AtomicReference<>();

    private final QueueSettings settings;
    private final DispositionPolicy dispositionPolicy;
    private final long startedAtNanos;
    private final ArrayDeque<Candidate> waitingCandidates = new ArrayDeque<>();
    /** Maximum number of concurrent poison checks, by running attempt. */
    private final Map<DeliveryAttempt, Integer> concurrencyLimitByAttempt = new HashMap<>();

    /** The minimum of the values of {@link #concurrencyLimitByAttempt}. */
    private int effectiveConcurrencyLimit = Integer.MAX_VALUE;

    private record Candidate(
            DeliveryAttempt attempt, PoisonCheck poisonCheck, int maxConcurrentCandidates, long enqueuedAtNanos) {}

    /** Creates a detector for a consumer that started at {@code startedAtNanos}. */
    public PoisonMessageDetector(QueueSettings settings, DispositionPolicy dispositionPolicy, long startedAtNanos) {
        this.settings = settings;
        this.dispositionPolicy = dispositionPolicy;
        this.startedAtNanos = startedAtNanos;
    }

    public static boolean isPoisonCandidate(DeliveryAttempt attempt) {
        return attempt.getClaim().attemptHistory().lostLeaseCount() >= LOST_LEASE_THRESHOLD;
    }

    /**
     * Queues a candidate for its poison check. Ends the attempt instead if the message is poison (dead letter), or
     * if this consumer's uptime is too short (requeue).
     */
    public void addCandidate(DeliveryAttempt attempt, long nowNanos) {
        PoisonCheck previousPoisonCheck = attempt.getClaim().attemptHistory().poisonCheck();
        int crashCount =
                previousPoisonCheck == null ? 0 : Math.min(previousPoisonCheck.crashCount() + 1, Byte.MAX_VALUE);
        int isolatedCrashCount = previousPoisonCheck == null
                ? 0
                : previousPoisonCheck.isolatedCrashCount() + (previousPoisonCheck.isolated() ? 1 : 0);
        if (isolatedCrashCount >= MAX_ISOLATED_CRASH_COUNT) {
            String reason = "Poison message: its lease expired in " + MAX_ISOLATED_CRASH_COUNT
                    + " isolated attempts (JVM crash, or a pause longer than lease="
                    + settings.lease().toMillis() + " ms)";
            dispositionPolicy.deadLetter(attempt, new IllegalStateException(reason), nowNanos);
            return;
        }
        long uptimeMillis = TimeUnit.NANOSECONDS.toMillis(nowNanos - startedAtNanos);
        long remainingUptimeMillis = previousPoisonCheck == null
                ? 0
                : Math.min(
                                previousPoisonCheck.leaseExpiredAtMillis()
                                        - previousPoisonCheck.consumerStartedAtMillis(),
                                getMaxRequiredUptimeMillis(crashCount, isolatedCrashCount))
                        - uptimeMillis;
        if (remainingUptimeMillis > 0) {
            attempt.requeueAfter(Duration.ofMillis(Math.min(remainingUptimeMillis, MAX_UPTIME_REQUEUE_DELAY_MILLIS)));
            return;
        }
        int maxConcurrentCandidates =
                Math.max(1, (int) (settings.concurrency() / Math.max(2, Math.pow(4, crashCount))));
        PoisonCheck poisonCheck = new PoisonCheck(
                crashCount,
                isolatedCrashCount,
                maxConcurrentCandidates == 1,
                attempt.getLease().toStoreTimeMillis(nowNanos) - uptimeMillis,
                0);
        waitingCandidates.add(new Candidate(attempt, poisonCheck, maxConcurrentCandidates, nowNanos));
    }

    /**
     * Acquires permits for waiting candidates and returns their {@code START_POISON_CHECK} settlements. An attempt may
     * start only after the store has applied that settlement.
     */
    public List<PendingSettlement> startPoisonChecks() {
        List<PendingSettlement> poisonCheckSettlements = waitingCandidates.isEmpty() ? List.of() : new ArrayList<>();
        while (!waitingCandidates.isEmpty() && tryAcquirePermit(waitingCandidates.element())) {
            Candidate candidate = waitingCandidates.remove();
            ClaimedMessage claim = candidate.attempt().getClaim();
            candidate.attempt().setPoisonCheck(candidate.poisonCheck());
            concurrencyLimitByAttempt.put(candidate.attempt(), candidate.maxConcurrentCandidates());
            effectiveConcurrencyLimit = Math.min(effectiveConcurrencyLimit, candidate.maxConcurrentCandidates());
            poisonCheckSettlements.add(new PendingSettlement(
                    candidate.attempt(),
                    Settlement.of(claim, Disposition.START_POISON_CHECK, DueTime.NOW)
                            .withAttemptHistory(claim.attemptHistory().withPoisonCheck(candidate.poisonCheck()))));
        }
        return poisonCheckSettlements;
    }

    /** Releases the attempt's permit. Not done earlier, because until settlement a crash still counts against it. */
    public void onSettled(DeliveryAttempt attempt) {
        if (!concurrencyLimitByAttempt.isEmpty() && concurrencyLimitByAttempt.remove(attempt) != null) {
            effectiveConcurrencyLimit = concurrencyLimitByAttempt.values().stream()
                    .min(Comparator.naturalOrder())
                    .orElse(Integer.MAX_VALUE);
            if (concurrencyLimitByAttempt.isEmpty()) {
                close();
            }
        }
    }

    /** Requeues and returns the candidates whose wait has timed out, or all waiting ones if {@code requeueAll}. */
    public List<DeliveryAttempt> requeueWaiting(boolean requeueAll, long nowNanos) {
        List<DeliveryAttempt> requeuedAttempts = waitingCandidates.isEmpty() ? List.of() : new ArrayList<>();
        while (!waitingCandidates.isEmpty() && (requeueAll || getRemainingWaitNanos(nowNanos) <= 0)) {
            DeliveryAttempt attempt = waitingCandidates.remove().attempt();
            // At its original due time it would be claimed again at once, ahead of the other due messages. The delay is
            // random, so that candidates return one after another and a released permit is soon used again.
            attempt.requeueAfter(Duration.ofMillis(
                    requeueAll ? 0 : ThreadLocalRandom.current().nextLong(MAX_PERMIT_REQUEUE_DELAY_MILLIS)));
            requeuedAttempts.add(attempt);
        }
        return requeuedAttempts;
    }

    /** Returns the time until the oldest candidate's wait times out, or {@code Long.MAX_VALUE} if none is waiting. */
    public long getRemainingWaitNanos(long nowNanos) {
        return waitingCandidates.isEmpty()
                ? Long.MAX_VALUE
                : waitingCandidates.element().enqueuedAtNanos() + WorkerTaskQueue.TIMEOUT_NANOS - nowNanos;
    }

    /** Returns the number of candidates that have a permit and still need a worker, which no other claim may take. */
    public int countUnstartedChecks() {
        return concurrencyLimitByAttempt.isEmpty()
                ? 0
                : (int) concurrencyLimitByAttempt.keySet().stream()
                        .filter(attempt -> !attempt.wasExecuted() && !attempt.hasEnded())
                        .count();
    }

    public boolean hasWaitingCandidates() {
        return !waitingCandidates.isEmpty();
    }

    /** Releases the JVM-wide isolation lock if this detector holds it. */
    public void close() {
        ISOLATION_LOCK_OWNER.compareAndSet(this, null);
    }

    private boolean tryAcquirePermit(Candidate candidate) {
        return concurrencyLimitByAttempt.size()
                        < Math.min(effectiveConcurrencyLimit, candidate.maxConcurrentCandidates())
                && (!candidate.poisonCheck().isolated() || ISOLATION_LOCK_OWNER.compareAndSet(null, this));
    }

    /**
     * Returns the cap on the required uptime, since the crashed consumer may have run for weeks: 1 minute after the
     * first crash, 4 times as long after each further one, and 1 hour at most or after an isolated crash.
     */
    private static long getMaxRequiredUptimeMillis(int crashCount, int isolatedCrashCount) {
        return isolatedCrashCount > 0
                ? MAX_REQUIRED_UPTIME_MILLIS
                : Math.min(
                        MAX_REQUIRED_UPTIME_MILLIS,
                        INITIAL_MAX_REQUIRED_UPTIME_MILLIS << (2 * Math.min(crashCount - 1, 4)));
    }
}
