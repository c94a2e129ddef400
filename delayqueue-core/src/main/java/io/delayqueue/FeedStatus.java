package io.delayqueue;

import org.jspecify.annotations.Nullable;

/**
 * The health of one of this instance's running feeds. A feed transfers items from another Redis structure into a queue.
 *
 * @param queueCode the target queue
 * @param feed the feed's type: {@code utility}, {@code redisson}, {@code list}, {@code sorted-set} or
 *     {@code key-expiry}
 * @param problem why the feed is not working, such as an outage or missing key expiry notifications; null if it works
 */
public record FeedStatus(
        String queueCode, String feed, @Nullable String problem) {

    /** Returns whether {@code problem} is null. */
    public boolean healthy() {
        return problem == null;
    }
}
