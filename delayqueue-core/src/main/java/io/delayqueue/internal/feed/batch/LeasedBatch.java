package io.delayqueue.internal.feed.batch;

import java.util.List;

/**
 * A batch of items that one {@link SourcePoller} has leased from a feed's source.
 *
 * @param leaseExpiryMillis when another poller may lease the batch, in epoch milliseconds on Redis's clock
 * @param leaseRenewed whether this poller already held the batch, and no other poller has leased it since
 */
public record LeasedBatch(String batchId, List<FeedItem> items, long leaseExpiryMillis, boolean leaseRenewed)
        implements FeedSource.PollResult {}
