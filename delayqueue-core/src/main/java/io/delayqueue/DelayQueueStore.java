package io.delayqueue;

/** The storage of queues: a {@code RedisStore}, or the test kit's in-memory store. Applications do not implement it. */
public interface DelayQueueStore extends AutoCloseable {

    /** Releases the store's resources. Stored messages are not deleted. */
    @Override
    void close();

    /** An opaque handle to a store, for the constructor of {@code StoreAdmin}. Applications do not implement it. */
    interface AdminView {}
}
