package io.delayqueue.internal.consumer.execution;

import io.delayqueue.DelayQueueEvent;
import io.delayqueue.DelayQueueMeter;
import io.delayqueue.DelayQueueMeter.Finding;
import io.delayqueue.QueueSettings;
import io.delayqueue.internal.store.MessageOptions;
import io.delayqueue.internal.store.Settlement;
import io.delayqueue.internal.store.Settlement.Disposition;
import io.delayqueue.internal.store.Settlement.SettlementResult;
import io.delayqueue.internal.support.SerializedError;
import java.time.Duration;
import java.util.List;

/**
 * Delivers a copy of a dead letter to the handler's {@code onDead} method, one at a time. A callback that fails is
 * retried on the default {@code retry-delays}, since the queue's own may be empty, and the store records its final
 * error on the dead letter. An unreadable payload is such a failure: a later deployment may be able to read it.
 */
enum DeadLetterCallbackStrategy implements DeliveryStrategy {
    INSTANCE;

    @Override
    public boolean isBatched(HandlerDefinition definition) {
        return false;
    }

    @Override
    public boolean deserializesInsideInterceptors(HandlerDefinition definition) {
        return false;
    }

    @Override
    public void invokeHandler(HandlerInvoker invoker, HandlerInvocation invocation) throws Exception {
        DeliveryAttempt attempt = invocation.getAttempts().get(0);
        String deadLetterError = SerializedError.formatStackTrace(
                attempt.getClaim().attemptHistory().error(), "");
        invoker.onDead(invocation.payloads().get(0), attempt, deadLetterError);
    }

    @Override
    public List<Duration> getRetryDelays(QueueSettings settings, MessageOptions options) {
        return QueueSettings.DEFAULTS.retryDelays();
    }

    @Override
    public boolean supportsControlExceptions() {
        return false;
    }

    @Override
    public Disposition getFinalFailureDisposition() {
        return Disposition.DROPPED;
    }

    @Override
    public Settlement attachError(Settlement settlement, Throwable error) {
        // Before a retry the stored error must remain the dead letter's, because it is passed to onDead again.
        return settlement.disposition().retainsMessage()
                ? settlement
                : settlement.withError(
                        SerializedError.of(SerializedError.of(error).summary()));
    }

    @Override
    public void recordMetrics(
            DelayQueueMeter meter, String queueCode, DeliveryAttempt attempt, SettlementResult result) {
        meter.found(queueCode, attempt.getError() == null ? Finding.ON_DEAD_DONE : Finding.ON_DEAD_FAILED, 1);
    }

    @Override
    public DelayQueueEvent createFailureEvent(String queueCode, DeliveryAttempt attempt, Throwable error) {
        String consequence = attempt.getSettlement().disposition().retainsMessage()
                ? "the failure was in the onDead callback, which is retried"
                : "the failure was in the onDead callback, which has no retry left";
        return new DelayQueueEvent.Failed(queueCode, attempt.id(), attempt.attempt(), consequence, error);
    }
}
