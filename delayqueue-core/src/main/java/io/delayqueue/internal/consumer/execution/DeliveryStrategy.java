package io.delayqueue.internal.consumer.execution;

import io.delayqueue.DelayQueueEvent;
import io.delayqueue.DelayQueueMeter;
import io.delayqueue.QueueSettings;
import io.delayqueue.internal.store.DeliveryKind;
import io.delayqueue.internal.store.MessageOptions;
import io.delayqueue.internal.store.Settlement;
import io.delayqueue.internal.store.Settlement.Disposition;
import io.delayqueue.internal.store.Settlement.SettlementResult;
import java.time.Duration;
import java.util.List;

/**
 * The consumer behaviour that depends on the {@link DeliveryKind}: the handler method, batching, the retry policy,
 * metrics and events. Implementations are stateless. Everything else in the consumer is the same for all kinds.
 */
sealed interface DeliveryStrategy permits MessageStrategy, DeadLetterCallbackStrategy {

    static DeliveryStrategy forKind(DeliveryKind kind) {
        return switch (kind) {
            case MESSAGE -> MessageStrategy.INSTANCE;
            case DEAD_LETTER_CALLBACK -> DeadLetterCallbackStrategy.INSTANCE;
        };
    }

    /** Returns whether attempts are collected into batches and passed through {@code aroundBatch} interceptors. */
    boolean isBatched(HandlerDefinition definition);

    /**
     * Returns whether the payload is deserialized inside the interceptor chain, so that interceptors observe a failure.
     * Otherwise it is deserialized first, and an attempt that fails there reaches no interceptor.
     */
    boolean deserializesInsideInterceptors(HandlerDefinition definition);

    /** Calls the handler method of this kind. The invocation's payloads have been deserialized. */
    void invokeHandler(HandlerInvoker invoker, HandlerInvocation invocation) throws Exception;

    /** Returns the delay before each retry; its size is the maximum number of retries. */
    List<Duration> getRetryDelays(QueueSettings settings, MessageOptions options);

    /** Returns whether a thrown exception can override the retry policy: postpone, retry after, or do not retry. */
    boolean supportsControlExceptions();

    /** Returns the disposition of a failure that is not retried. */
    Disposition getFinalFailureDisposition();

    /** Returns the settlement of a failed attempt, with {@code error} attached if this kind stores its errors. */
    Settlement attachError(Settlement settlement, Throwable error);

    /** Records the metrics of an executed attempt after the store has replied to its settlement. */
    void recordMetrics(DelayQueueMeter meter, String queueCode, DeliveryAttempt attempt, SettlementResult result);

    /** Creates the event for an attempt that ended with {@code error} and whose settlement the store has applied. */
    DelayQueueEvent createFailureEvent(String queueCode, DeliveryAttempt attempt, Throwable error);
}
