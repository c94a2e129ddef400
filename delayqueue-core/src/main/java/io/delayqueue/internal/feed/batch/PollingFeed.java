package io.delayqueue.internal.feed.batch;

import io.delayqueue.internal.feed.FeedThread;
import io.delayqueue.internal.producer.FeedWriter;
import io.delayqueue.internal.support.retry.Futures;

/** A feed that polls an RDelayedQueue, a list or a sorted set, and moves its items into a queue in batches. */
public final class PollingFeed extends FeedThread {

    private final FeedSource source;
    private final SourcePoller poller;
    private final BatchTransfer batchTransfer;

    /** Creates the feed without starting it. */
    public PollingFeed(String queueCode, String feedName, FeedSource source, ItemReader reader, FeedWriter feedWriter) {
        super(queueCode, feedName);
        this.source = source;
        poller = new SourcePoller(source, SourcePoller.PollMode.FEED, queueCode, feedWriter.getSettings());
        batchTransfer = new BatchTransfer(poller, reader, feedWriter);
    }

    @Override
    protected long runStep() {
        return batchTransfer.transferBatch() > 0 ? 0 : poller.computePollDelayMillis();
    }

    @Override
    protected String getSourceKey() {
        return source.sourceKey();
    }

    @Override
    protected void onStop() {
        Futures.joinUninterruptibly(poller.deleteAcknowledgedBatch());
    }
}
