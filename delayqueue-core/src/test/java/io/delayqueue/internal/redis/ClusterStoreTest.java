package io.delayqueue.internal.redis;

import io.delayqueue.internal.store.Store;
import io.delayqueue.internal.store.StoreContract;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.testbed.RedisCluster;
import org.junit.jupiter.api.AutoClose;

/** Runs the store contract on a Cluster. */
class ClusterStoreTest extends StoreContract {

    @AutoClose
    static final RedisCluster REDIS = RedisCluster.start(0);

    @Override
    protected Store createStore() {
        return Store.unwrap(new RedisStore(REDIS.getClient()));
    }
}
