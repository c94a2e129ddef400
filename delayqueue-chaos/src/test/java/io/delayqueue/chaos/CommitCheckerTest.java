package io.delayqueue.chaos;

import static io.delayqueue.chaos.EventLogEntry.Kind.ATTEMPT_STARTED;
import static io.delayqueue.chaos.EventLogEntry.Kind.CANCEL_REQUESTED;
import static io.delayqueue.chaos.EventLogEntry.Kind.HELD;
import static io.delayqueue.chaos.EventLogEntry.Kind.IN_DOUBT;
import static io.delayqueue.chaos.EventLogEntry.Kind.SCHEDULE_REQUESTED;
import static io.delayqueue.chaos.Violation.DELIVERED_AFTER_CANCEL;
import static io.delayqueue.chaos.Violation.DELIVERED_AFTER_REJECT;
import static io.delayqueue.chaos.Violation.DELIVERED_BEFORE_COMMIT;
import static io.delayqueue.chaos.Violation.EARLY;
import static io.delayqueue.chaos.Violation.GROUP_OUT_OF_ORDER;
import static io.delayqueue.chaos.Violation.LOST;
import static io.delayqueue.chaos.Violation.UNEXPECTED_IN_DOUBT;
import static io.delayqueue.chaos.Violation.UNEXPECTED_REDELIVERY;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Checks synthetic event logs. Times are in microseconds. */
class CommitCheckerTest {

    private static final int PRODUCER_ID = 1;
    private static final long KILL_TIME = 50;
    private static final long DUE_TIME = 100;
    private static final long NEW_DUE_TIME = 200;
    private static final long START_TIME = 300;

    private static final class TraceBuilder {
        final MessageTrace trace = new MessageTrace(ScenarioType.TRANSACTION.toMessageId(PRODUCER_ID, 1));
        final Set<TestDatabase.CallKey> committedCalls = new HashSet<>();

        TraceBuilder addWrite(EventLogEntry.Kind kind, long dueTime, long heldTime, boolean isCommitted) {
            int revision = trace.writes.size();
            trace.addEntry(PRODUCER_ID, new EventLogEntry(kind, trace.messageId, revision, 1, dueTime, 0));
            trace.addEntry(PRODUCER_ID, new EventLogEntry(HELD, trace.messageId, revision, heldTime, 0, 0));
            if (isCommitted) {
                committedCalls.add(new TestDatabase.CallKey(trace.messageId, revision));
            }
            return this;
        }

        TraceBuilder addCancel(boolean isCommitted) {
            return addWrite(CANCEL_REQUESTED, 0, 20, isCommitted);
        }

        TraceBuilder addReschedule(boolean isCommitted) {
            return addWrite(SCHEDULE_REQUESTED, NEW_DUE_TIME, 20, isCommitted);
        }

        TraceBuilder addDelivery(long dueTime) {
            return addDeliveryAt(dueTime, START_TIME);
        }

        TraceBuilder addDeliveryAt(long dueTime, long startTime) {
            trace.addEntry(0, new EventLogEntry(ATTEMPT_STARTED, trace.messageId, 0, startTime, dueTime, 1));
            return this;
        }

        TraceBuilder addInDoubtDelivery(long dueTime) {
            trace.addEntry(0, new EventLogEntry(IN_DOUBT, trace.messageId, 0, START_TIME, dueTime, 0));
            return addDelivery(dueTime);
        }

        Set<Violation> findViolations(boolean hasLog, Map<Integer, Long> killMicrosByNode) {
            TestReport report = new TestReport();
            new CommitChecker(committedCalls, hasLog, killMicrosByNode, report).checkDeliveries(List.of(trace));
            assertThat(report.isPassed()).isEqualTo(report.getViolations().isEmpty());
            return report.getViolations();
        }
    }

    private static TraceBuilder createSchedule(boolean isCommitted) {
        return new TraceBuilder().addWrite(SCHEDULE_REQUESTED, DUE_TIME, 10, isCommitted);
    }

    private static Arguments createCase(String name, TraceBuilder builder, Violation... expectedWithoutLog) {
        return arguments(name, builder, Set.of(expectedWithoutLog));
    }

    static Stream<Arguments> createCases() {
        return Stream.of(
                createCase("committed and delivered", createSchedule(true).addDelivery(DUE_TIME)),
                createCase("committed and in doubt", createSchedule(true).addInDoubtDelivery(DUE_TIME)),
                createCase("committed and missing", createSchedule(true), LOST),
                createCase("early", createSchedule(true).addDeliveryAt(DUE_TIME, DUE_TIME - 1), EARLY),
                createCase(
                        "before the commit",
                        new TraceBuilder()
                                .addWrite(SCHEDULE_REQUESTED, DUE_TIME, START_TIME + 1, true)
                                .addDelivery(DUE_TIME),
                        DELIVERED_BEFORE_COMMIT),
                createCase(
                        "duplicate",
                        createSchedule(true).addDelivery(DUE_TIME).addDelivery(DUE_TIME),
                        UNEXPECTED_REDELIVERY),
                createCase(
                        "flagged duplicate",
                        createSchedule(true).addInDoubtDelivery(DUE_TIME).addDelivery(DUE_TIME)),
                createCase("rolled back", createSchedule(false)),
                createCase("rolled back and flagged", createSchedule(false).addInDoubtDelivery(DUE_TIME)),
                createCase(
                        "rolled back and unflagged",
                        createSchedule(false).addDelivery(DUE_TIME),
                        DELIVERED_AFTER_REJECT),
                createCase("cancelled", createSchedule(true).addCancel(true)),
                createCase(
                        "cancelled and flagged",
                        createSchedule(true).addCancel(true).addInDoubtDelivery(DUE_TIME)),
                createCase(
                        "cancelled and unflagged",
                        createSchedule(true).addCancel(true).addDelivery(DUE_TIME),
                        DELIVERED_AFTER_CANCEL),
                createCase(
                        "cancelled after the due time",
                        createSchedule(true)
                                .addWrite(CANCEL_REQUESTED, 0, DUE_TIME, true)
                                .addDeliveryAt(DUE_TIME, DUE_TIME)),
                createCase(
                        "removed by a rolled-back cancel", createSchedule(true).addCancel(false), LOST),
                createCase(
                        "rescheduled", createSchedule(true).addReschedule(true).addDelivery(NEW_DUE_TIME)),
                createCase(
                        "rescheduled in doubt",
                        createSchedule(true)
                                .addReschedule(true)
                                .addInDoubtDelivery(DUE_TIME)
                                .addInDoubtDelivery(NEW_DUE_TIME)),
                createCase(
                        "committed reschedule ignored",
                        createSchedule(true).addReschedule(true).addDelivery(DUE_TIME),
                        LOST,
                        DELIVERED_AFTER_CANCEL),
                createCase(
                        "rolled-back reschedule applied",
                        createSchedule(true).addReschedule(false).addDelivery(NEW_DUE_TIME),
                        LOST,
                        DELIVERED_AFTER_REJECT));
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("createCases")
    void inDoubtDeliveryIsAllowedOnlyAfterKillWithoutLog(
            String name, TraceBuilder builder, Set<Violation> expectedWithoutLog) {
        Set<Violation> expectedIfExact = new HashSet<>(expectedWithoutLog);
        if (builder.trace.inDoubt) {
            expectedIfExact.add(UNEXPECTED_IN_DOUBT);
        }

        assertThat(builder.findViolations(false, Map.of(PRODUCER_ID, KILL_TIME)))
                .isEqualTo(expectedWithoutLog);
        assertThat(builder.findViolations(true, Map.of(PRODUCER_ID, KILL_TIME))).isEqualTo(expectedIfExact);
        assertThat(builder.findViolations(false, Map.of(PRODUCER_ID + 1, KILL_TIME)))
                .isEqualTo(expectedIfExact);
    }

    @Test
    void startOrderMustEqualCommitOrder() {
        assertThat(findOrderViolations(List.of(List.of(1L, 2L, 3L)))).isEmpty();
        assertThat(findOrderViolations(List.of(List.of(2L, 3L), List.of(1L)))).isEmpty();
        assertThat(findOrderViolations(List.of(List.of(1L, 3L, 2L)))).containsExactly(GROUP_OUT_OF_ORDER);
    }

    /** Messages 1 to 3 start in the order of their ids. */
    private static Set<Violation> findOrderViolations(List<List<Long>> groupOrders) {
        List<MessageTrace> traces = Stream.of(1L, 2L, 3L).map(MessageTrace::new).toList();
        traces.forEach(trace ->
                trace.addEntry(0, new EventLogEntry(ATTEMPT_STARTED, trace.messageId, 0, trace.messageId, 0, 1)));
        TestReport report = new TestReport();
        new CommitChecker(Set.of(), false, Map.of(), report).checkGroupOrders(groupOrders, traces);
        return report.getViolations();
    }
}
