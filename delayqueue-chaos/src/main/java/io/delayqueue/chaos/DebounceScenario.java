package io.delayqueue.chaos;

import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.concurrent.TimeUnit;

/** Replaces each message with one due in 10 s, and checks that {@code maxWait} caps the due time. */
final class DebounceScenario implements Scenario {

    private static final Duration MAX_WAIT = Duration.ofSeconds(2);
    private static final long MAX_WAIT_MICROS = MAX_WAIT.toMillis() * 1000;
    private static final int FIRST_DELAY_MILLIS = 1900;
    private static final long WRITE_INTERVAL_NANOS = TimeUnit.MILLISECONDS.toNanos(500);
    /** Due times in Redis are rounded to milliseconds. */
    private static final long ROUNDING_TOLERANCE_MICROS = 2000;

    private long pendingMessageId = -1;
    private long firstWriteNanos;

    @Override
    public void produceMessages(RecordingProducer producer, Random random) {
        if (pendingMessageId < 0) {
            long messageId = producer.nextMessageId(ScenarioType.DEBOUNCE);
            if (RecordingProducer.awaitAccepted(
                    producer.schedule(messageId, 0, FIRST_DELAY_MILLIS, message -> message.maxWait(MAX_WAIT)))) {
                pendingMessageId = messageId;
                firstWriteNanos = System.nanoTime();
            }
        } else if (System.nanoTime() - firstWriteNanos > WRITE_INTERVAL_NANOS) {
            long messageId = pendingMessageId;
            pendingMessageId = -1;
            RecordingProducer.awaitAccepted(producer.schedule(
                    messageId,
                    1,
                    0,
                    message -> message.after(Duration.ofSeconds(10)).maxWait(MAX_WAIT)));
        }
    }

    @Override
    public void checkTraces(List<MessageTrace> traces, InvariantChecker checker) {
        for (MessageTrace trace : traces) {
            checker.checkTrace(trace);
            if (trace.writes.size() < 2 || trace.writes.get(1).outcome == null) {
                continue;
            }
            MessageTrace.Write firstWrite = trace.writes.get(0);
            MessageTrace.Write secondWrite = trace.writes.get(1);
            // If the first write may have been claimed before the second, maxWait may count from the second.
            long latestDueMicros =
                    (secondWrite.acknowledgedAtMicros < firstWrite.earliestStartMicros ? firstWrite : secondWrite)
                                    .acknowledgedAtMicros
                            + MAX_WAIT_MICROS
                            + ROUNDING_TOLERANCE_MICROS;
            long earliestDueMicros = firstWrite.requestedAtMicros + MAX_WAIT_MICROS - ROUNDING_TOLERANCE_MICROS;
            if (checker.wasRedisClockAccurate(firstWrite.requestedAtMicros, secondWrite.acknowledgedAtMicros)
                    && trace.attempts.stream()
                            .map(attempt -> attempt.startEntry)
                            .filter(startEntry -> startEntry.revision() == 1)
                            .anyMatch(startEntry -> startEntry.dueMicros() > latestDueMicros
                                    || startEntry.dueMicros() < earliestDueMicros)) {
                checker.recordViolation(Violation.MAX_WAIT_IGNORED, trace);
            }
        }
    }
}
