package io.delayqueue.test.memory;

import io.delayqueue.internal.store.Store;
import io.delayqueue.internal.store.StoreContract;
import java.time.Duration;
import java.time.Instant;

class MemoryStoreTest extends StoreContract {
    private final VirtualClock clock = new VirtualClock(Instant.now());
    private final MemoryStore memoryStore = new MemoryStore(clock);

    @Override
    protected Store createStore() {
        return memoryStore;
    }

    @Override
    protected void advanceTime(Duration duration) {
        clock.setMillis(clock.millis() + duration.toMillis());
    }
}
