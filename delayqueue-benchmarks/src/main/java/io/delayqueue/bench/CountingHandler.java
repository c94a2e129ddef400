package io.delayqueue.bench;

import io.delayqueue.DelayQueueHandler;
import io.delayqueue.Delivery;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.BiConsumer;

/** A handler that runs {@code action}, and increments {@code handledCount} if it returns normally. */
record CountingHandler(String queueCode, LongAdder handledCount, BiConsumer<String, Delivery> action)
        implements DelayQueueHandler<String> {

    static CountingHandler of(String queueCode, LongAdder handledCount, int handlerMillis) {
        return new CountingHandler(
                queueCode,
                handledCount,
                handlerMillis == 0
                        ? (payload, delivery) -> {}
                        : (payload, delivery) -> LoadGenerator.sleepMillis(handlerMillis));
    }

    @Override
    public void execute(String payload, Delivery delivery) {
        action.accept(payload, delivery);
        handledCount.increment();
    }
}
