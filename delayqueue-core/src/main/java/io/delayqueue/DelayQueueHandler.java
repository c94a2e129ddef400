package io.delayqueue;

/**
 * Handles the messages of one queue. Delivery is at least once, so the handler must be idempotent.
 *
 * @param <T> the type that the JSON payload is deserialized to
 */
public interface DelayQueueHandler<T> {

    /** Returns the code of the queue to handle: 1 to 128 letters, digits or {@code -_.:}, case-sensitive. */
    String queueCode();

    /**
     * Handles one message on one of the queue's worker threads; up to {@code concurrency} calls run concurrently.
     * Returning acknowledges the message. When the queue's {@code timeout} elapses, the thread is interrupted and the
     * attempt fails.
     *
     * @throws PostponeException to deliver the message again later, without increasing its attempt number
     * @throws RetryAfterException to retry after the exception's delay
     * @throws GiveUpException to dead-letter the message immediately
     * @throws Exception to retry after the next of the queue's {@code retry-delays}. The message is dead-lettered if no
     *     retry remains, or if the queue's {@code give-up-on} lists the exception's type.
     */
    void execute(T payload, Delivery delivery) throws Exception;

    /**
     * Called on a worker thread after a message has become a dead letter, for example to issue a refund or an alert. It
     * is called at least once for each dead letter that is not replayed first, even if an instance crashes or the dead
     * letter is purged. A replay cancels the calls that have not started, because the message may then succeed. A payload
     * that cannot be deserialized counts as a failed call. The dead letter is retained.
     *
     * @param delivery the metadata of the message's last attempt
     * @param error the last exception and its causes, without stack traces
     * @throws Exception to retry this callback on the default {@code retry-delays}, regardless of the queue's. The
     *     last error is reported as {@link MessageSummary#onDeadFailure()}.
     */
    default void onDead(T payload, Delivery delivery, String error) throws Exception {}
}
