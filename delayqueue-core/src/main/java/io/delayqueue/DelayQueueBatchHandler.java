package io.delayqueue;

/**
 * Handles the messages of one queue in batches. Delivery is at least once, so the handler must be idempotent.
 *
 * @param <T> the type that each JSON payload is deserialized to
 */
public interface DelayQueueBatchHandler<T> {

    /** Returns the code of the queue to handle: 1 to 128 letters, digits or {@code -_.:}, case-sensitive. */
    String queueCode();

    /**
     * Handles a batch on one of the queue's worker threads. Returning acknowledges all messages that were not passed to
     * {@link Batch#fail}. A message whose payload cannot be deserialized fails individually, and is not in the batch.
     * A message that was passed to {@code fail} keeps that error, whatever this method throws.
     *
     * @throws PostponeException to deliver all messages again later, without increasing their attempt numbers
     * @throws RetryAfterException to fail all messages, and retry each after the exception's delay
     * @throws Exception to return the messages to the queue. Each runs next as a batch of one, on any worker and under
     *     the rate limits, and only that run counts as an attempt. In a batch of one, it fails the message.
     */
    void execute(Batch<T> batch) throws Exception;

    /** Called after a message has become a dead letter. See {@link DelayQueueHandler#onDead}. */
    default void onDead(T payload, Delivery delivery, String error) throws Exception {}
}
