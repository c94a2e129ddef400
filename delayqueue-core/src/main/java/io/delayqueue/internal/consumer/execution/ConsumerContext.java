package io.delayqueue.internal.consumer.execution;

import io.delayqueue.internal.support.Ticker;

/**
 * The collaborators shared by all components of one queue's consumer.
 *
 * @param consumerName identifies this consumer in the store's set of live consumers and in its reports
 * @param ticker the source of every {@code nowNanos} value in the consumer
 * @param wakeup makes the event loop run the consumer's next step without delay; callable from any thread
 */
public record ConsumerContext(
        HandlerRegistration registration,
        String consumerName,
        DispositionPolicy dispositionPolicy,
        DeliveryEventReporter eventReporter,
        Ticker ticker,
        Runnable wakeup) {}
