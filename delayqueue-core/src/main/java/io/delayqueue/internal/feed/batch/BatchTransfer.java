package io.delayqueue.internal.feed.batch;

import io.delayqueue.internal.producer.FeedWriter;
import io.delayqueue.internal.store.WriteCommand;
import io.delayqueue.internal.support.retry.Futures;
import io.delayqueue.internal.support.retry.Retrier;
import lombok.RequiredArgsConstructor;

/** Moves leased batches from a feed's source into the engine, and resumes after a failure. Not thread-safe. */
@RequiredArgsConstructor
public final class BatchTransfer {

    private final SourcePoller poller;
    private final ItemReader reader;
    private final FeedWriter feedWriter;
    private String bufferedBatchId = "";

    /**
     * Moves one batch and returns its item count, or 0 if no batch is available.
     *
     * @throws io.delayqueue.internal.store.StoreException if Redis fails
     */
    public int transferBatch() {
        boolean clockSkewDetected = false;
        while (true) {
            long pollStartNanos = System.nanoTime();
            LeasedBatch batch = poller.pollBatch();
            if (batch == null) {
                return 0;
            }
            bufferBatch(batch);
            // The write deadline is the lease expiry: after it, another owner may store newer items with the same ids.
            if (feedWriter.flushBefore(
                    clockSkewDetected && batch.leaseRenewed() ? WriteCommand.NO_DEADLINE : batch.leaseExpiryMillis())) {
                completeBatch();
                return batch.items().size();
            }
            // If the deadline was missed before the lease duration elapsed locally, the queue's Cluster node has a
            // clock that is ahead of the source's node. The retry then has no deadline, if it renews the lease.
            clockSkewDetected = System.nanoTime() - pollStartNanos
                    < poller.getLeaseDuration().toNanos();
        }
    }

    /**
     * Decodes {@code batch} into {@code feedWriter}. The existing buffer is kept only if this owner has held the lease
     * continuously, because another owner may have stored part of the batch.
     */
    private void bufferBatch(LeasedBatch batch) {
        if (!batch.leaseRenewed() || !batch.batchId().equals(bufferedBatchId)) {
            bufferedBatchId = "";
            feedWriter.clear();
            reader.readInto(feedWriter, batch.items());
            bufferedBatchId = batch.batchId();
        }
    }

    private void completeBatch() {
        poller.acknowledgeBatch();
        if (feedWriter.hasPendingDeadLetterEvents()) {
            Futures.joinUninterruptibly(
                    Retrier.retryWithDefaultTimeout(poller::deleteAcknowledgedBatch, failure -> {}));
            feedWriter.publishDeadLetterEvents();
        }
    }
}
