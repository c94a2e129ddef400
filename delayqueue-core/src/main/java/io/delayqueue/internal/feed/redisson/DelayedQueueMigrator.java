package io.delayqueue.internal.feed.redisson;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.delayqueue.DelayQueueException;
import io.delayqueue.DelayQueueSetupException;
import io.delayqueue.internal.feed.batch.BatchTransfer;
import io.delayqueue.internal.feed.batch.SourcePoller;
import io.delayqueue.internal.producer.FeedWriter;
import io.delayqueue.internal.store.StoreException;
import io.delayqueue.internal.support.LogSanitizer;
import io.delayqueue.internal.support.retry.Retrier;
import java.util.List;
import lombok.extern.slf4j.Slf4j;

/** Moves all values of an RDelayedQueue and its deque into the engine, on the caller's thread. */
@Slf4j
public final class DelayedQueueMigrator {

    private DelayedQueueMigrator() {}

    /** Migrates {@code queue}, and returns the item count, including those that {@code feedWriter} dead-lettered. */
    public static long migrateQueue(RedissonDelayedQueue queue, String queueCode, FeedWriter feedWriter) {
        RedissonItemDecoder decoder = new RedissonItemDecoder(queue.codec(), feedWriter.getCodec());
        RedissonDelayedQueue.ValueSample sample = Retrier.retryAndWait(
                () -> queue.sampleValues(feedWriter.getSettings().maxPayloadSize()));
        requireReadable(queue.source().sourceKey(), decoder, sample.values());
        String migrationDescription =
                "RDelayedQueue " + LogSanitizer.quote(queue.source().sourceKey()) + " to queue '" + queueCode + "'";
        log.info("Migrating {}: {} values", migrationDescription, sample.totalCount());

        SourcePoller poller =
                new SourcePoller(queue.source(), SourcePoller.PollMode.MIGRATE, queueCode, feedWriter.getSettings());
        BatchTransfer batchTransfer = new BatchTransfer(poller, decoder, feedWriter);
        long totalItemCount = 0;
        long lastLogNanos = System.nanoTime();
        for (int batchSize = transferBatchWithRetry(batchTransfer, poller);
                batchSize > 0 || poller.isLeasedByOtherOwner();
                batchSize = transferBatchWithRetry(batchTransfer, poller)) {
            totalItemCount += batchSize;
            if (System.nanoTime() - lastLogNanos > SECONDS.toNanos(1)) {
                lastLogNanos = System.nanoTime();
                log.info(
                        "Migrating {}: {} of {} values moved",
                        migrationDescription,
                        totalItemCount,
                        sample.totalCount());
            }
        }
        log.info(
                "Migrated {}: {} messages, and {} unreadable",
                migrationDescription,
                totalItemCount - feedWriter.getDeadLetterCount(),
                feedWriter.getDeadLetterCount());
        return totalItemCount;
    }

    private static int transferBatchWithRetry(BatchTransfer batchTransfer, SourcePoller poller) {
        long deadlineNanos = System.nanoTime() + Retrier.RETRY_TIMEOUT.toNanos();
        try {
            for (int failureCount = 1; !Thread.interrupted(); failureCount++) {
                try {
                    int batchSize = batchTransfer.transferBatch();
                    MILLISECONDS.sleep(
                            batchSize == 0 && poller.isLeasedByOtherOwner() ? poller.computePollDelayMillis() : 0);
                    return batchSize;
                } catch (StoreException failure) {
                    if (failure.getKind() != StoreException.Kind.TRANSIENT || System.nanoTime() - deadlineNanos > 0) {
                        throw new DelayQueueException(
                                failure.getMessage() + " Call migrate again to resume.", true, failure);
                    }
                    NANOSECONDS.sleep(Retrier.computeBackoffNanos(failureCount));
                }
            }
            throw new InterruptedException();
        } catch (InterruptedException e) {
            poller.deleteAcknowledgedBatch();
            Thread.currentThread().interrupt();
            throw new DelayQueueException("The migration was interrupted. Call migrate again to resume.", true, e);
        }
    }

    /** Throws if no sampled value can be decoded, because a wrong codec would dead-letter the whole queue. */
    private static void requireReadable(String dequeName, RedissonItemDecoder decoder, List<byte[]> values) {
        String lastErrorMessage = null;
        for (byte[] value : values) {
            try {
                decoder.toJson(value);
                return;
            } catch (IllegalArgumentException e) {
                lastErrorMessage = e.getMessage();
            }
        }
        if (lastErrorMessage != null) {
            throw new DelayQueueSetupException(
                    "Nothing was migrated from %s. %s.".formatted(LogSanitizer.quote(dequeName), lastErrorMessage),
                    "Specify the codec that wrote the values, and keep their classes. Redisson 3.13 to 3.18 wrote with"
                            + " MarshallingCodec by default, which exists only under Redisson 3.");
        }
    }
}
