package io.delayqueue.testbed;

import java.util.List;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;

/** A standalone, Sentinel or Cluster deployment of Redis, so that one test suite can run against each. */
public interface RedisTopology extends AutoCloseable {
    /** Returns a new configuration with small pools and few threads, which the caller may modify. */
    Config createConfig();

    /** Returns a client built from {@link #createConfig()}, shared by all callers and shut down by {@link #close()}. */
    RedissonClient getClient();

    /** Returns the current masters. */
    List<RedisServer> getMasters();

    /** Kills all processes and deletes their files. */
    @Override
    void close();
}
