package io.delayqueue.internal.spring.transaction;

import static org.awaitility.Awaitility.await;

import io.delayqueue.DelayQueueHandler;
import io.delayqueue.Delivery;
import io.delayqueue.QueueCounts;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.internal.engine.Engine;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;

/**
 * Records the payloads of one queue. The engine's consumers must be disabled, so that messages are delivered only when
 * the test calls {@link #drainQueue}.
 */
final class RecordingHandler implements DelayQueueHandler<String> {

    static final Duration TIMEOUT = Duration.ofSeconds(60);

    private final DelayQueueEngine engine;
    private final String queueCode;
    private final List<String> receivedPayloads = new CopyOnWriteArrayList<>();

    RecordingHandler(DelayQueueEngine engine) {
        this(engine, UUID.randomUUID().toString());
    }

    RecordingHandler(DelayQueueEngine engine, String queueCode) {
        this.engine = engine;
        this.queueCode = queueCode;
        engine.handler(String.class, this);
    }

    @Override
    public String queueCode() {
        return queueCode;
    }

    @Override
    public void execute(String payload, Delivery delivery) {
        receivedPayloads.add(delivery.inDoubt() ? payload + " in doubt" : payload);
    }

    QueueCounts getCounts() {
        return engine.count(queueCode);
    }

    /** Delivers messages until the queue is empty and returns their payloads, with " in doubt" appended if flagged. */
    List<String> drainQueue() {
        await().atMost(TIMEOUT)
                .pollInterval(Duration.ofMillis(2))
                .until(() -> Engine.unwrap(engine).processNext(Runnable::run) < 0
                        && getCounts().equals(QueueCounts.EMPTY));
        return receivedPayloads;
    }
}
