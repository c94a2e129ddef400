package io.delayqueue.internal.store;

import io.delayqueue.DelayQueueStore;

/** The base of public classes that wrap a {@link Store} without exposing its methods. See {@link Store#unwrap}. */
public abstract class StoreHandle implements DelayQueueStore {

    final Store store;

    protected StoreHandle(Store store) {
        this.store = store;
    }

    @Override
    public void close() {
        store.close();
    }
}
