package io.delayqueue.internal.store;

import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;

/** Finds the held changes of transactions that have a transaction log, in all queues. It creates no queue. */
public interface LoggedHoldStore {

    /** Returns an id that all clients of this store share, and that changes only if the store loses its data. */
    CompletableFuture<String> getStoreId();

    /** Returns the codes of all queues. */
    CompletableFuture<Set<String>> listQueueCodes();

    /**
     * Returns the queues in which {@link Partition#recoverExpired} has recently left timed-out changes to a resolver,
     * each with a number that changes at every such call. The cost does not depend on the number of other queues.
     */
    CompletableFuture<Map<String, Long>> listReportedQueues();

    /**
     * Returns the holds of a log in one queue, read in short steps. Those of one id are adjacent and in the order of
     * holding, and the ids of a group are in the group's order.
     *
     * @param onlyIfRecoveryDue whether to skip a partition in which no held change awaits {@link
     *     Partition#recoverExpired}, at a constant cost
     */
    CompletableFuture<List<LoggedHold>> findHolds(String queueCode, String logName, boolean onlyIfRecoveryDue);
}
