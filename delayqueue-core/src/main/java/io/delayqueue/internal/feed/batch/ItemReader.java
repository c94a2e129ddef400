package io.delayqueue.internal.feed.batch;

import io.delayqueue.internal.producer.FeedWriter;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Converts the raw items of a feed to messages. */
public interface ItemReader {

    /** A message to schedule, with its due time in epoch milliseconds and its payload as JSON. */
    @SuppressWarnings("ArrayRecordComponent")
    record Message(
            String id,
            long dueMillis,
            byte[] json,
            @Nullable String group) {

        /** Creates a message without a group. */
        public Message(String id, long dueMillis, byte[] json) {
            this(id, dueMillis, json, null);
        }
    }

    /** Converts {@code item}, or throws an IllegalArgumentException whose message does not quote the payload. */
    Message read(FeedItem item);

    /** Adds each item to {@code feedWriter} as a message, or as a dead letter if it cannot be converted. */
    default void readInto(FeedWriter feedWriter, List<FeedItem> items) {
        for (FeedItem item : items) {
            try {
                Message message = read(item.requireNotOversized());
                feedWriter.addMessage(message.id(), message.dueMillis(), message.json(), message.group());
            } catch (IllegalArgumentException e) {
                feedWriter.addDeadLetter(item.id(), item.bytes(), String.valueOf(e.getMessage()));
            } catch (RuntimeException | LinkageError | StackOverflowError e) {
                // A retry would fail in the same way, and block all later items.
                String errorMessage = "The item cannot be read: " + e.getClass().getName();
                feedWriter.addDeadLetter(item.id(), item.bytes(), errorMessage);
            }
        }
    }
}
