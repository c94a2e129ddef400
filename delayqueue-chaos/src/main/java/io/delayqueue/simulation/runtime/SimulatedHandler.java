package io.delayqueue.simulation.runtime;

import io.delayqueue.Delivery;
import io.delayqueue.simulation.event.Event;
import io.delayqueue.simulation.event.EventLog;
import io.delayqueue.simulation.event.Timestamp;
import io.delayqueue.simulation.spec.InstanceSpec;
import io.delayqueue.simulation.spec.MessageSpec;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import lombok.RequiredArgsConstructor;

/** Executes each message's {@link Behavior} and records the execution. All instances of a scenario share one. */
@RequiredArgsConstructor
public final class SimulatedHandler {

    private final EventLog log;
    private final Map<Integer, MessageSpec> messagesBySerial = new ConcurrentHashMap<>();
    private final Map<Integer, AtomicInteger> executionCounts = new ConcurrentHashMap<>();
    private final Map<Integer, Runnable> hooks = new ConcurrentHashMap<>();
    private final Set<Integer> failedCallbackSerials = ConcurrentHashMap.newKeySet();

    /** Runs {@code hook} within the first execution of {@code message}. */
    public void addHook(MessageSpec message, Runnable hook) {
        hooks.put(message.serial(), hook);
    }

    void registerMessage(MessageSpec message) {
        messagesBySerial.put(message.serial(), message);
    }

    MessageSpec getMessage(int serial) {
        return Objects.requireNonNull(messagesBySerial.get(serial), () -> "No message has serial " + serial);
    }

    /** Starts a handler call. Must run on the worker thread, which has the tenant. */
    HandlerCall startCall(InstanceSpec instance, List<Integer> serials, List<Delivery> deliveries) {
        Timestamp start = log.nextTimestamp();
        List<HandlerCall.Item> items = new ArrayList<>();
        for (int i = 0; i < serials.size(); i++) {
            MessageSpec message = getMessage(serials.get(i));
            int executionIndex = executionCounts
                    .computeIfAbsent(message.serial(), serial -> new AtomicInteger())
                    .getAndIncrement();
            items.add(new HandlerCall.Item(
                    message, deliveries.get(i), message.getBehavior(executionIndex), hooks.remove(message.serial())));
        }
        return new HandlerCall(log, instance, start, TenantInterceptor.getCurrentTenant(), items);
    }

    void handleDeadLetter(int serial) {
        MessageSpec message = getMessage(serial);
        boolean failed = message.callbackFails() && failedCallbackSerials.add(serial);
        log.addInstantEvent(interval ->
                new Event.DeadListenerCalled(interval, message, TenantInterceptor.getCurrentTenant(), failed));
        if (failed) {
            throw new IllegalStateException("Simulated failure of the dead listener");
        }
    }
}
