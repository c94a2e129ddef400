package io.delayqueue.chaos;

import io.delayqueue.Delivery;
import java.util.List;

/** Schedules messages that halt the consumer's JVM. Each must be a dead letter within MAX_CRASH_COUNT attempts. */
final class PoisonMessageScenario implements Scenario {

    static final int MAX_CRASH_COUNT = 12;

    /** The number of crashes after which a queue with the nodes' concurrency dead-letters a poison message. */
    static final int EXPECTED_CRASH_COUNT = 7;

    static void schedulePoisonMessage(RecordingProducer producer) {
        RecordingProducer.awaitAccepted(producer.schedule(producer.nextMessageId(ScenarioType.POISON_MESSAGE), 0, 100));
    }

    @Override
    public void handleMessage(long messageId, Delivery delivery) throws InterruptedException {
        // Lets other messages start on this node before the crash.
        Thread.sleep(50);
        NodeMain.haltJvm();
    }

    @Override
    public void checkTraces(List<MessageTrace> traces, InvariantChecker checker) {
        traces.stream()
                .filter(trace -> trace.attempts.isEmpty() || trace.attempts.size() > MAX_CRASH_COUNT)
                .forEach(trace -> checker.recordViolation(Violation.POISON_NOT_DETECTED, trace));
    }
}
