package io.delayqueue;

import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A message with its headers and payload.
 *
 * @param error the last error with its stack trace, or null
 * @param payload the stored bytes: JSON, unless the message is an item that a feed could not parse
 */
@SuppressWarnings("ArrayRecordComponent")
public record MessageDetails(
        MessageSummary summary, @Nullable String error, Map<String, String> headers, byte[] payload) {

    @Override
    public String toString() {
        return "MessageDetails[" + summary.state() + ", " + payload.length + " bytes]";
    }
}
