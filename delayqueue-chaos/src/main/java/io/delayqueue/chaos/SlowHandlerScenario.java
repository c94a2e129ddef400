package io.delayqueue.chaos;

import io.delayqueue.Delivery;
import java.util.stream.Stream;

/** Schedules healthy messages whose handlers take 2 s, so that crashes interrupt them. None may be dead-lettered. */
final class SlowHandlerScenario implements Scenario {

    /** Below one consumer's concurrency, so that these messages delay no others. */
    static final int MESSAGE_COUNT = 6;

    static void scheduleSlowMessages(RecordingProducer producer) {
        Stream.generate(() -> producer.schedule(producer.nextMessageId(ScenarioType.SLOW_HANDLER), 0, 0))
                .limit(MESSAGE_COUNT)
                .toList()
                .forEach(RecordingProducer::awaitAccepted);
    }

    @Override
    public void handleMessage(long messageId, Delivery delivery) throws InterruptedException {
        Thread.sleep(2000);
    }
}
