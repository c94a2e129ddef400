package io.delayqueue.chaos;

import io.delayqueue.Outcome;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** Checks message traces against the delivery guarantees that all scenarios share, and reports violations. */
final class InvariantChecker {

    /** Maximum time from the end of an attempt until its result is stored in Redis, without faults. */
    private static final long MAX_SETTLE_DELAY_MICROS = TimeUnit.SECONDS.toMicros(2);

    private static final long LEASE_MICROS = NodeMain.LEASE.toMillis() * 1000;

    private final List<FaultWindow> faultWindows;
    private final List<FaultWindow> clockStepWindows;
    private final TestReport report;

    InvariantChecker(List<FaultWindow> faultWindows, TestReport report) {
        this.faultWindows = faultWindows;
        this.clockStepWindows = faultWindows.stream()
                .filter(window -> !window.redisClockOffset().isZero())
                .toList();
        this.report = report;
    }

    void checkTrace(MessageTrace trace) {
        if (isLost(trace)) {
            report.recordViolation(Violation.LOST, trace);
        }
        checkStarts(trace);
        checkRedeliveries(trace);
    }

    /** Checks that each attempt belongs to a write that was not rejected, is not early, and follows no cancel. */
    void checkStarts(MessageTrace trace) {
        trace.attempts.forEach(attempt -> checkStart(trace, attempt.startEntry));
    }

    /** Checks that attempts overlap or are redelivered only after a lease has expired. */
    void checkRedeliveries(MessageTrace trace) {
        trace.attempts.sort(Comparator.comparingLong(attempt -> attempt.startEntry.timeMicros()));
        for (int i = 0; i < trace.attempts.size(); i++) {
            MessageTrace.Attempt attempt = trace.attempts.get(i);
            trace.attempts
                    .subList(i + 1, trace.attempts.size())
                    .forEach(laterAttempt -> checkAttemptPair(trace, attempt, laterAttempt));
            if (i > 0 && isRedelivery(trace.attempts.get(i - 1), attempt)) {
                report.recordRedelivery();
            }
        }
    }

    void recordViolation(Violation violation, Object evidence) {
        report.recordViolation(violation, evidence);
    }

    /** Returns whether a fault affected any node or Redis in the interval. */
    boolean wasAnyNodeAffected(long fromMicros, long toMicros) {
        return faultWindows.stream().anyMatch(window -> window.overlaps(window.nodeId(), fromMicros, toMicros));
    }

    /** Returns whether a fault may have stalled the attempt's node when the attempt started. */
    boolean wasStalledAtStart(MessageTrace.Attempt attempt) {
        return faultWindows.stream()
                .anyMatch(window -> window.nodeId() == attempt.nodeId
                        && window.overlaps(
                                attempt.nodeId, attempt.startEntry.timeMicros(), attempt.startEntry.timeMicros()));
    }

    boolean wasRedisClockAccurate(long fromMicros, long toMicros) {
        return clockStepWindows.stream()
                .noneMatch(window -> window.overlaps(FaultWindow.ALL_NODES, fromMicros, toMicros));
    }

    /** Returns whether a fault affected this node or Redis in the interval. */
    boolean wasNodeAffected(int nodeId, long fromMicros, long toMicros) {
        return faultWindows.stream().anyMatch(window -> window.overlaps(nodeId, fromMicros, toMicros));
    }

    /** Returns the entry's time plus any offset that Redis's clock may have had at that time. */
    long toRedisTimeMicros(EventLogEntry entry) {
        long timeMicros = entry.timeMicros();
        for (FaultWindow window : clockStepWindows) {
            if (window.overlaps(FaultWindow.ALL_NODES, timeMicros, timeMicros)) {
                return timeMicros + window.redisClockOffset().toMillis() * 1000;
            }
        }
        return timeMicros;
    }

    private static boolean isLost(MessageTrace trace) {
        if (!trace.isAccepted()) {
            return false;
        }
        if (trace.writes.size() == 1 || trace.writes.get(1).rejected) {
            return !trace.hasSucceeded(0);
        }
        MessageTrace.Write secondWrite = trace.writes.get(1);
        // These outcomes mean that revision 0 no longer existed, so it must have been handled.
        if ((secondWrite.outcome == Outcome.NOT_FOUND || secondWrite.outcome == Outcome.CREATED)
                && !trace.hasSucceeded(0)) {
            return true;
        }
        return !secondWrite.isCancel
                && !trace.hasSucceeded(1)
                && (secondWrite.outcome != null || !trace.hasSucceeded(0));
    }

    private void checkStart(MessageTrace trace, EventLogEntry startEntry) {
        if (startEntry.revision() >= trace.writes.size()
                || (trace.writes.get(startEntry.revision()).rejected && !trace.inDoubt)) {
            report.recordViolation(Violation.DELIVERED_AFTER_REJECT, trace);
        } else if (toRedisTimeMicros(startEntry)
                < Math.max(startEntry.dueMicros(), trace.writes.get(startEntry.revision()).earliestStartMicros)) {
            report.recordViolation(Violation.EARLY, trace);
        }
        if (trace.writes.stream()
                .anyMatch(write ->
                        write.outcome == Outcome.CANCELLED && startEntry.timeMicros() > write.acknowledgedAtMicros)) {
            report.recordViolation(Violation.DELIVERED_AFTER_CANCEL, trace);
        }
    }

    private void checkAttemptPair(
            MessageTrace trace, MessageTrace.Attempt earlierAttempt, MessageTrace.Attempt laterAttempt) {
        boolean overlaps = earlierAttempt.getEndMicros() > laterAttempt.startEntry.timeMicros();
        if (!overlaps && !isRedelivery(earlierAttempt, laterAttempt)) {
            return;
        }
        // Check both orders: a resumed node may start its attempt after the next lease owner has started.
        if (!isLeaseTakeover(earlierAttempt, laterAttempt) && !isLeaseTakeover(laterAttempt, earlierAttempt)) {
            report.recordViolation(overlaps ? Violation.CONCURRENT_DELIVERY : Violation.UNEXPECTED_REDELIVERY, trace);
        }
    }

    /** Returns false for the delivery of a replacement and for the retry of a failed attempt. */
    private static boolean isRedelivery(MessageTrace.Attempt earlierAttempt, MessageTrace.Attempt laterAttempt) {
        return earlierAttempt.startEntry.revision() == laterAttempt.startEntry.revision()
                ? !earlierAttempt.hasEndedWith(EventLogEntry.Kind.ATTEMPT_FAILED)
                        || laterAttempt.startEntry.attemptOrOutcome() <= earlierAttempt.startEntry.attemptOrOutcome()
                : earlierAttempt.startEntry.revision() > laterAttempt.startEntry.revision();
    }

    /**
     * Returns whether an expired lease explains {@code nextOwner}. That requires a higher attempt number or revision, a
     * full lease since {@code previousOwner} was due, and a fault on its node before its result was stored.
     */
    private boolean isLeaseTakeover(MessageTrace.Attempt previousOwner, MessageTrace.Attempt nextOwner) {
        boolean isLaterDelivery = nextOwner.startEntry.revision() == previousOwner.startEntry.revision()
                ? nextOwner.startEntry.attemptOrOutcome() > previousOwner.startEntry.attemptOrOutcome()
                : nextOwner.startEntry.revision() > previousOwner.startEntry.revision();
        long settleDeadlineMicros = previousOwner.endEntry == null
                ? Long.MAX_VALUE
                : previousOwner.endEntry.timeMicros() + MAX_SETTLE_DELAY_MICROS;
        return isLaterDelivery
                && toRedisTimeMicros(nextOwner.startEntry)
                        >= Math.min(previousOwner.startEntry.dueMicros(), previousOwner.startEntry.timeMicros())
                                + LEASE_MICROS
                && wasNodeAffected(
                        previousOwner.nodeId,
                        previousOwner.startEntry.timeMicros(),
                        Math.min(settleDeadlineMicros, nextOwner.startEntry.timeMicros()));
    }
}
