package io.delayqueue.bench;

import io.delayqueue.testbed.LatencyProxy;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import org.redisson.api.RedissonClient;

/** A {@link ProducerApplication} and a client for RDelayedQueue, which reach Redis with the same added latency. */
final class LatencyFixture implements AutoCloseable {

    final ProducerApplication application;
    final RedissonClient baselineClient;
    private final BenchmarkContext context;
    private final @Nullable LatencyProxy proxy;

    LatencyFixture(BenchmarkContext context, Duration addedLatency, String... applicationArgs) {
        this.context = context;
        proxy = addedLatency.isZero() ? null : LatencyProxy.start(context.redis, addedLatency);
        int redisPort = proxy == null ? context.redis.getPort() : proxy.getPort();
        application = new ProducerApplication(redisPort, applicationArgs);
        baselineClient = context.createClient(redisPort);
    }

    @Override
    public void close() {
        context.closeNewestResources(1);
        application.close();
        if (proxy != null) {
            proxy.close();
        }
    }
}
