package io.delayqueue.internal.redis;

import static io.delayqueue.internal.redis.ServerAssertions.assertQueueWorks;
import static io.delayqueue.internal.redis.ServerAssertions.assertStartupFails;

import io.delayqueue.redis.RedisSettings;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.testbed.CompatibleServer;
import io.delayqueue.testbed.RedisServer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Runs on twemproxy and Kvrocks, which {@code scripts/matrix compatible} installs. */
@Tag("slow")
class CompatibleServerTest {

    @Test
    void queueWorksOnKvrocks() {
        try (CompatibleServer kvrocks = CompatibleServer.startKvrocks()) {
            assertQueueWorks(new RedisStore(kvrocks.getClient()));
        }
    }

    @Test
    void queueWorksThroughTwemproxy() {
        try (RedisServer firstShard = RedisServer.start();
                RedisServer secondShard = RedisServer.start();
                CompatibleServer proxy = CompatibleServer.startTwemproxy(true, firstShard, secondShard)) {
            assertQueueWorks(new RedisStore(proxy.getClient()));
        }
    }

    @Test
    void twemproxyWithoutHashTagFailsStartup() {
        try (RedisServer firstShard = RedisServer.start();
                RedisServer secondShard = RedisServer.start();
                CompatibleServer proxy = CompatibleServer.startTwemproxy(false, firstShard, secondShard)) {
            assertStartupFails(new RedisStore(proxy.getClient()), "different masters", "hash_tag");
        }
    }

    @Test
    void replicaWaitThroughTwemproxyFailsStartup() {
        try (RedisServer redis = RedisServer.start();
                CompatibleServer proxy = CompatibleServer.startTwemproxy(true, redis)) {
            assertStartupFails(
                    new RedisStore(
                            proxy.getClient(),
                            RedisSettings.DEFAULTS.toBuilder().replicas(1).build()),
                    "WAIT",
                    "durability.replicas=0");
        }
    }
}
