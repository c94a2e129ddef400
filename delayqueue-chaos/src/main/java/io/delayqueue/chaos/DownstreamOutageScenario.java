package io.delayqueue.chaos;

import io.delayqueue.Delivery;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;

/**
 * Simulates a handler that calls a downstream service, on a separate rate-limited queue. During an outage each message
 * fails twice with a deep stack trace, and stays a dead letter until it is replayed.
 */
final class DownstreamOutageScenario implements Scenario {

    static final int BACKLOG_SIZE = 10_000;

    private static final String PADDING = "x".repeat(2000);
    private static final int STACK_DEPTH = 60;
    /** Exceeds the expected time to store the backlog, so that all of it is stored before the first attempt fails. */
    private static final int BACKLOG_DELAY_MILLIS = 3000;

    private static volatile boolean downstreamUnavailable;

    static void setDownstreamUnavailable(boolean unavailable) {
        downstreamUnavailable = unavailable;
    }

    static void scheduleBacklog(RecordingProducer producer) {
        List<CompletableFuture<Boolean>> writeFutures = new ArrayList<>();
        for (int i = 0; i < BACKLOG_SIZE; i++) {
            long messageId = producer.nextMessageId(ScenarioType.DOWNSTREAM_OUTAGE);
            writeFutures.add(producer.schedule(
                    messageId, 0, BACKLOG_DELAY_MILLIS, message -> message.header("padding", PADDING)));
        }
        writeFutures.forEach(RecordingProducer::awaitAccepted);
    }

    @Override
    public void produceMessages(RecordingProducer producer, Random random) {
        long messageId = producer.nextMessageId(ScenarioType.DOWNSTREAM_OUTAGE);
        RecordingProducer.awaitAccepted(producer.schedule(messageId, 0, random.nextInt(200)));
    }

    @Override
    public void handleMessage(long messageId, Delivery delivery) {
        if (downstreamUnavailable) {
            throwAtStackDepth(messageId, STACK_DEPTH);
        }
    }

    private static void throwAtStackDepth(long messageId, int depth) {
        if (depth > 0) {
            throwAtStackDepth(messageId, depth - 1);
        }
        throw new IllegalStateException("Downstream service unavailable for message " + messageId);
    }

    @Override
    public void checkTraces(List<MessageTrace> traces, InvariantChecker checker) {
        for (MessageTrace trace : traces) {
            // A replay resets the attempt number, so after failed attempts it would be reported as a redelivery.
            trace.attempts.removeIf(attempt -> attempt.hasEndedWith(EventLogEntry.Kind.ATTEMPT_FAILED));
            checker.checkTrace(trace);
        }
    }
}
