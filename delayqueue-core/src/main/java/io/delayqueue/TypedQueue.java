package io.delayqueue;

import io.delayqueue.internal.support.Validation;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import java.util.function.UnaryOperator;

/**
 * A view of one queue that accepts only payloads of type {@code T}. Each method delegates to the
 * {@link DelayQueueService} method of the same name, and has its guarantees, failures and transaction behaviour. Obtain
 * an instance from {@link DelayQueueService#queue}, or inject it.
 *
 * <pre>{@code timeouts.schedule(new OrderTimeout(id), message -> message.id(id).after(Duration.ofMinutes(30)))}</pre>
 *
 * @param <T> the type of the payloads
 */
public interface TypedQueue<T> {

    /** Returns the queue's code. */
    String queueCode();

    /** Returns the service that this view delegates to. */
    DelayQueueService service();

    /** Schedules a payload under a generated id. A negative delay means now. */
    default ScheduleResult schedule(T payload, Duration delay) {
        return service().schedule(queueCode(), payload, delay);
    }

    /**
     * Schedules a payload. {@code options} receives a message that is due now, and returns it with its id, due time and
     * other options set.
     */
    default ScheduleResult schedule(T payload, UnaryOperator<DelayedMessage> options) {
        return service().schedule(queueCode(), createMessage(payload, options));
    }

    /** Schedules like {@link #schedule(Object, Duration)}, without waiting for Redis. */
    default CompletableFuture<ScheduleResult> scheduleAsync(T payload, Duration delay) {
        return scheduleAsync(payload, message -> message.after(delay));
    }

    /** Schedules like {@link #schedule(Object, UnaryOperator)}, without waiting for Redis. */
    default CompletableFuture<ScheduleResult> scheduleAsync(T payload, UnaryOperator<DelayedMessage> options) {
        return service().scheduleAsync(queueCode(), createMessage(payload, options));
    }

    /** Schedules the payloads under generated ids. The list as a whole is not written atomically. */
    default List<ScheduleResult> scheduleAll(List<? extends T> payloads, Duration delay) {
        return scheduleAll(payloads, (payload, message) -> message.after(delay));
    }

    /**
     * Schedules the payloads. {@code options} receives each payload with its message, and returns the message to
     * schedule. The list as a whole is not written atomically.
     */
    default List<ScheduleResult> scheduleAll(
            List<? extends T> payloads, BiFunction<T, DelayedMessage, DelayedMessage> options) {
        Validation.requireNonNull(options, "options");
        List<DelayedMessage> messages = Validation.requireNonNull(payloads, "list of payloads").stream()
                .map(payload -> options.apply(payload, DelayedMessage.of(payload)))
                .toList();
        return service().scheduleAll(queueCode(), messages);
    }

    /** Makes a message due after {@code delay}. A negative delay means now. */
    default Outcome reschedule(String id, Duration delay) {
        return service().reschedule(queueCode(), id, delay);
    }

    /** Makes a message due at {@code dueAt}. A past instant means now. */
    default Outcome reschedule(String id, Instant dueAt) {
        return service().reschedule(queueCode(), id, dueAt);
    }

    /** Reschedules like {@link #reschedule(String, Duration)}, without waiting for Redis. */
    default CompletableFuture<Outcome> rescheduleAsync(String id, Duration delay) {
        return service().rescheduleAsync(queueCode(), id, delay);
    }

    /** Reschedules like {@link #reschedule(String, Instant)}, without waiting for Redis. */
    default CompletableFuture<Outcome> rescheduleAsync(String id, Instant dueAt) {
        return service().rescheduleAsync(queueCode(), id, dueAt);
    }

    /** Cancels a message. */
    default Outcome cancel(String id) {
        return service().cancel(queueCode(), id);
    }

    /** Cancels like {@link #cancel}, without waiting for Redis. */
    default CompletableFuture<Outcome> cancelAsync(String id) {
        return service().cancelAsync(queueCode(), id);
    }

    /** Returns the message with this id if it is waiting or running. */
    default Optional<MessageSummary> find(String id) {
        return service().find(queueCode(), id);
    }

    private static DelayedMessage createMessage(Object payload, UnaryOperator<DelayedMessage> options) {
        return Validation.requireNonNull(options, "options").apply(DelayedMessage.of(payload));
    }
}
