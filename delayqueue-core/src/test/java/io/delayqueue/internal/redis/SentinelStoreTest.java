package io.delayqueue.internal.redis;

import io.delayqueue.internal.store.Store;
import io.delayqueue.internal.store.StoreContract;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.testbed.RedisSentinelGroup;
import org.junit.jupiter.api.AutoClose;

/** Runs the store contract on Sentinel, with a password and a wait for one replica. */
class SentinelStoreTest extends StoreContract {

    @AutoClose
    static final RedisSentinelGroup REDIS = RedisSentinelGroup.start("--requirepass", "open sesame");

    @Override
    protected Store createStore() {
        return Store.unwrap(new RedisStore(REDIS.getClient(), ReplicaWaitTest.ONE_REPLICA));
    }
}
