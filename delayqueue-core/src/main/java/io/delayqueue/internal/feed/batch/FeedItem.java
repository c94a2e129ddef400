package io.delayqueue.internal.feed.batch;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.delayqueue.internal.support.LogSanitizer;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/**
 * An item that a script took from a feed's source, before decoding.
 *
 * @param id the batch id plus the item's number; stable when the batch is leased again, and sorts in source order
 * @param score the due time in epoch milliseconds, if the source has scores
 */
@SuppressWarnings("ArrayRecordComponent")
public record FeedItem(String id, Format format, double score, byte[] bytes) {

    /** Must equal FIRST_ITEM_NUMBER in include/feed/take-batch.lua. All numbers have four digits, so the ids sort. */
    private static final int FIRST_ITEM_NUMBER = 1000;

    /** The content of {@code bytes}. The ordinals must equal the constants in include/feed/collect-items.lua. */
    public enum Format {
        RAW_VALUE,
        /** An RDelayedQueue element, which wraps the value with an id and a length. */
        DELAYED_QUEUE_ELEMENT,
        /** An error message that names the hash and field holding an item that was too large to return. */
        OVERSIZED
    }

    /** Decodes the items that include/feed/collect-items.lua packed. */
    static List<FeedItem> unpackItems(String batchId, byte[] packedItems, String oversizedKey) {
        Format[] formats = Format.values();
        List<FeedItem> items = new ArrayList<>();
        ByteBuffer buffer = ByteBuffer.wrap(packedItems);
        while (buffer.hasRemaining()) {
            String id = batchId + "-" + (FIRST_ITEM_NUMBER + items.size());
            Format format = formats[buffer.get()];
            double score = buffer.getDouble();
            byte[] bytes = new byte[buffer.getInt()];
            buffer.get(bytes);
            items.add(new FeedItem(
                    id,
                    format,
                    score,
                    format == Format.OVERSIZED ? createOversizedMessage(id, bytes, oversizedKey) : bytes));
        }
        return items;
    }

    private static byte[] createOversizedMessage(String id, byte[] sizeText, String oversizedKey) {
        return "The item has %s, far over max-payload-size. It is kept whole in the hash %s, in the field %s"
                .formatted(new String(sizeText, UTF_8), LogSanitizer.quote(oversizedKey), id)
                .getBytes(UTF_8);
    }

    /** Returns this item, or throws an IllegalArgumentException with the item's location if it is oversized. */
    public FeedItem requireNotOversized() {
        if (format == Format.OVERSIZED) {
            throw new IllegalArgumentException(new String(bytes, UTF_8));
        }
        return this;
    }
}
