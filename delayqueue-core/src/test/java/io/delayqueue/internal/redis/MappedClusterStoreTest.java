package io.delayqueue.internal.redis;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.internal.store.Store;
import io.delayqueue.internal.store.StoreContract;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.testbed.NameMappers;
import io.delayqueue.testbed.RedisCluster;
import io.delayqueue.testbed.RedisServer;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;

/**
 * Runs the store contract on a Cluster, with a NameMapper that changes every key's slot, a wait for one replica, and an
 * empty script cache before each test.
 */
class MappedClusterStoreTest extends StoreContract {

    private static final String TENANT_PREFIX = "tenant-";

    @AutoClose
    static final RedisCluster REDIS = RedisCluster.start(1);

    @AutoClose("shutdown")
    static final RedissonClient CLIENT = Redisson.create(NameMappers.applyMapper(
            REDIS.createConfig(),
            name -> TENANT_PREFIX + name.replace("{", "{" + TENANT_PREFIX),
            name -> name.replace(TENANT_PREFIX, "")));

    @Override
    protected Store createStore() {
        return Store.unwrap(new RedisStore(CLIENT, ReplicaWaitTest.ONE_REPLICA));
    }

    @BeforeEach
    void flushScripts() {
        REDIS.getMasters().forEach(master -> master.executeCommand("SCRIPT", "FLUSH"));
    }

    @AfterAll
    static void assertAllKeysMapped() {
        for (RedisServer master : REDIS.getMasters()) {
            assertThat((List<?>) master.executeCommand("KEYS", "*"))
                    .allMatch(key -> key.toString().startsWith(TENANT_PREFIX + "delayqueue:{" + TENANT_PREFIX));
        }
    }
}
