package io.delayqueue.internal.spring.transaction;

import io.delayqueue.DelayQueueService;
import java.util.function.Function;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;

/** Applies a reactive write to its subscriber's transaction. It refers to no type of spring-tx, which is optional. */
public interface ReactiveCallRouter {

    /**
     * Applies {@code call} to the transaction that is active at subscription, where it only buffers its commands.
     *
     * @param scheduler runs {@code call} in a reactive transaction; a blocking one is confined to its own thread
     * @return the result of {@code call}, or an empty {@code Mono} if the write must act at once
     */
    <T> Mono<T> callInTransaction(Function<DelayQueueService, T> call, Scheduler scheduler);
}
