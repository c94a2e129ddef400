package io.delayqueue.chaos;

import io.delayqueue.Delivery;
import io.delayqueue.Repeat;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.stream.IntStream;

/**
 * Schedules series of {@link #OCCURRENCE_COUNT} occurrences that skip no missed fire time. An attempt's revision is its
 * occurrence index, so a duplicated series is reported as a redelivery, and a series that ends early as lost.
 */
final class RecurringScenario implements Scenario {

    static final int OCCURRENCE_COUNT = 8;

    private static final long INTERVAL_MILLIS = 250;
    private static final String FIRST_FIRE_TIME_HEADER = "first";
    private static final Repeat RECURRENCE_RULE = Repeat.every(Duration.ofMillis(INTERVAL_MILLIS))
            .missed(Repeat.Missed.ALL)
            .times(OCCURRENCE_COUNT);

    @Override
    public void produceMessages(RecordingProducer producer, Random random) {
        if (random.nextInt(10) == 0) {
            long firstFireTimeMillis = SkewedClock.getUnskewedMicros() / 1000 + random.nextInt(500);
            RecordingProducer.awaitAccepted(producer.schedule(
                    producer.nextMessageId(ScenarioType.RECURRING),
                    0,
                    0,
                    message -> message.at(Instant.ofEpochMilli(firstFireTimeMillis))
                            .header(FIRST_FIRE_TIME_HEADER, Long.toString(firstFireTimeMillis))
                            .repeat(RECURRENCE_RULE)));
        }
    }

    @Override
    public int getRevision(int payload, Delivery delivery) {
        long offsetMillis = delivery.scheduledFor().toEpochMilli()
                - Long.parseLong(Objects.requireNonNull(delivery.headers().get(FIRST_FIRE_TIME_HEADER)));
        boolean isAlignedToInterval = offsetMillis % INTERVAL_MILLIS == 0 && offsetMillis >= 0;
        return isAlignedToInterval
                ? (int) Math.min(OCCURRENCE_COUNT, offsetMillis / INTERVAL_MILLIS)
                : OCCURRENCE_COUNT;
    }

    @Override
    public void handleMessage(long messageId, Delivery delivery) throws InterruptedException {
        Thread.sleep(messageId % 7 == 0 ? 20 : 0);
        if (messageId % 11 == 0 && delivery.attempt() == 1) {
            throw new IllegalStateException("Injected failure of message " + messageId);
        }
    }

    @Override
    public void checkTraces(List<MessageTrace> traces, InvariantChecker checker) {
        for (MessageTrace trace : traces) {
            checker.checkRedeliveries(trace);
            boolean wasStored = trace.isAccepted() || !trace.attempts.isEmpty();
            if (wasStored && !IntStream.range(0, OCCURRENCE_COUNT).allMatch(trace::hasSucceeded)) {
                checker.recordViolation(Violation.LOST, trace);
            }
            MessageTrace.Write write = trace.writes.get(0);
            for (MessageTrace.Attempt attempt : trace.attempts) {
                if (write.rejected || attempt.startEntry.revision() >= OCCURRENCE_COUNT) {
                    checker.recordViolation(Violation.DELIVERED_AFTER_REJECT, trace);
                } else if (checker.toRedisTimeMicros(attempt.startEntry) < attempt.startEntry.dueMicros()) {
                    checker.recordViolation(Violation.EARLY, trace);
                }
            }
        }
    }
}
