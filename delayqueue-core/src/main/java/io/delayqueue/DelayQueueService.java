package io.delayqueue;

import io.delayqueue.internal.support.Validation;
import java.lang.reflect.Type;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/**
 * Schedules, reschedules and cancels messages. Implementations are thread-safe, and batch the calls of concurrent
 * threads into shared round trips.
 *
 * <p>An id identifies one message within a queue. Each change to a message is atomic, and a race is reported as an
 * {@link Outcome}, never as an exception. Inside a Spring transaction every write returns {@link Outcome#DEFERRED}, and
 * takes effect when the transaction commits.
 *
 * <p>Every method throws {@link IllegalArgumentException}, and stores nothing, if an argument is null or exceeds a
 * limit. After a connection failure a call is retried for up to 10 seconds, and takes effect at most once. If Redis
 * does not confirm it in that time, it throws {@link DelayQueueException}.
 */
public interface DelayQueueService {

    /** Schedules a payload under a generated id. A negative delay means now. */
    default ScheduleResult schedule(String queueCode, Object payload, Duration delay) {
        return schedule(queueCode, DelayedMessage.of(payload).after(delay));
    }

    /**
     * Schedules a message. It replaces any message with the same id, unless {@link DelayedMessage#ifAbsent()} is set.
     * If a message with that id is running, the new message is not delivered before that attempt has ended.
     *
     * @return the id, with CREATED, REPLACED or KEPT
     */
    ScheduleResult schedule(String queueCode, DelayedMessage message);

    /**
     * Schedules a message without waiting for Redis. One thread's calls for the same id take effect in call order.
     * Invalid input throws immediately; other failures complete the future exceptionally. The future is never completed
     * on a network thread.
     *
     * <p>At most 20,000 calls or 32 MB are buffered for each partition, and at most 1/8 of the maximum heap for
     * each queue. When the buffer is full, the call blocks for
     * capacity while Redis is responding, and fails immediately while it is not.
     */
    CompletableFuture<ScheduleResult> scheduleAsync(String queueCode, DelayedMessage message);

    /**
     * Validates all messages, then writes them in chunks. The list as a whole is not written atomically. Serialized
     * payloads beyond 1/8 of the maximum heap are kept in a temporary file during the call, if one can be written.
     *
     * @return a result for each message, in the same order
     * @throws ScheduleAllException if a write fails; it reports which messages were stored
     */
    List<ScheduleResult> scheduleAll(String queueCode, List<DelayedMessage> messages);

    /**
     * Makes a message due after {@code delay}, and keeps its payload and headers. A negative delay means now.
     *
     * @return RESCHEDULED; RUNNING if the message is running and will be delivered again at the new time; or NOT_FOUND
     */
    Outcome reschedule(String queueCode, String id, Duration delay);

    /**
     * Makes a message due at {@code dueAt}; see {@link #reschedule(String, String, Duration)}. A past instant means
     * now.
     */
    Outcome reschedule(String queueCode, String id, Instant dueAt);

    /**
     * Cancels a message. A running handler is not interrupted.
     *
     * @return CANCELLED if the message will never be delivered; RUNNING if the current attempt continues but no further
     *     one starts; or NOT_FOUND
     */
    Outcome cancel(String queueCode, String id);

    /**
     * Reschedules a message without waiting for Redis, under the rules of {@link #scheduleAsync}. A custom
     * implementation that does not override this method blocks.
     */
    default CompletableFuture<Outcome> rescheduleAsync(String queueCode, String id, Duration delay) {
        return callAsFuture(() -> reschedule(queueCode, id, delay));
    }

    /**
     * Makes a message due at {@code dueAt}; see {@link #rescheduleAsync(String, String, Duration)}. A past instant
     * means now.
     */
    default CompletableFuture<Outcome> rescheduleAsync(String queueCode, String id, Instant dueAt) {
        return callAsFuture(() -> reschedule(queueCode, id, dueAt));
    }

    /**
     * Cancels a message without waiting for Redis, under the rules of
     * {@link #rescheduleAsync(String, String, Duration)}.
     */
    default CompletableFuture<Outcome> cancelAsync(String queueCode, String id) {
        return callAsFuture(() -> cancel(queueCode, id));
    }

    /**
     * Returns the message with this id if it is waiting or running. If a running message has been replaced, returns the
     * waiting replacement. The result is the current state in Redis, so it excludes the calls of uncommitted
     * transactions.
     *
     * @throws UnsupportedOperationException in a custom implementation that does not override this method
     */
    default Optional<MessageSummary> find(String queueCode, String id) {
        throw new UnsupportedOperationException(getClass().getName() + " does not implement find");
    }

    /**
     * Returns a thread-safe view of one queue that accepts only payloads of {@code payloadType}. Create it once and
     * reuse it.
     *
     * @throws DelayQueueSetupException if this application's handler of the queue accepts neither {@code payloadType}
     *     nor a supertype. If such a handler is registered later, the registration throws instead, which stops
     *     start-up.
     */
    default <T> TypedQueue<T> queue(String queueCode, Class<T> payloadType) {
        return queue(queueCode, (Type) payloadType);
    }

    /**
     * Returns a view like {@link #queue(String, Class)} for a generic type, such as Jackson's
     * {@code new TypeReference<List<Order>>() {}.getType()} or the type of Spring's {@code ParameterizedTypeReference}.
     */
    default <T> TypedQueue<T> queue(String queueCode, Type payloadType) {
        return new DefaultTypedQueue<>(this, Validation.checkQueueCode(queueCode));
    }

    private static CompletableFuture<Outcome> callAsFuture(Supplier<Outcome> operation) {
        try {
            return CompletableFuture.completedFuture(operation.get());
        } catch (DelayQueueException e) {
            return CompletableFuture.failedFuture(e);
        }
    }
}
