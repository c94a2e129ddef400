package io.delayqueue.chaos;

import io.delayqueue.DelayQueueException;
import io.delayqueue.DelayedMessage;
import io.delayqueue.Outcome;
import io.delayqueue.engine.DelayQueueEngine;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.UnaryOperator;
import lombok.RequiredArgsConstructor;
import org.jspecify.annotations.Nullable;

/** Schedules and cancels messages, and writes each request and its result to the event log. Thread-safe. */
@RequiredArgsConstructor
final class RecordingProducer {

    final DelayQueueEngine engine;

    private final EventLogWriter eventLog;
    private final int nodeId;
    private final AtomicLong sequence = new AtomicLong();

    long nextMessageId(ScenarioType scenarioType) {
        return scenarioType.toMessageId(nodeId, sequence.incrementAndGet());
    }

    /** Returns the first of {@code idCount} consecutive ids, a multiple of {@code idCount} (constant per scenario). */
    long reserveMessageIds(ScenarioType scenarioType, int idCount) {
        return scenarioType.toMessageId(nodeId, sequence.incrementAndGet() * idCount);
    }

    /** Logs a schedule request, and returns the message for the caller to schedule. */
    DelayedMessage recordAndCreateMessage(long messageId, int revision, int delayMillis) {
        long earliestStartMicros = delayMillis == 0 ? 0 : SkewedClock.getUnskewedMicros() + delayMillis * 1000L;
        eventLog.writeEntry(EventLogEntry.Kind.SCHEDULE_REQUESTED, messageId, revision, earliestStartMicros, 0);
        return DelayedMessage.of(revision).id(Long.toString(messageId)).after(Duration.ofMillis(delayMillis));
    }

    CompletableFuture<Boolean> schedule(long messageId, int revision, int delayMillis) {
        return schedule(messageId, revision, delayMillis, UnaryOperator.identity());
    }

    /** Returns a future that completes with whether the write was acknowledged. */
    CompletableFuture<Boolean> schedule(
            long messageId, int revision, int delayMillis, UnaryOperator<DelayedMessage> messageCustomizer) {
        return engine.service()
                .scheduleAsync(
                        ScenarioType.fromMessageId(messageId).queueCode,
                        messageCustomizer.apply(recordAndCreateMessage(messageId, revision, delayMillis)))
                .handle((result, error) -> error == null
                        ? recordAcknowledgement(messageId, revision, result.outcome())
                        : recordFailure(messageId, revision, error.getCause()));
    }

    /** Returns the write's result, or false after 15 s: with the heap exhausted, a future may never complete. */
    static boolean awaitAccepted(CompletableFuture<Boolean> writeFuture) {
        return writeFuture.isDone()
                ? writeFuture.join()
                : writeFuture
                        .copy()
                        .completeOnTimeout(false, 15, TimeUnit.SECONDS)
                        .join();
    }

    boolean cancel(long messageId) {
        eventLog.writeEntry(EventLogEntry.Kind.CANCEL_REQUESTED, messageId, 1, 0, 0);
        try {
            return recordAcknowledgement(
                    messageId, 1, engine.service().cancel(NodeMain.QUEUE, Long.toString(messageId)));
        } catch (DelayQueueException e) {
            return recordFailure(messageId, 1, e);
        }
    }

    boolean recordAcknowledgement(long messageId, int revision, Outcome outcome) {
        eventLog.writeEntry(EventLogEntry.Kind.ACKNOWLEDGED, messageId, revision, 0, EventLogEntry.toOrdinal(outcome));
        return true;
    }

    void recordRejection(long messageId, int revision) {
        eventLog.writeEntry(EventLogEntry.Kind.REJECTED, messageId, revision, 0, 0);
    }

    private boolean recordFailure(long messageId, int revision, @Nullable Throwable error) {
        if (error instanceof DelayQueueException failure && !failure.mayHaveTakenEffect()) {
            recordRejection(messageId, revision);
        }
        return false;
    }
}
