package io.delayqueue.chaos;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.Outcome;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Tests the checks on synthetic traces that {@link ChaosTest}'s mutations do not produce. Times are in seconds. */
class InvariantCheckerTest {

    private static final long SECOND_MICROS = 1_000_000;
    private static final int PRODUCER_ID = 0;

    private final MessageTrace trace = new MessageTrace(1);
    private final List<FaultWindow> faultWindows = new ArrayList<>();

    private void recordWrite(EventLogEntry.Kind kind, int revision, Outcome outcome) {
        trace.addEntry(PRODUCER_ID, new EventLogEntry(kind, 1, revision, 0, 0, 0));
        if (outcome != null) {
            trace.addEntry(
                    PRODUCER_ID,
                    new EventLogEntry(
                            EventLogEntry.Kind.ACKNOWLEDGED, 1, revision, 0, 0, EventLogEntry.toOrdinal(outcome)));
        }
    }

    private void recordAttempt(int nodeId, int attemptNumber, int fromSeconds, int toSeconds) {
        trace.addEntry(
                nodeId,
                new EventLogEntry(
                        EventLogEntry.Kind.ATTEMPT_STARTED, 1, 0, fromSeconds * SECOND_MICROS, 0, attemptNumber));
        trace.addEntry(
                nodeId,
                new EventLogEntry(
                        EventLogEntry.Kind.ATTEMPT_SUCCEEDED, 1, 0, toSeconds * SECOND_MICROS, 0, attemptNumber));
    }

    private void addFaultWindow(int nodeId, int fromSeconds, int toSeconds) {
        faultWindows.add(new FaultWindow(nodeId, fromSeconds * SECOND_MICROS, toSeconds * SECOND_MICROS));
    }

    private Set<Violation> findViolations() {
        return findViolations(ScenarioType.BASIC_SCHEDULE);
    }

    private Set<Violation> findViolations(ScenarioType scenarioType) {
        return findViolations(scenarioType, List.of(trace));
    }

    private Set<Violation> findViolations(ScenarioType scenarioType, List<MessageTrace> traces) {
        TestReport report = new TestReport();
        scenarioType.createScenario().checkTraces(traces, new InvariantChecker(faultWindows, report));
        return report.getViolations();
    }

    @BeforeEach
    void recordInitialSchedule() {
        recordWrite(EventLogEntry.Kind.SCHEDULE_REQUESTED, 0, Outcome.CREATED);
    }

    @Test
    void redeliveryRequiresFaultOnSameNodeBeforeSettlement() {
        recordAttempt(1, 1, 1, 2);
        recordAttempt(2, 2, 9, 10);
        addFaultWindow(2, 2, 8);
        addFaultWindow(1, 5, 8);
        assertThat(findViolations()).containsExactly(Violation.UNEXPECTED_REDELIVERY);

        addFaultWindow(1, 2, 8);
        assertThat(findViolations()).isEmpty();
    }

    @Test
    void redeliveryWithSameAttemptNumberIsViolationDespiteFault() {
        recordAttempt(1, 1, 1, 2);
        recordAttempt(2, 1, 9, 10);
        addFaultWindow(1, 2, 8);

        assertThat(findViolations()).containsExactly(Violation.UNEXPECTED_REDELIVERY);
    }

    @Test
    void secondAttemptWithinLeaseIsViolationDespiteFault() {
        recordAttempt(1, 1, 0, 9);
        recordAttempt(2, 2, 2, 3);
        addFaultWindow(1, 1, 8);

        assertThat(findViolations()).containsExactly(Violation.CONCURRENT_DELIVERY);
    }

    @Test
    void undeliveredReplacementIsReportedAsLost() {
        recordWrite(EventLogEntry.Kind.SCHEDULE_REQUESTED, 1, Outcome.REPLACED);
        recordAttempt(1, 1, 1, 2);

        assertThat(findViolations()).containsExactly(Violation.LOST);
    }

    @Test
    void undeliveredMessageIsLostWhenCancelReturnsNotFound() {
        recordWrite(EventLogEntry.Kind.CANCEL_REQUESTED, 1, Outcome.NOT_FOUND);

        assertThat(findViolations()).containsExactly(Violation.LOST);
    }

    @Test
    void undeliveredMessageIsNotLostWhenCancelIsUnacknowledged() {
        recordWrite(EventLogEntry.Kind.CANCEL_REQUESTED, 1, null);

        assertThat(findViolations()).isEmpty();
    }

    @Test
    void deliveryOfRejectedMessageIsViolation() {
        trace.addEntry(PRODUCER_ID, new EventLogEntry(EventLogEntry.Kind.REJECTED, 1, 0, 0, 0, 0));
        recordAttempt(1, 1, 1, 2);

        assertThat(findViolations()).containsExactly(Violation.DELIVERED_AFTER_REJECT);
    }

    @Test
    void earlyDueTimeIsFoundDespiteDeliveryLag() {
        MessageTrace laggingTrace = new MessageTrace(1);
        laggingTrace.addEntry(
                PRODUCER_ID, new EventLogEntry(EventLogEntry.Kind.SCHEDULE_REQUESTED, 1, 0, 0, SECOND_MICROS, 0));
        for (EventLogEntry.Kind kind :
                List.of(EventLogEntry.Kind.ATTEMPT_STARTED, EventLogEntry.Kind.ATTEMPT_SUCCEEDED)) {
            laggingTrace.addEntry(1, new EventLogEntry(kind, 1, 0, 5 * SECOND_MICROS, SECOND_MICROS - 1000, 1));
        }

        assertThat(findViolations(ScenarioType.BASIC_SCHEDULE, List.of(laggingTrace)))
                .containsExactly(Violation.EARLY);
    }

    @Test
    void attemptIsEarlyUnlessRedisClockOffsetReachesDueTime() {
        trace.addEntry(
                1,
                new EventLogEntry(EventLogEntry.Kind.ATTEMPT_STARTED, 1, 0, 2 * SECOND_MICROS, 9 * SECOND_MICROS, 1));
        trace.addEntry(
                1,
                new EventLogEntry(EventLogEntry.Kind.ATTEMPT_SUCCEEDED, 1, 0, 3 * SECOND_MICROS, 9 * SECOND_MICROS, 1));
        faultWindows.add(
                new FaultWindow(FaultWindow.ALL_NODES, SECOND_MICROS, 4 * SECOND_MICROS, Duration.ofSeconds(6)));
        assertThat(findViolations()).containsExactly(Violation.EARLY);

        faultWindows.set(
                0, new FaultWindow(FaultWindow.ALL_NODES, SECOND_MICROS, 4 * SECOND_MICROS, Duration.ofSeconds(7)));
        assertThat(findViolations()).isEmpty();
    }

    @Test
    void deliveryBeforeCommitRequiresInDoubtFlagAndProducerFault() {
        trace.addEntry(
                PRODUCER_ID,
                new EventLogEntry(
                        EventLogEntry.Kind.ACKNOWLEDGED,
                        1,
                        0,
                        8 * SECOND_MICROS,
                        0,
                        EventLogEntry.toOrdinal(Outcome.DEFERRED)));
        recordAttempt(1, 1, 6, 7);
        assertThat(findViolations(ScenarioType.TRANSACTION)).containsExactly(Violation.DELIVERED_BEFORE_COMMIT);

        trace.addEntry(1, new EventLogEntry(EventLogEntry.Kind.IN_DOUBT, 1, 0, 6 * SECOND_MICROS, 0, 0));
        addFaultWindow(1, 1, 8);
        assertThat(findViolations(ScenarioType.TRANSACTION)).containsExactly(Violation.UNEXPECTED_IN_DOUBT);

        addFaultWindow(PRODUCER_ID, 1, 8);
        assertThat(findViolations(ScenarioType.TRANSACTION)).isEmpty();
    }

    @Test
    void poisonMessageExceedingMaxCrashCountIsViolation() {
        IntStream.rangeClosed(1, PoisonMessageScenario.MAX_CRASH_COUNT).forEach(i -> recordAttempt(i, i, i, i));
        assertThat(findViolations(ScenarioType.POISON_MESSAGE)).isEmpty();

        recordAttempt(99, 99, 99, 99);
        assertThat(findViolations(ScenarioType.POISON_MESSAGE)).containsExactly(Violation.POISON_NOT_DETECTED);
    }

    @Test
    void reportFailsOnExcessiveLatenessOrMemoryGrowth() {
        recordAttempt(1, 1, 2, 3);
        FaultResult resultWithinMemoryLimit = createFaultResult(new MemoryMonitor.Growth(10, 10));
        assertThat(isReportPassed(
                        resultWithinMemoryLimit,
                        new LatenessAnalyzer(List.of(trace)).computeP99(resultWithinMemoryLimit)))
                .isFalse();
        assertThat(isReportPassed(
                        resultWithinMemoryLimit,
                        new LatenessAnalyzer(List.of(trace))
                                .computeP99(createFaultResult(
                                        new MemoryMonitor.Growth(10, 10), new FaultWindow(1, 0, 9 * SECOND_MICROS)))))
                .isTrue();
        assertThat(isReportPassed(createFaultResult(new MemoryMonitor.Growth(11, 10)), Duration.ZERO))
                .isFalse();
    }

    @Test
    void seriesMustBeDeliveredExactlyOncePerFireTime() {
        IntStream.range(0, RecurringScenario.OCCURRENCE_COUNT - 1)
                .forEach(occurrenceIndex ->
                        addAttemptToTrace(trace, occurrenceIndex, occurrenceIndex + 1, occurrenceIndex + 2));
        assertThat(findViolations(ScenarioType.RECURRING)).containsExactly(Violation.LOST);

        addAttemptToTrace(trace, RecurringScenario.OCCURRENCE_COUNT - 1, 20, 22);
        assertThat(findViolations(ScenarioType.RECURRING)).isEmpty();

        addAttemptToTrace(trace, RecurringScenario.OCCURRENCE_COUNT, 21, 23);
        addAttemptToTrace(trace, 0, 30, 31);
        assertThat(findViolations(ScenarioType.RECURRING))
                .containsExactlyInAnyOrder(
                        Violation.DELIVERED_AFTER_REJECT,
                        Violation.CONCURRENT_DELIVERY,
                        Violation.UNEXPECTED_REDELIVERY);
    }

    @Test
    void expiringMessageRequiresTimelyDeliveryOrExpiredEvent() {
        assertThat(findViolations(ScenarioType.EXPIRY)).containsExactly(Violation.LOST);

        trace.addEntry(1, new EventLogEntry(EventLogEntry.Kind.EXPIRED, 1, 0, SECOND_MICROS / 10, 0, 0));
        assertThat(findViolations(ScenarioType.EXPIRY)).containsExactly(Violation.EXPIRED_EARLY);

        trace.addEntry(1, new EventLogEntry(EventLogEntry.Kind.EXPIRED, 1, 0, SECOND_MICROS, 0, 0));
        recordAttempt(1, 1, 2, 3);
        assertThat(findViolations(ScenarioType.EXPIRY)).containsExactly(Violation.DELIVERED_AFTER_EXPIRY);
    }

    @Test
    void replacementDueAfterMaxWaitIsViolation() {
        recordWrite(EventLogEntry.Kind.SCHEDULE_REQUESTED, 1, Outcome.REPLACED);
        trace.addEntry(
                1,
                new EventLogEntry(EventLogEntry.Kind.ATTEMPT_STARTED, 1, 1, 3 * SECOND_MICROS, 3 * SECOND_MICROS, 1));
        trace.addEntry(
                1,
                new EventLogEntry(EventLogEntry.Kind.ATTEMPT_SUCCEEDED, 1, 1, 3 * SECOND_MICROS, 3 * SECOND_MICROS, 1));

        assertThat(findViolations(ScenarioType.DEBOUNCE)).containsExactly(Violation.MAX_WAIT_IGNORED);
    }

    @Test
    void groupOrderAndConcurrencyViolationsAreDetected() {
        List<MessageTrace> outOfOrderTraces = List.of(createGroupMemberTrace(0, 3, 4), createGroupMemberTrace(1, 1, 2));
        assertThat(findViolations(ScenarioType.ORDERED_GROUPS, outOfOrderTraces))
                .containsExactly(Violation.GROUP_OUT_OF_ORDER);

        List<MessageTrace> concurrentTraces = List.of(
                createGroupMemberTrace(0, 1, 9), createGroupMemberTrace(1, 2, 9), createGroupMemberTrace(2, 3, 9));
        assertThat(findViolations(ScenarioType.LIMITED_GROUPS, concurrentTraces.subList(0, 2)))
                .isEmpty();
        assertThat(findViolations(ScenarioType.LIMITED_GROUPS, concurrentTraces))
                .containsExactly(Violation.GROUP_OVER_LIMIT);
    }

    private static MessageTrace createGroupMemberTrace(long messageId, int fromSeconds, int toSeconds) {
        MessageTrace memberTrace = new MessageTrace(messageId);
        memberTrace.addEntry(
                PRODUCER_ID, new EventLogEntry(EventLogEntry.Kind.SCHEDULE_REQUESTED, messageId, 0, 0, 0, 0));
        memberTrace.addEntry(
                PRODUCER_ID,
                new EventLogEntry(
                        EventLogEntry.Kind.ACKNOWLEDGED, messageId, 0, 0, 0, EventLogEntry.toOrdinal(Outcome.CREATED)));
        addAttemptToTrace(memberTrace, 0, fromSeconds, toSeconds);
        return memberTrace;
    }

    private static void addAttemptToTrace(MessageTrace targetTrace, int revision, int fromSeconds, int toSeconds) {
        targetTrace.addEntry(
                1,
                new EventLogEntry(
                        EventLogEntry.Kind.ATTEMPT_STARTED,
                        targetTrace.messageId,
                        revision,
                        fromSeconds * SECOND_MICROS,
                        0,
                        1));
        targetTrace.addEntry(
                1,
                new EventLogEntry(
                        EventLogEntry.Kind.ATTEMPT_SUCCEEDED,
                        targetTrace.messageId,
                        revision,
                        toSeconds * SECOND_MICROS,
                        0,
                        1));
    }

    private static FaultResult createFaultResult(MemoryMonitor.Growth memoryGrowth, FaultWindow... faultWindows) {
        return new FaultResult(
                Fault.CRASH_LOOP, 0, 9 * SECOND_MICROS, List.of(faultWindows), Duration.ZERO, memoryGrowth);
    }

    private static boolean isReportPassed(FaultResult faultResult, Duration lateness) {
        TestReport report = new TestReport();
        report.recordFaultResult(faultResult, lateness);
        return report.isPassed();
    }
}
