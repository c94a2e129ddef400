package io.delayqueue.internal.consumer;

import io.delayqueue.internal.consumer.QueueConsumer.Phase;
import io.delayqueue.internal.support.Ticker;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import lombok.RequiredArgsConstructor;
import lombok.extern.slf4j.Slf4j;

/**
 * Drives a consumer whose handlers are still running after its stop deadline. It renews their leases, so that no other
 * consumer starts the same messages, and settles each when it returns. It runs on a daemon thread, so it delays neither
 * shutdown nor the JVM's exit.
 */
@Slf4j
@RequiredArgsConstructor
final class DetachedConsumerTask implements Runnable {

    private static final long STEP_INTERVAL_NANOS = TimeUnit.MILLISECONDS.toNanos(20);

    /** How long settlements are retried after the last handler has returned. */
    private static final long SETTLEMENT_TIMEOUT_NANOS = TimeUnit.SECONDS.toNanos(10);

    private final String queueCode;
    private final QueueConsumer consumer;
    private final Ticker ticker;

    /** Takes over the consumer, which the caller must no longer drive or close. */
    void start() {
        Thread thread = new Thread(null, this, "delayqueue-" + queueCode + "-lease-renewal", 0, false);
        thread.setDaemon(true);
        thread.start();
        log.warn(
                "Queue '{}' stopped with handlers that are still running. Their leases are renewed until they return,"
                        + " or until the Redis client or the JVM shuts down.",
                queueCode);
    }

    @Override
    public void run() {
        try {
            long lastBusyAtNanos = ticker.nanoTime();
            while (!consumer.isDrained() && ticker.nanoTime() - lastBusyAtNanos < SETTLEMENT_TIMEOUT_NANOS) {
                consumer.runStep(Phase.INTERRUPTING, ticker.nanoTime());
                Thread.interrupted();
                LockSupport.parkNanos(this, STEP_INTERVAL_NANOS);
                lastBusyAtNanos = consumer.hasBusyWorkers() ? ticker.nanoTime() : lastBusyAtNanos;
            }
        } catch (RuntimeException | Error e) {
            log.error("The leases of the running handlers of queue '{}' are no longer renewed", queueCode, e);
        } finally {
            consumer.close();
        }
    }
}
