package io.delayqueue.internal.store;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Estimates the size of a whole message, on the heap or in a request. Every byte limit counts messages with it. */
public interface MessageSize {

    /**
     * The maximum size of the messages in one buffer: 1/8 of the maximum heap, since several buffers can be full at
     * once, and a deserialized payload takes several times its size.
     */
    long HEAP_BUDGET_BYTES = Runtime.getRuntime().maxMemory() / 8;

    /** The approximate size of the objects that hold and track one message. */
    int MESSAGE_OVERHEAD_BYTES = 384;

    /** The size of a map entry, and of two strings without their characters. */
    int HEADER_OVERHEAD_BYTES = 128;

    /** The size of a {@link Duration} and of the reference to it. */
    int DURATION_BYTES = 32;

    /** Returns the size of a message's id, error, payload, headers and options, and of the objects that hold them. */
    static int estimateBytes(String id, @Nullable MessageBody body, @Nullable String error) {
        int sizeBytes = MESSAGE_OVERHEAD_BYTES + estimateTextBytes(id) + estimateTextBytes(error);
        if (body == null) {
            return sizeBytes;
        }
        if (!body.headers().isEmpty()) {
            for (Map.Entry<String, String> header : body.headers().entrySet()) {
                sizeBytes += HEADER_OVERHEAD_BYTES
                        + estimateTextBytes(header.getKey())
                        + estimateTextBytes(header.getValue());
            }
        }
        SerializedRecurrence series = body.options().series();
        List<Duration> retryDelays = body.options().retryDelays();
        return sizeBytes
                + (retryDelays == null ? 0 : DURATION_BYTES * retryDelays.size())
                + body.payload().length
                + estimateTextBytes(body.options().group())
                + (series == null ? 0 : series.rule().length + series.recurrenceState().length);
    }

    /** Returns an upper bound: unless {@code text} is ASCII, a char takes up to 2 bytes on the heap and 3 in UTF-8. */
    private static int estimateTextBytes(@Nullable String text) {
        if (text == null) {
            return 0;
        }
        int combinedBits = 0;
        for (int i = 0; i < text.length(); i++) {
            combinedBits |= text.charAt(i);
        }
        return combinedBits < 0x80 ? text.length() : 3 * text.length();
    }
}
