package io.delayqueue.internal.spring.transaction;

import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.MessageSummary;
import io.delayqueue.Outcome;
import io.delayqueue.ScheduleResult;
import io.delayqueue.internal.support.PendingCommits;
import io.delayqueue.spring.ReactiveDelayQueueService;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Supplier;
import lombok.RequiredArgsConstructor;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;
import reactor.core.scheduler.Schedulers;

/** Routes each write to the subscriber's transaction or, if there is none, to the engine's non-transactional service. */
@RequiredArgsConstructor
public final class DefaultReactiveDelayQueueService implements ReactiveDelayQueueService {

    private final DelayQueueService immediateService;
    /** Null if calls do not follow transactions. */
    private final @Nullable ReactiveCallRouter router;

    @Override
    public Mono<ScheduleResult> schedule(String queueCode, DelayedMessage message) {
        return routeWrite(
                service -> service.schedule(queueCode, message),
                () -> immediateService.scheduleAsync(queueCode, message));
    }

    @Override
    public Mono<List<ScheduleResult>> scheduleAll(String queueCode, List<DelayedMessage> messages) {
        // Even in a transaction, a large list takes long to serialize and may use a temporary file.
        return callInTransaction(service -> service.scheduleAll(queueCode, messages), Schedulers.boundedElastic())
                .switchIfEmpty(offloadCall(() -> immediateService.scheduleAll(queueCode, messages)));
    }

    @Override
    public Mono<Outcome> reschedule(String queueCode, String id, Duration delay) {
        return routeWrite(
                service -> service.reschedule(queueCode, id, delay),
                () -> immediateService.rescheduleAsync(queueCode, id, delay));
    }

    @Override
    public Mono<Outcome> reschedule(String queueCode, String id, Instant dueAt) {
        return routeWrite(
                service -> service.reschedule(queueCode, id, dueAt),
                () -> immediateService.rescheduleAsync(queueCode, id, dueAt));
    }

    @Override
    public Mono<Outcome> cancel(String queueCode, String id) {
        return routeWrite(service -> service.cancel(queueCode, id), () -> immediateService.cancelAsync(queueCode, id));
    }

    @Override
    public Mono<MessageSummary> find(String queueCode, String id) {
        return offloadCall(() -> immediateService.find(queueCode, id)).flatMap(Mono::justOrEmpty);
    }

    private <T> Mono<T> routeWrite(
            Function<DelayQueueService, T> transactionalCall, Supplier<CompletableFuture<T>> immediateCall) {
        return callInTransaction(transactionalCall, Schedulers.immediate())
                .switchIfEmpty(Mono.fromFuture(immediateCall, true));
    }

    private <T> Mono<T> callInTransaction(Function<DelayQueueService, T> call, Scheduler scheduler) {
        return router == null ? Mono.empty() : router.callInTransaction(call, scheduler);
    }

    /** Runs a blocking call on another thread, after the commits that the subscribing thread has sent. */
    private static <T> Mono<T> offloadCall(Supplier<T> call) {
        return Mono.fromFuture(PendingCommits::getCompletion, true)
                .then(Mono.fromSupplier(call).subscribeOn(Schedulers.boundedElastic()));
    }
}
