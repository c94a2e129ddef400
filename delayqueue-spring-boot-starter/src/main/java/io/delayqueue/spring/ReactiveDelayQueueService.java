package io.delayqueue.spring;

import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.MessageSummary;
import io.delayqueue.Outcome;
import io.delayqueue.ScheduleResult;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import reactor.core.publisher.Mono;

/**
 * The calls of {@link DelayQueueService} as {@link Mono}, with the same guarantees. It is thread-safe, and never waits
 * for Redis on an event loop. Nothing happens before subscription, and each subscription makes the call again.
 *
 * <p>A write follows the reactive transaction in the subscriber's context or, if there is none, the blocking
 * transaction of the subscribing thread. It then emits {@link Outcome#DEFERRED}. Outside a transaction it acts at once,
 * and cancelling the subscription does not undo it.
 *
 * <p>Every failure is an error signal: {@link IllegalArgumentException} for invalid input, and
 * {@link io.delayqueue.DelayQueueException} if Redis did not confirm the call or the write buffer is full.
 */
public interface ReactiveDelayQueueService {

    /** Schedules a payload under a generated id. A negative delay means now. */
    default Mono<ScheduleResult> schedule(String queueCode, Object payload, Duration delay) {
        return Mono.defer(() -> schedule(queueCode, DelayedMessage.of(payload).after(delay)));
    }

    /** Schedules a message; see {@link DelayQueueService#schedule(String, DelayedMessage)}. */
    Mono<ScheduleResult> schedule(String queueCode, DelayedMessage message);

    /**
     * Schedules many messages; see {@link DelayQueueService#scheduleAll}. Except in a blocking transaction, the call
     * and its interceptors run on Reactor's bounded elastic scheduler.
     */
    Mono<List<ScheduleResult>> scheduleAll(String queueCode, List<DelayedMessage> messages);

    /** Makes a message due after {@code delay}; see {@link DelayQueueService#reschedule(String, String, Duration)}. */
    Mono<Outcome> reschedule(String queueCode, String id, Duration delay);

    /** Makes a message due at {@code dueAt}; see {@link DelayQueueService#reschedule(String, String, Instant)}. */
    Mono<Outcome> reschedule(String queueCode, String id, Instant dueAt);

    /** Cancels a message; see {@link DelayQueueService#cancel}. */
    Mono<Outcome> cancel(String queueCode, String id);

    /** Emits the waiting or running message with this id, or completes empty; see {@link DelayQueueService#find}. */
    Mono<MessageSummary> find(String queueCode, String id);
}
