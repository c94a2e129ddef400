package io.delayqueue.internal.feed.redisson;

import io.delayqueue.PayloadCodec;
import io.delayqueue.internal.feed.batch.FeedItem;
import io.delayqueue.internal.feed.batch.ItemReader;
import io.delayqueue.internal.support.Validation;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Instant;
import java.util.Arrays;
import lombok.RequiredArgsConstructor;
import org.jspecify.annotations.Nullable;
import org.redisson.client.codec.Codec;

/** Converts the values of an RDelayedQueue to messages with JSON payloads. */
@RequiredArgsConstructor
public final class RedissonItemDecoder implements ItemReader {

    /** Null for the default queues of {@code RedisDelayQueueUtil}, whose values are already JSON. */
    private final @Nullable Codec redissonCodec;

    private final PayloadCodec payloadCodec;

    @Override
    public Message read(FeedItem item) {
        double maxDueMillis = (double) System.currentTimeMillis()
                + Validation.MAX_DURATION.plusDays(1).toMillis();
        if (item.score() < 0 || item.score() > maxDueMillis) {
            throw new IllegalArgumentException("The element has no due time within 100 years");
        }
        long dueMillis = (long) Math.ceil(item.score());
        try {
            return new Message(item.id(), dueMillis, toJson(extractValue(item)));
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException(
                    e.getMessage() + ". It was due at " + Instant.ofEpochMilli(dueMillis), e);
        }
    }

    byte[] toJson(byte[] value) {
        return redissonCodec == null ? value : payloadCodec.write(RedissonCodecs.decode(redissonCodec, value));
    }

    static byte[] extractValue(FeedItem item) {
        byte[] value = item.format() == FeedItem.Format.DELAYED_QUEUE_ELEMENT
                ? extractElementValue(item.bytes())
                : item.bytes();
        if (value == null) {
            throw new IllegalArgumentException("The element has neither of RDelayedQueue's layouts");
        }
        return value;
    }

    /**
     * Returns the value in an RDelayedQueue element, or null if the element is malformed. An element is an id, the
     * value's length (8 bytes) and the value. The id is 8 bytes up to Redisson 3.21.0, and has a 1-byte length prefix
     * in later versions. The layout is identified by which length field matches the remaining bytes.
     */
    public static byte @Nullable [] extractElementValue(byte[] element) {
        ByteBuffer buffer = ByteBuffer.wrap(element).order(ByteOrder.LITTLE_ENDIAN);
        for (int idLength : new int[] {element.length > 0 && element[0] == 8 ? 9 : 8, 8}) {
            int valueOffset = idLength + Long.BYTES;
            if (valueOffset <= element.length && buffer.getLong(idLength) == element.length - valueOffset) {
                return Arrays.copyOfRange(element, valueOffset, element.length);
            }
        }
        return null;
    }
}
