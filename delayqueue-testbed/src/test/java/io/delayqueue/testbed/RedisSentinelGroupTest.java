package io.delayqueue.testbed;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class RedisSentinelGroupTest {
    @Test
    void failoverPromotesReplicaAndRejoinsFormerMaster() {
        try (RedisSentinelGroup group = RedisSentinelGroup.start("--requirepass", "secret")) {
            RedisServer initialMaster = group.getMaster();
            RedisServer initialReplica = group.getReplica();
            group.getClient().getAtomicLong("n").set(1);
            await().until(() -> "1".equals(initialReplica.executeCommand("GET", "n")));

            assertThat(group.failover()).isSameAs(initialReplica);

            assertThat(group.getMasters()).containsExactly(initialReplica);
            assertThat(initialMaster.executeCommand("GET", "n")).isEqualTo("1");
            await().atMost(Polling.DEFAULT_TIMEOUT)
                    .ignoreExceptions()
                    .until(() -> group.getClient().getAtomicLong("n").incrementAndGet() > 1);
        }
    }

    @Test
    @Tag("slow")
    void failsOverRepeatedly() {
        try (RedisSentinelGroup group = RedisSentinelGroup.start()) {
            for (int i = 0; i < 3; i++) {
                assertThat(group.failover().executeCommand("SET", "k", "v")).isEqualTo("OK");
            }
        }
    }
}
