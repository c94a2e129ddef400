package io.delayqueue.chaos;

import io.delayqueue.DelayQueueException;
import io.delayqueue.DelayQueueTransaction;
import io.delayqueue.Outcome;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;

/**
 * Schedules messages in a two-phase commit: hold (prepare), then release (commit) or, in 20% of the transactions,
 * discard (rollback). The event log entry between the phases stands in for the database commit.
 */
final class TransactionScenario implements Scenario {

    private static final Duration IN_DOUBT_AFTER = Duration.ofSeconds(5);
    private static final int MESSAGES_PER_TRANSACTION = 3;

    @Override
    public void produceMessages(RecordingProducer producer, Random random) {
        if (random.nextInt(3) == 0) {
            runTransaction(producer, random.nextInt(1000), random.nextInt(5) > 0, () -> {});
        }
    }

    /** Halts the JVM after the hold and the logged commit or rollback, before the release or discard. */
    static void haltAfterPreparePhase(RecordingProducer producer, boolean shouldCommit) {
        runTransaction(producer, 0, shouldCommit, NodeMain::haltJvm);
    }

    private static void runTransaction(
            RecordingProducer producer, int delayMillis, boolean shouldCommit, Runnable onHeld) {
        DelayQueueTransaction transaction = producer.engine.transaction(IN_DOUBT_AFTER);
        List<Long> messageIds = Stream.generate(() -> producer.nextMessageId(ScenarioType.TRANSACTION))
                .limit(MESSAGES_PER_TRANSACTION)
                .toList();
        messageIds.forEach(messageId ->
                transaction.schedule(NodeMain.QUEUE, producer.recordAndCreateMessage(messageId, 0, delayMillis)));
        if (tryHold(transaction) && shouldCommit) {
            messageIds.forEach(messageId -> producer.recordAcknowledgement(messageId, 0, Outcome.DEFERRED));
            onHeld.run();
            transaction.release();
        } else {
            messageIds.forEach(messageId -> producer.recordRejection(messageId, 0));
            onHeld.run();
            transaction.discard();
        }
    }

    private static boolean tryHold(DelayQueueTransaction transaction) {
        try {
            transaction.hold();
            return true;
        } catch (DelayQueueException e) {
            return false;
        }
    }

    @Override
    public void checkTraces(List<MessageTrace> traces, InvariantChecker checker) {
        for (MessageTrace trace : traces) {
            checker.checkTrace(trace);
            MessageTrace.Write write = trace.writes.get(0);
            for (MessageTrace.Attempt attempt : trace.attempts) {
                if (trace.inDoubt
                        && !checker.wasNodeAffected(
                                ScenarioType.getProducerId(trace.messageId),
                                write.requestedAtMicros,
                                attempt.startEntry.timeMicros())) {
                    checker.recordViolation(Violation.UNEXPECTED_IN_DOUBT, trace);
                } else if (!trace.inDoubt
                        && (write.outcome == null || attempt.startEntry.timeMicros() < write.acknowledgedAtMicros)) {
                    checker.recordViolation(Violation.DELIVERED_BEFORE_COMMIT, trace);
                }
            }
        }
    }
}
