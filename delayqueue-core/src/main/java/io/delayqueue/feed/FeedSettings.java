package io.delayqueue.feed;

import io.delayqueue.internal.support.LogSanitizer;
import lombok.Builder;
import org.jspecify.annotations.Nullable;
import org.redisson.client.codec.Codec;

/**
 * The feed settings of one queue. A feed moves items that other programs write to Redis into the queue. Start from
 * {@code FeedSettings.NONE.toBuilder()}. An invalid value throws an {@link IllegalArgumentException} whose message
 * begins with the setting's name.
 *
 * @param redisson whether to use an existing application's RDelayedQueue, whose deque is named by the queue code alone
 * @param redissonCodec the codec of that RDelayedQueue; null for the client's default codec
 * @param listKey the Redis key of a list that producers push to; the client's NameMapper is not applied
 * @param sortedSetKey the Redis key of a sorted set that producers add to; the client's NameMapper is not applied
 * @param expiryPrefix the prefix of the keys whose expiry is delivered; {@code *} for all keys except this library's
 * @param configureRedis whether to add missing flags to {@code notify-keyspace-events} with {@code CONFIG SET}
 */
@Builder(toBuilder = true, builderMethodName = "")
public record FeedSettings(
        boolean redisson,
        @Nullable Codec redissonCodec,
        @Nullable String listKey,
        @Nullable String sortedSetKey,
        @Nullable String expiryPrefix,
        boolean configureRedis) {

    /** Enables no feed. The feed from {@link RedisDelayQueueUtil} needs no setting, and still runs. */
    public static final FeedSettings NONE = new FeedSettings(false, null, null, null, null, false);

    /** Validates the settings. */
    public FeedSettings {
        requireText("list.key", listKey);
        requireText("sorted-set.key", sortedSetKey);
        requireText("key-expiry.prefix", expiryPrefix);
        if (listKey != null && listKey.equals(sortedSetKey)) {
            throw new IllegalArgumentException(
                    "sorted-set.key must differ from list.key, but both are " + LogSanitizer.quote(listKey));
        }
        if (expiryPrefix != null
                && expiryPrefix.substring(0, expiryPrefix.length() - 1).contains("*")) {
            throw new IllegalArgumentException("key-expiry.prefix must be the start of a key, not a pattern, but is "
                    + LogSanitizer.quote(expiryPrefix));
        }
    }

    private static void requireText(String name, @Nullable String value) {
        if (value != null && value.isBlank()) {
            throw new IllegalArgumentException(name + " must not be empty");
        }
    }
}
