package io.delayqueue.chaos;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import lombok.RequiredArgsConstructor;
import org.jspecify.annotations.Nullable;

/**
 * Checks the deliveries of a {@link DatabaseRun} against the calls that the database has committed. A message has a
 * schedule, and may have a follow-up: one cancel or reschedule in a later transaction.
 */
@RequiredArgsConstructor
final class CommitChecker {

    private final Set<TestDatabase.CallKey> committedCalls;
    private final boolean hasLog;
    private final Map<Integer, Long> killMicrosByNode;
    private final TestReport report;

    void checkDeliveries(List<MessageTrace> traces) {
        for (MessageTrace trace : traces) {
            checkTrace(trace);
            report.addToCount("Deliveries", trace.attempts.size());
            report.addToCount(
                    "Deliveries in doubt",
                    trace.attempts.stream().filter(attempt -> attempt.inDoubt).count());
        }
    }

    private void checkTrace(MessageTrace trace) {
        MessageTrace.Write schedule = findCommittedWrite(trace, 0);
        MessageTrace.Write followUp = findCommittedWrite(trace, 1);
        report.addToCount(schedule == null ? "Uncommitted schedules" : "Committed schedules", 1);
        List<MessageTrace.Attempt> extraAttempts = new ArrayList<>(trace.attempts);
        // A flagged attempt may be extra, so an unflagged one is matched first.
        extraAttempts.sort(Comparator.comparing(attempt -> attempt.inDoubt));
        boolean isLost = false;
        if (schedule != null && followUp == null) {
            isLost = !removeAttemptOf(schedule, extraAttempts);
        } else if (schedule != null && followUp != null) {
            // A follow-up that is held after the due time may find the message running or done.
            boolean isLate = followUp.heldAtMicros >= schedule.earliestStartMicros;
            boolean ranAsScheduled = isLate && removeAttemptOf(schedule, extraAttempts);
            isLost = !followUp.isCancel && !removeAttemptOf(followUp, extraAttempts) && !ranAsScheduled;
            report.addToCount(
                    isLate ? "Late follow-ups" : followUp.isCancel ? "Committed cancels" : "Committed reschedules", 1);
        }
        if (isLost) {
            report.recordViolation(Violation.LOST, describeTrace(trace));
        }
        report.addToCount("Extra deliveries", extraAttempts.size());
        for (MessageTrace.Attempt attempt : trace.attempts) {
            Violation violation = findViolation(trace, attempt, extraAttempts.contains(attempt));
            if (violation != null) {
                report.recordViolation(violation, describeTrace(trace));
            }
        }
    }

    private @Nullable Violation findViolation(MessageTrace trace, MessageTrace.Attempt attempt, boolean isExtra) {
        long startMicros = attempt.startEntry.timeMicros();
        if (startMicros < attempt.startEntry.dueMicros()) {
            return Violation.EARLY;
        }
        if (attempt.inDoubt) {
            long killMicros =
                    killMicrosByNode.getOrDefault(ScenarioType.getProducerId(trace.messageId), Long.MAX_VALUE);
            return hasLog || startMicros < killMicros ? Violation.UNEXPECTED_IN_DOUBT : null;
        }
        for (int revision = 0; revision < trace.writes.size(); revision++) {
            MessageTrace.Write write = findCommittedWrite(trace, revision);
            if (write != null && isAttemptOf(write, attempt)) {
                if (!isExtra) {
                    return startMicros < write.heldAtMicros ? Violation.DELIVERED_BEFORE_COMMIT : null;
                }
                return findCommittedWrite(trace, revision + 1) == null
                        ? Violation.UNEXPECTED_REDELIVERY
                        : Violation.DELIVERED_AFTER_CANCEL;
            }
        }
        return Violation.DELIVERED_AFTER_REJECT;
    }

    /** Checks that the messages of each group, given by their ids in commit order, started in that order. */
    void checkGroupOrders(Collection<List<Long>> groupOrders, List<MessageTrace> traces) {
        Map<Long, MessageTrace> deliveredTracesById = traces.stream()
                .filter(trace -> !trace.attempts.isEmpty())
                .collect(Collectors.toMap(trace -> trace.messageId, trace -> trace));
        for (List<Long> messageIds : groupOrders) {
            List<MessageTrace> groupTraces = messageIds.stream()
                    .filter(deliveredTracesById::containsKey)
                    .map(deliveredTracesById::get)
                    .toList();
            for (int i = 1; i < groupTraces.size(); i++) {
                MessageTrace previous = groupTraces.get(i - 1);
                MessageTrace next = groupTraces.get(i);
                if (getFirstStartMicros(next) < getFirstStartMicros(previous)) {
                    report.recordViolation(Violation.GROUP_OUT_OF_ORDER, List.of(previous, next));
                }
                boolean isOtherProducer =
                        ScenarioType.getProducerId(previous.messageId) != ScenarioType.getProducerId(next.messageId);
                report.addToCount("Producer switches", isOtherProducer ? 1 : 0);
            }
        }
    }

    private static long getFirstStartMicros(MessageTrace trace) {
        return trace.attempts.get(0).startEntry.timeMicros();
    }

    private MessageTrace.@Nullable Write findCommittedWrite(MessageTrace trace, int revision) {
        return committedCalls.contains(new TestDatabase.CallKey(trace.messageId, revision))
                ? trace.writes.get(revision)
                : null;
    }

    private static boolean removeAttemptOf(MessageTrace.Write write, List<MessageTrace.Attempt> attempts) {
        return attempts.stream()
                .filter(attempt -> isAttemptOf(write, attempt))
                .findFirst()
                .map(attempts::remove)
                .orElse(false);
    }

    /** A schedule without a requested time matches every attempt. */
    private static boolean isAttemptOf(MessageTrace.Write write, MessageTrace.Attempt attempt) {
        return !write.isCancel
                && (write.earliestStartMicros == 0 || write.earliestStartMicros == attempt.startEntry.dueMicros());
    }

    private String describeTrace(MessageTrace trace) {
        return "%s; schedule committed: %b, follow-up committed: %b"
                .formatted(trace, findCommittedWrite(trace, 0) != null, findCommittedWrite(trace, 1) != null);
    }
}
