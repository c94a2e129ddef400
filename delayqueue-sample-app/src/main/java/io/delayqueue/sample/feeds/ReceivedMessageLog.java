package io.delayqueue.sample.feeds;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import org.springframework.stereotype.Component;

/** Keeps the last {@link #MAX_MESSAGE_COUNT} payloads that the handlers received. */
@Component
final class ReceivedMessageLog {

    private static final int MAX_MESSAGE_COUNT = 100;

    private final Deque<ReceivedMessage> recentMessages = new ArrayDeque<>();

    record ReceivedMessage(String queue, Object payload) {}

    synchronized void add(String queue, Object payload) {
        if (recentMessages.size() == MAX_MESSAGE_COUNT) {
            recentMessages.remove();
        }
        recentMessages.add(new ReceivedMessage(queue, payload));
    }

    synchronized List<ReceivedMessage> getMessages() {
        return List.copyOf(recentMessages);
    }
}
