package io.delayqueue.internal.redis;

import io.delayqueue.internal.store.Store;
import io.delayqueue.internal.store.StoreContract;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.testbed.RedisServer;
import org.junit.jupiter.api.AutoClose;

/** Runs the store contract on a standalone server. */
class StandaloneStoreTest extends StoreContract {

    @AutoClose
    static final RedisServer REDIS = RedisServer.start();

    @Override
    protected Store createStore() {
        return Store.unwrap(new RedisStore(REDIS.getClient()));
    }
}
