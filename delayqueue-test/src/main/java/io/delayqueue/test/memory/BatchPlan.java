package io.delayqueue.test.memory;

import io.delayqueue.internal.store.BatchClaimOptions;
import io.delayqueue.internal.store.GroupClaimOptions;
import java.util.HashMap;
import java.util.Map;

/** The batches of one claim for a batch handler. It mirrors {@code include/select-batches.lua}, except for sizes. */
final class BatchPlan {

    /** The request's options, with {@code maxClaimsPerGroup} reduced to what the first batches cannot use. */
    final GroupClaimOptions groupOptions;

    private final BatchClaimOptions options;

    /** The number of messages in each batch that is not full, by batch key. */
    private final Map<Map<String, String>, Integer> openBatchSizes = new HashMap<>();

    private int newBatchCount;
    private int remainingSkips = BatchClaimOptions.INITIAL_SKIPS;

    BatchPlan(BatchClaimOptions options, int batchCount, GroupClaimOptions groupOptions) {
        this.groupOptions = groupOptions;
        this.options = options;
        this.newBatchCount = batchCount;
    }

    /**
     * Adds a message to an open batch or to a new one. Returns false if neither is possible. A message that follows
     * another of its ordered group runs on that one's worker, so it always fits.
     */
    boolean addMessage(MessageRecord message, boolean followsSelectedMessage) {
        if (followsSelectedMessage && message.getGroup() != null && groupOptions.concurrency() == 1) {
            return true;
        }
        Map<String, String> batchKey = options.computeBatchKey(message.toClaimedMessage("", 0));
        if (!openBatchSizes.containsKey(batchKey)) {
            if (newBatchCount == 0) {
                remainingSkips--;
                return false;
            }
            newBatchCount--;
        } else {
            remainingSkips += BatchClaimOptions.SKIPS_PER_MESSAGE;
        }
        if (batchKey != null && openBatchSizes.merge(batchKey, 1, Integer::sum) == options.size()) {
            openBatchSizes.remove(batchKey);
        }
        return true;
    }

    void disallowNewBatches() {
        newBatchCount = 0;
    }

    boolean isComplete() {
        return (newBatchCount == 0 && openBatchSizes.isEmpty()) || remainingSkips <= 0;
    }
}
