package io.delayqueue.internal.event;

import io.delayqueue.DelayQueueEvent;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import lombok.RequiredArgsConstructor;

/** Passes one queue's events to its listeners and to the log, on an executor that must run tasks in order. */
@RequiredArgsConstructor
public final class EventPublisher {

    private final List<Consumer<DelayQueueEvent>> listeners;
    private final DeliveryFailureLogger failureLogger;
    private final Executor executor;

    /** Calls each listener and then logs the event. An exception from a listener is logged and does not propagate. */
    public void publish(DelayQueueEvent event) {
        executor.execute(() -> {
            for (Consumer<DelayQueueEvent> listener : listeners) {
                try {
                    listener.accept(event);
                } catch (RuntimeException | Error e) {
                    failureLogger.logListenerFailure(event, e);
                }
            }
            failureLogger.logEvent(event);
        });
    }

    /** Runs {@code logAction} on the executor, for a log line that has no corresponding event. */
    public void submitLog(Consumer<DeliveryFailureLogger> logAction) {
        executor.execute(() -> logAction.accept(failureLogger));
    }
}
