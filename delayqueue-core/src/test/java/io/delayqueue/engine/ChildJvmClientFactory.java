package io.delayqueue.engine;

import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;

/** Creates Redisson clients with few threads and connections, to shorten the startup of a child JVM. */
final class ChildJvmClientFactory {

    private ChildJvmClientFactory() {}

    static RedissonClient createClient(String address) {
        Config config = new Config().setNettyThreads(2);
        config.useSingleServer().setAddress(address).setConnectionMinimumIdleSize(2);
        return Redisson.create(config);
    }
}
