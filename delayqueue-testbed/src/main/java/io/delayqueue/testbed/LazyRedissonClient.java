package io.delayqueue.testbed;

import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;

/** Creates a Redisson client on first use, and again after it has been shut down. Thread-safe. */
final class LazyRedissonClient implements AutoCloseable {
    private @Nullable RedissonClient client;

    synchronized RedissonClient getOrCreate(Supplier<Config> configSupplier) {
        if (client == null || client.isShuttingDown()) {
            client = Redisson.create(configSupplier.get());
        }
        return client;
    }

    @Override
    public synchronized void close() {
        if (client != null) {
            client.shutdown(0, 2, TimeUnit.SECONDS);
            client = null;
        }
    }
}
