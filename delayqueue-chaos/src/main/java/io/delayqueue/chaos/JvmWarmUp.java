package io.delayqueue.chaos;

import io.delayqueue.DelayQueueHandler;
import io.delayqueue.DelayedMessage;
import io.delayqueue.Delivery;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.engine.EngineBuilder;
import java.util.concurrent.CountDownLatch;
import java.util.stream.IntStream;
import lombok.AccessLevel;
import lombok.RequiredArgsConstructor;

/**
 * Loads and compiles a consumer's code on a queue of its own. On a slow CPU that takes over a second, which would
 * otherwise be measured as the lateness of the first messages.
 */
@RequiredArgsConstructor(access = AccessLevel.PRIVATE)
final class JvmWarmUp implements DelayQueueHandler<Integer> {

    private static final int MESSAGE_COUNT = 5000;

    private final String queueCode;
    private final CountDownLatch remainingMessages = new CountDownLatch(MESSAGE_COUNT);

    static void consumeMessages(EngineBuilder builder, int nodeId) throws InterruptedException {
        JvmWarmUp handler = new JvmWarmUp("warm-up-" + nodeId);
        try (DelayQueueEngine engine = builder.handler(Integer.class, handler).build()) {
            engine.service()
                    .scheduleAll(
                            handler.queueCode,
                            IntStream.range(0, MESSAGE_COUNT)
                                    .mapToObj(DelayedMessage::of)
                                    .toList());
            engine.start();
            handler.remainingMessages.await();
        }
    }

    @Override
    public String queueCode() {
        return queueCode;
    }

    @Override
    public void execute(Integer payload, Delivery delivery) {
        remainingMessages.countDown();
    }
}
