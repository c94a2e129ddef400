package io.delayqueue.chaos;

import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.concurrent.TimeUnit;

/**
 * Schedules messages that expire 300 ms after their due time, so that many expire during a fault. Each must either
 * start before its expiry, or cause an {@code Expired} event no earlier than its expiry.
 */
final class ExpiryScenario implements Scenario {

    private static final Duration EXPIRY = Duration.ofMillis(300);
    private static final long EXPIRY_MICROS = EXPIRY.toMillis() * 1000;

    /** Maximum time from the engine's last expiry check until the handler has logged its start. */
    private static final long START_TOLERANCE_MICROS = TimeUnit.SECONDS.toMicros(1);

    /** A fault this soon after the expiry may lose the event: a node may remove the message and then crash. */
    private static final long EXPIRY_EVENT_TIMEOUT_MICROS = TimeUnit.SECONDS.toMicros(15);

    @Override
    public void produceMessages(RecordingProducer producer, Random random) {
        if (random.nextInt(2) == 0) {
            long messageId = producer.nextMessageId(ScenarioType.EXPIRY);
            RecordingProducer.awaitAccepted(
                    producer.schedule(messageId, 0, 1 + random.nextInt(2000), message -> message.expireAfter(EXPIRY)));
        }
    }

    @Override
    public void checkTraces(List<MessageTrace> traces, InvariantChecker checker) {
        for (MessageTrace trace : traces) {
            checker.checkStarts(trace);
            checker.checkRedeliveries(trace);
            MessageTrace.Write write = trace.writes.get(0);
            if (trace.expiryEntry != null
                    && checker.toRedisTimeMicros(trace.expiryEntry) < write.earliestStartMicros + EXPIRY_MICROS) {
                checker.recordViolation(Violation.EXPIRED_EARLY, trace);
            }
            if (!trace.isAccepted()) {
                continue;
            }
            long latestExpiryMicros =
                    write.acknowledgedAtMicros + (write.earliestStartMicros - write.requestedAtMicros) + EXPIRY_MICROS;
            if (trace.expiryEntry == null
                    && !trace.hasSucceeded(0)
                    && !checker.wasAnyNodeAffected(
                            write.earliestStartMicros, latestExpiryMicros + EXPIRY_EVENT_TIMEOUT_MICROS)) {
                checker.recordViolation(Violation.LOST, trace);
            }
            if (checker.wasRedisClockAccurate(write.requestedAtMicros, write.acknowledgedAtMicros)
                    && trace.attempts.stream()
                            .anyMatch(attempt ->
                                    attempt.startEntry.timeMicros() > latestExpiryMicros + START_TOLERANCE_MICROS
                                            && !checker.wasStalledAtStart(attempt))) {
                checker.recordViolation(Violation.DELIVERED_AFTER_EXPIRY, trace);
            }
        }
    }
}
