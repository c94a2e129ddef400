package io.delayqueue.engine;

import static org.awaitility.Awaitility.await;

import io.delayqueue.DelayQueueHandler;
import io.delayqueue.Delivery;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** Records each delivery and then runs a {@link HandlerAction} supplied by the test. */
public final class RecordingHandler implements DelayQueueHandler<String> {

    public static final Duration TIMEOUT = Duration.ofSeconds(60);

    private final String queueCode;
    private final HandlerAction action;
    private final List<ReceivedMessage> receivedMessages = Collections.synchronizedList(new ArrayList<>());

    public record ReceivedMessage(String payload, Delivery delivery) {}

    public interface HandlerAction {
        void run(String payload, Delivery delivery) throws Exception;
    }

    public RecordingHandler(String queueCode) {
        this(queueCode, (payload, delivery) -> {});
    }

    public RecordingHandler(String queueCode, HandlerAction action) {
        this.queueCode = queueCode;
        this.action = action;
    }

    @Override
    public String queueCode() {
        return queueCode;
    }

    @Override
    public void execute(String payload, Delivery delivery) throws Exception {
        receivedMessages.add(new ReceivedMessage(payload, delivery));
        action.run(payload, delivery);
    }

    public List<ReceivedMessage> getReceivedMessages() {
        return new ArrayList<>(receivedMessages);
    }

    public List<String> getPayloads() {
        return getReceivedMessages().stream().map(ReceivedMessage::payload).toList();
    }

    public List<ReceivedMessage> awaitMessages(int minCount) {
        await().atMost(TIMEOUT).pollInterval(Duration.ofMillis(5)).until(() -> receivedMessages.size() >= minCount);
        return getReceivedMessages();
    }
}
