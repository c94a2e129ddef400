package io.delayqueue.internal.redis.transport;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.delayqueue.internal.support.DelayScheduler;
import io.delayqueue.internal.support.retry.Futures;
import java.util.concurrent.CompletableFuture;
import org.redisson.client.RedisClient;
import org.redisson.client.RedisConnection;

/**
 * Opens a connection, and starts further attempts while the earlier ones are pending. A proxy whose Redis is down
 * accepts a socket and closes it during the handshake. Redisson reports that only after its response timeout, and does
 * not expose the channel before.
 */
final class HedgedConnector {

    private static final long MIN_ATTEMPT_INTERVAL_NANOS = MILLISECONDS.toNanos(500);

    private HedgedConnector() {}

    /** Completes {@code result} with the outcome of the first attempt to end. Closes every other connection. */
    static void connect(RedisClient server, CompletableFuture<RedisConnection> result, long startNanos) {
        if (result.isDone()) {
            return;
        }
        Futures.callCatchingExceptions(() -> server.connectAsync().toCompletableFuture())
                .whenComplete((connection, error) -> {
                    if (error != null) {
                        result.completeExceptionally(error);
                    } else if (!result.complete(connection)) {
                        connection.closeIdleAsync();
                    }
                });
        long intervalNanos = Math.max(MIN_ATTEMPT_INTERVAL_NANOS, (System.nanoTime() - startNanos) / 2);
        DelayScheduler.SYSTEM.schedule(intervalNanos, () -> connect(server, result, startNanos));
    }
}
