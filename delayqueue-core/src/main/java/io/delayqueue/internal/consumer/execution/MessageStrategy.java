package io.delayqueue.internal.consumer.execution;

import io.delayqueue.DelayQueueEvent;
import io.delayqueue.DelayQueueMeter;
import io.delayqueue.DelayQueueMeter.Result;
import io.delayqueue.QueueSettings;
import io.delayqueue.internal.store.MessageOptions;
import io.delayqueue.internal.store.Settlement;
import io.delayqueue.internal.store.Settlement.Disposition;
import io.delayqueue.internal.store.Settlement.SettlementResult;
import io.delayqueue.internal.support.SerializedError;
import java.time.Duration;
import java.util.List;
import java.util.Objects;

/** Delivers a message to the handler's {@code execute} method, in batches if the handler takes them. */
enum MessageStrategy implements DeliveryStrategy {
    INSTANCE;

    @Override
    public boolean isBatched(HandlerDefinition definition) {
        return definition.batchHandler();
    }

    @Override
    public boolean deserializesInsideInterceptors(HandlerDefinition definition) {
        // A batch is deserialized first, so that one invalid payload does not fail the other messages.
        return !definition.batchHandler();
    }

    @Override
    public void invokeHandler(HandlerInvoker invoker, HandlerInvocation invocation) throws Exception {
        invoker.execute(invocation);
    }

    @Override
    public List<Duration> getRetryDelays(QueueSettings settings, MessageOptions options) {
        return Objects.requireNonNullElse(options.retryDelays(), settings.retryDelays());
    }

    @Override
    public boolean supportsControlExceptions() {
        return true;
    }

    @Override
    public Disposition getFinalFailureDisposition() {
        return Disposition.DEAD;
    }

    @Override
    public Settlement attachError(Settlement settlement, Throwable error) {
        return settlement.withError(SerializedError.of(error));
    }

    @Override
    public void recordMetrics(
            DelayQueueMeter meter, String queueCode, DeliveryAttempt attempt, SettlementResult result) {
        meter.handled(
                queueCode,
                toMeterResult(attempt.getSettlement().disposition(), result),
                attempt.getLatenessNanos(),
                attempt.getDurationNanos());
    }

    private static Result toMeterResult(Disposition disposition, SettlementResult settlementResult) {
        if (settlementResult == SettlementResult.LEASE_LOST) {
            return Result.LEASE_LOST;
        }
        if (settlementResult == SettlementResult.SUPERSEDED && disposition != Disposition.DONE) {
            return Result.SUPERSEDED;
        }
        return switch (disposition) {
            case DONE -> Result.DONE;
            case RETRY -> Result.RETRY;
            case DEAD -> Result.DEAD;
            case DROPPED -> Result.FAILED;
            default -> Result.POSTPONED;
        };
    }

    @Override
    public DelayQueueEvent createFailureEvent(String queueCode, DeliveryAttempt attempt, Throwable error) {
        Settlement settlement = attempt.getSettlement();
        if (settlement.disposition() == Disposition.RETRY) {
            Duration retryDelay = Duration.ofMillis(settlement.dueTime().millis());
            return new DelayQueueEvent.Retry(queueCode, attempt.id(), attempt.attempt(), retryDelay, error);
        }
        if (settlement.disposition() == Disposition.DEAD) {
            return new DelayQueueEvent.Dead(
                    queueCode, attempt.id(), settlement.attemptHistory().attemptCount(), error);
        }
        String consequence = settlement.disposition().retainsMessage()
                ? "the attempt was interrupted, so the message is redelivered without using a retry"
                : "it is not retried, because the next occurrence is due before the retry would be";
        return new DelayQueueEvent.Failed(queueCode, attempt.id(), attempt.attempt(), consequence, error);
    }
}
