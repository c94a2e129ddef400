package io.delayqueue.internal.store;

import io.delayqueue.DelayQueueMeter;
import io.delayqueue.DelayQueueStore;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * The storage of queues, as the engine uses it. A method that returns a future neither blocks nor retries. The future
 * may complete on a network thread, and fails with a {@link StoreException}.
 */
public interface Store extends DelayQueueStore {

    /** Returns the implementation behind the {@link DelayQueueStore} that an application has passed. */
    static Store unwrap(DelayQueueStore publicStore) {
        return publicStore instanceof StoreHandle handle ? handle.store : (Store) publicStore;
    }

    /**
     * Checks that the server's version and configuration are suitable for storing messages.
     *
     * @throws io.delayqueue.DelayQueueSetupException if they are not
     */
    void verifyServer();

    /** Starts the store's periodic tasks, which run until it is closed and report server problems to {@code meter}. */
    default void startMaintenance(DelayQueueMeter meter) {}

    /**
     * Returns an estimate of the store's time without waiting for a request. The estimate is never behind the store's
     * clock, unless that clock steps.
     */
    long currentTimeMillis();

    /**
     * Returns a queue's partitions, and creates the queue if it does not exist.
     *
     * @param partitionCount null to use the stored count; otherwise the count to set, the first time that one is passed
     *     for this queue. That fails with {@link StoreException.Kind#SETUP} if the stored count differs and the queue
     *     is in use.
     */
    CompletableFuture<List<Partition>> openQueue(String queueCode, @Nullable Integer partitionCount);

    /**
     * Returns a queue's partitions, or an empty list if it does not exist. Reads use this, since they must not create a
     * queue.
     */
    CompletableFuture<List<Partition>> openQueueIfExists(String queueCode);

    /** Returns the view of this store that the resolver and the cleaner of a transaction log use. */
    LoggedHoldStore getLoggedHolds();

    /**
     * Opens a queue like {@link #openQueue}, but rejects a new queue if the store has its maximum number of queues.
     * Producers use this, since their queue codes may be generated at run time.
     */
    default CompletableFuture<List<Partition>> openQueueWithinLimit(
            String queueCode, @Nullable Integer partitionCount) {
        return openQueue(queueCode, partitionCount);
    }
}
