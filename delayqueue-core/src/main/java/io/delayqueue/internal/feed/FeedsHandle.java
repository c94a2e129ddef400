package io.delayqueue.internal.feed;

/** Superclass of the public {@code Feeds} that holds its {@link FeedFactory} without exposing it in the API. */
public abstract class FeedsHandle {

    final FeedFactory factory;

    /** Wraps {@code factory}. */
    protected FeedsHandle(FeedFactory factory) {
        this.factory = factory;
    }
}
