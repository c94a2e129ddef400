package io.delayqueue.chaos;

import io.delayqueue.Delivery;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import lombok.RequiredArgsConstructor;

/**
 * Schedules groups of messages with one due time, some of which fail once. Checks that at most {@code concurrency}
 * messages of a group run concurrently and, if {@code concurrency} is 1, that they run in scheduling order.
 */
@RequiredArgsConstructor
final class GroupScenario implements Scenario {

    static final int GROUP_SIZE = 5;
    static final int CONCURRENCY_LIMIT = 2;

    private final ScenarioType scenarioType;
    private final int concurrency;

    @Override
    public void produceMessages(RecordingProducer producer, Random random) {
        if (random.nextInt(15) > 0) {
            return;
        }
        long firstMessageId = producer.reserveMessageIds(scenarioType, GROUP_SIZE);
        Instant dueTime = Instant.ofEpochMilli(SkewedClock.getUnskewedMicros() / 1000 + random.nextInt(500));
        LongStream.range(firstMessageId, firstMessageId + GROUP_SIZE)
                .mapToObj(messageId -> producer.schedule(
                        messageId, 0, 0, message -> message.at(dueTime).group("group-" + firstMessageId)))
                .toList()
                .forEach(RecordingProducer::awaitAccepted);
    }

    @Override
    public void handleMessage(long messageId, Delivery delivery) throws InterruptedException {
        Thread.sleep(concurrency == 1 ? 2 : 50);
        if (messageId % 13 == 0 && delivery.attempt() == 1) {
            throw new IllegalStateException("Injected failure of message " + messageId);
        }
    }

    @Override
    public void checkTraces(List<MessageTrace> traces, InvariantChecker checker) {
        traces.forEach(checker::checkTrace);
        for (List<MessageTrace> groupTraces : traces.stream()
                .sorted(Comparator.comparingLong(trace -> trace.messageId))
                .collect(Collectors.groupingBy(trace -> trace.messageId / GROUP_SIZE))
                .values()) {
            if (concurrency == 1 && !isInOrder(groupTraces)) {
                checker.recordViolation(Violation.GROUP_OUT_OF_ORDER, groupTraces);
            }
            if (!isWithinLimit(groupTraces, checker)) {
                checker.recordViolation(Violation.GROUP_OVER_LIMIT, groupTraces);
            }
        }
    }

    /**
     * Returns whether each message started only after its predecessor's first success, even during faults. Ignores
     * unacknowledged writes, whose position in the group is unknown.
     */
    private static boolean isInOrder(List<MessageTrace> groupTraces) {
        long previousSuccessMicros = 0;
        for (MessageTrace trace :
                groupTraces.stream().filter(MessageTrace::isAccepted).toList()) {
            long firstSuccessMicros = Long.MAX_VALUE;
            for (MessageTrace.Attempt attempt : trace.attempts) {
                if (attempt.startEntry.timeMicros() < previousSuccessMicros) {
                    return false;
                }
                firstSuccessMicros = attempt.hasEndedWith(EventLogEntry.Kind.ATTEMPT_SUCCEEDED)
                        ? Math.min(firstSuccessMicros, attempt.getEndMicros())
                        : firstSuccessMicros;
            }
            previousSuccessMicros = firstSuccessMicros;
        }
        return true;
    }

    /** Checks the concurrency at each attempt's start. Ignores attempts whose lease a fault may have expired. */
    private boolean isWithinLimit(List<MessageTrace> groupTraces, InvariantChecker checker) {
        List<MessageTrace.Attempt> attempts =
                groupTraces.stream().flatMap(trace -> trace.attempts.stream()).toList();
        return attempts.stream()
                .mapToLong(attempt -> attempt.startEntry.timeMicros())
                .allMatch(timeMicros -> attempts.stream()
                                .filter(attempt -> attempt.startEntry.timeMicros() <= timeMicros
                                        && timeMicros < attempt.getEndMicros())
                                .filter(attempt -> !checker.wasNodeAffected(
                                        attempt.nodeId, attempt.startEntry.timeMicros(), timeMicros))
                                .count()
                        <= concurrency);
    }
}
