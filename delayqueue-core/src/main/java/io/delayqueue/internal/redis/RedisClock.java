package io.delayqueue.internal.redis;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.delayqueue.internal.redis.codec.LuaScript;
import io.delayqueue.internal.redis.transport.KeyNamespace;
import io.delayqueue.internal.redis.transport.ScriptRunner;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import lombok.RequiredArgsConstructor;

/**
 * Estimates Redis's time without a round trip: the last sampled time plus the time elapsed since that sample was
 * requested. The estimate can be ahead by the request's latency. Reading it refreshes the sample at most every 5 s.
 */
@RequiredArgsConstructor
final class RedisClock {

    private static final LuaScript GET_TIME = LuaScript.load("queue/get-time");
    private static final long REFRESH_INTERVAL_NANOS = TimeUnit.SECONDS.toNanos(5);

    private final ScriptRunner runner;
    private final KeyNamespace namespace;
    private final AtomicLong lastRefreshNanos = new AtomicLong(System.nanoTime() - REFRESH_INTERVAL_NANOS);
    /** Initialized from the local clock, which is used until Redis first replies. */
    private volatile TimeSample lastSample = new TimeSample(System.currentTimeMillis() * 1000, System.nanoTime());

    private record TimeSample(long redisTimeMicros, long requestedAtNanos) {}

    long currentTimeMillis() {
        long previousRefreshNanos = lastRefreshNanos.get();
        long nowNanos = System.nanoTime();
        if (nowNanos - previousRefreshNanos >= REFRESH_INTERVAL_NANOS
                && lastRefreshNanos.compareAndSet(previousRefreshNanos, nowNanos)) {
            refresh();
        }
        TimeSample sample = lastSample;
        return Math.floorDiv(
                sample.redisTimeMicros() + (System.nanoTime() - sample.requestedAtNanos()) / 1000 + 999, 1000);
    }

    /** Takes a new sample. The future completes normally even if that fails. */
    CompletableFuture<Void> refresh() {
        // The first call may have to load the script, and that latency would put the estimate too far ahead.
        return fetchSample()
                .thenCompose(warmUpSample -> fetchSample())
                .thenAccept(sample -> lastSample = sample)
                .exceptionally(error -> null);
    }

    private CompletableFuture<TimeSample> fetchSample() {
        long nowNanos = System.nanoTime();
        return runner.run(GET_TIME, namespace)
                .thenApply(reply -> new TimeSample(Long.parseLong(new String((byte[]) reply, UTF_8)), nowNanos));
    }
}
