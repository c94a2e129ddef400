package io.delayqueue.internal.consumer;

import io.delayqueue.internal.support.retry.Futures;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import lombok.With;

/** An asynchronous store request whose reply the event loop polls, so that it never blocks. */
record PendingRequest<T>(@With Supplier<CompletableFuture<T>> operation, CompletableFuture<T> reply, long sentAtNanos) {

    static <T> PendingRequest<T> send(Supplier<CompletableFuture<T>> operation, long nowNanos, Runnable wakeup) {
        CompletableFuture<T> reply = Futures.callCatchingExceptions(operation);
        reply.whenComplete((result, error) -> wakeup.run());
        return new PendingRequest<>(operation, reply, nowNanos);
    }

    /** Sends the request a second time, without cancelling the first. The first successful reply is used. */
    void sendHedgedRequest() {
        Futures.callCatchingExceptions(operation).thenAccept(reply::complete);
    }

    boolean isDone() {
        return reply.isDone();
    }

    /** Returns the reply of a completed request, or throws a {@code CompletionException} if it failed. */
    T getResult() {
        return reply.join();
    }
}
