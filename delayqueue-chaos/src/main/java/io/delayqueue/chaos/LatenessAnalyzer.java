package io.delayqueue.chaos;

import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.List;

/** Computes the lateness (start time minus due time) of first attempts during a fault. */
final class LatenessAnalyzer {

    static final Duration MAX_LATENESS = Duration.ofSeconds(1);

    private final List<MessageTrace.Attempt> firstAttempts;

    LatenessAnalyzer(List<MessageTrace> traces) {
        // Exclude messages with a second write: a replacement may have to wait for a running attempt.
        firstAttempts = traces.stream()
                .filter(trace -> trace.writes.size() == 1)
                .flatMap(trace -> trace.attempts.stream())
                .filter(attempt -> attempt.startEntry.attemptOrOutcome() == 1)
                .toList();
    }

    /**
     * Returns the 99th percentile over the first attempts that became due during the fault.
     * Excludes attempts on a node that was inside a {@link FaultWindow} between their due time and their start.
     */
    Duration computeP99(FaultResult faultResult) {
        long[] latenessMicros = firstAttempts.stream()
                .filter(attempt -> attempt.startEntry.dueMicros() >= faultResult.startMicros()
                        && attempt.startEntry.dueMicros() <= faultResult.endMicros())
                .filter(attempt -> faultResult.faultWindows().stream()
                        .noneMatch(window -> window.overlaps(
                                attempt.nodeId, attempt.startEntry.dueMicros(), attempt.startEntry.timeMicros())))
                .mapToLong(attempt -> attempt.startEntry.timeMicros() - attempt.startEntry.dueMicros())
                .sorted()
                .toArray();
        return Duration.of(
                latenessMicros.length == 0 ? 0 : latenessMicros[latenessMicros.length * 99 / 100], ChronoUnit.MICROS);
    }
}
