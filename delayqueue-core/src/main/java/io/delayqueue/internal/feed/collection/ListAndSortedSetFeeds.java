package io.delayqueue.internal.feed.collection;

import io.delayqueue.internal.feed.FeedClient;
import io.delayqueue.internal.feed.FeedThread;
import io.delayqueue.internal.feed.batch.FeedSource;
import io.delayqueue.internal.feed.batch.ItemReader;
import io.delayqueue.internal.feed.batch.PollingFeed;
import io.delayqueue.internal.producer.FeedWriter;
import java.lang.reflect.Type;

/** Creates the feeds that read JSON items from a Redis list or sorted set. */
public final class ListAndSortedSetFeeds {

    private ListAndSortedSetFeeds() {}

    /** Creates a feed from the list {@code key}, which producers write with {@code LPUSH}. */
    public static FeedThread createListFeed(
            FeedClient client, String queueCode, String key, Type payloadType, FeedWriter feedWriter) {
        ItemReader reader = new JsonItemParser(payloadType, feedWriter.getCodec())::parseListItem;
        return new PollingFeed(queueCode, "list", FeedSource.ofList(client.scripts(), key), reader, feedWriter);
    }

    /** Creates a feed from the sorted set {@code key}, whose scores are due times in epoch milliseconds. */
    public static FeedThread createSortedSetFeed(
            FeedClient client, String queueCode, String key, Type payloadType, FeedWriter feedWriter) {
        ItemReader reader = new JsonItemParser(payloadType, feedWriter.getCodec())::parseSortedSetMember;
        return new PollingFeed(
                queueCode, "sorted-set", FeedSource.ofSortedSet(client.scripts(), key), reader, feedWriter);
    }
}
