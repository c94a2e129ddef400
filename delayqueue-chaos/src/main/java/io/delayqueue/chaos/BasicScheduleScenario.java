package io.delayqueue.chaos;

import io.delayqueue.Delivery;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;

/**
 * Generates most of the load. Each round schedules messages, replaces 10% of the previous round's and cancels another
 * 10%. About 1% of the handlers take 100 ms, so that faults interrupt them, and about 0.5% fail on the first attempt.
 */
final class BasicScheduleScenario implements Scenario {

    static final int MESSAGES_PER_ROUND = 20;

    private static final int MAX_DELAY_MILLIS = 3000;

    private List<Long> lastAcceptedIds = List.of();

    @Override
    public void produceMessages(RecordingProducer producer, Random random) {
        List<Long> previousRoundIds = lastAcceptedIds;
        // Cleared first, so that an exception in this round cannot cause a third write to the same ids in the next.
        lastAcceptedIds = List.of();
        Map<Long, CompletableFuture<Boolean>> writeFutures = new TreeMap<>();
        for (int i = 0; i < MESSAGES_PER_ROUND; i++) {
            long messageId = producer.nextMessageId(ScenarioType.BASIC_SCHEDULE);
            writeFutures.put(messageId, producer.schedule(messageId, 0, pickRandomDelayMillis(random)));
        }
        for (long messageId : previousRoundIds) {
            int choice = random.nextInt(10);
            if (choice == 0) {
                producer.schedule(messageId, 1, pickRandomDelayMillis(random));
            } else if (choice == 1 && !producer.cancel(messageId)) {
                break;
            }
        }
        lastAcceptedIds = writeFutures.entrySet().stream()
                .filter(entry -> RecordingProducer.awaitAccepted(entry.getValue()))
                .map(Map.Entry::getKey)
                .toList();
    }

    /** Returns a delay below 200 ms in a quarter of the calls, so that a replace or cancel races with the delivery. */
    private static int pickRandomDelayMillis(Random random) {
        return random.nextInt(random.nextInt(4) == 0 ? 200 : MAX_DELAY_MILLIS);
    }

    @Override
    public void handleMessage(long messageId, Delivery delivery) throws InterruptedException {
        if (messageId % 101 == 0) {
            Thread.sleep(100);
        }
        if (messageId % 211 == 0 && delivery.attempt() == 1) {
            throw new IllegalStateException("Injected failure of message " + messageId);
        }
    }

    /** Also checks the stored due times, because delivery lag can hide an early one from the check of start times. */
    @Override
    public void checkTraces(List<MessageTrace> traces, InvariantChecker checker) {
        for (MessageTrace trace : traces) {
            checker.checkTrace(trace);
            if (trace.attempts.stream().anyMatch(attempt -> isDueEarly(trace, attempt.startEntry, checker))) {
                checker.recordViolation(Violation.EARLY, trace);
            }
        }
    }

    private static boolean isDueEarly(MessageTrace trace, EventLogEntry startEntry, InvariantChecker checker) {
        if (startEntry.revision() >= trace.writes.size()) {
            return false;
        }
        MessageTrace.Write write = trace.writes.get(startEntry.revision());
        return startEntry.dueMicros() < write.earliestStartMicros
                && checker.wasRedisClockAccurate(write.requestedAtMicros, startEntry.timeMicros());
    }
}
