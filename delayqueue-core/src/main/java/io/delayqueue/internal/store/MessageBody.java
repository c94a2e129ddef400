package io.delayqueue.internal.store;

import java.util.Map;
import lombok.With;

/** The headers, serialized payload and options of a message. {@code payload} is shared, and must not be modified. */
@SuppressWarnings("ArrayRecordComponent")
@With
public record MessageBody(Map<String, String> headers, byte[] payload, MessageOptions options) {

    /** Creates a body with no options. */
    public MessageBody(Map<String, String> headers, byte[] payload) {
        this(headers, payload, MessageOptions.NONE);
    }

    @Override
    public String toString() {
        return "MessageBody[" + payload.length + " payload bytes, " + headers.size() + " headers]";
    }
}
