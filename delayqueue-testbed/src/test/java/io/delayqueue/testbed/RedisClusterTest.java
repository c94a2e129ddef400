package io.delayqueue.testbed;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class RedisClusterTest {
    @Test
    void migratesSlotWithKeys() {
        try (RedisCluster cluster = RedisCluster.start(0, "--requirepass", "secret")) {
            cluster.getClient().getAtomicLong("{a}n").set(7);
            int slot = cluster.getSlot("{a}n");
            RedisServer source = cluster.getMaster(slot);
            RedisServer target = cluster.getMasters().get(0);
            assertThat(cluster.getMasters()).hasSize(3);
            assertThat(target).isNotSameAs(source);

            cluster.migrateSlot(slot, target);

            assertThat(target.executeCommand("GET", "{a}n")).isEqualTo("7");
            assertThat(source.executeCommand("DBSIZE")).isEqualTo(0L);
            assertThat(cluster.getClient().getAtomicLong("{a}n").incrementAndGet())
                    .isEqualTo(8);
            assertThatThrownBy(() -> cluster.failover(target)).hasMessageContaining("no replica");
        }
    }

    @Test
    void failoverPromotesReplicaAndRejoinsFormerMaster() {
        try (RedisCluster cluster = RedisCluster.start(1)) {
            RedisServer formerMaster = cluster.getMaster(cluster.getSlot("k"));

            RedisServer newMaster = cluster.failover(formerMaster);

            assertThat(cluster.getMasters()).hasSize(3).contains(newMaster).doesNotContain(formerMaster);
            assertThat(newMaster.executeCommand("SET", "k", "v")).isEqualTo("OK");
            await().until(() -> formerMaster.executeCommand("DBSIZE").equals(1L));
        }
    }

    @Test
    @Tag("slow")
    void failsOverRepeatedly() {
        try (RedisCluster cluster = RedisCluster.start(1)) {
            for (int i = 0; i < 3; i++) {
                RedisServer newMaster = cluster.failover(cluster.getMaster(cluster.getSlot("k")));
                assertThat(newMaster.executeCommand("SET", "k", "v")).isEqualTo("OK");
            }
        }
    }
}
