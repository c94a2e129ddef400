package io.delayqueue.simulation.runtime;

import io.delayqueue.Batch;
import io.delayqueue.Delivery;
import io.delayqueue.simulation.event.EventLog;
import io.delayqueue.simulation.event.Execution;
import io.delayqueue.simulation.event.Interval;
import io.delayqueue.simulation.event.Timestamp;
import io.delayqueue.simulation.spec.Behavior;
import io.delayqueue.simulation.spec.HandlerResult;
import io.delayqueue.simulation.spec.InstanceSpec;
import io.delayqueue.simulation.spec.MessageSpec;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import lombok.RequiredArgsConstructor;
import org.jspecify.annotations.Nullable;

/** One call of a listener method, with one message or a batch. */
@RequiredArgsConstructor
final class HandlerCall {

    private final EventLog log;
    private final InstanceSpec instance;
    private final Timestamp start;
    private final @Nullable String contextTenant;
    private final List<Item> items;

    record Item(
            MessageSpec message,
            Delivery delivery,
            Behavior behavior,
            @Nullable Runnable hook) {

        boolean hasError() {
            return behavior.result() != HandlerResult.RETURN;
        }

        RuntimeException createError() {
            return SimulatedErrors.createError(behavior, message.serial(), delivery.scheduledFor());
        }
    }

    /** Does the work, records an execution for each message, and then returns or throws as the behaviors say. */
    void execute(@Nullable Batch<?> batch) {
        items.stream().map(Item::hook).filter(Objects::nonNull).forEach(Runnable::run);
        boolean interrupted = simulateWork(items.stream()
                .map(Item::behavior)
                .max(Comparator.comparingInt(Behavior::workMillis))
                .orElseThrow());
        Predicate<Item> isThrown =
                item -> item.hasError() && (batch == null || item.behavior().throwsFromBatch());
        Optional<Item> thrownItem = items.stream().filter(isThrown).findFirst();
        Interval interval = log.endInterval(start);
        for (int i = 0; i < items.size(); i++) {
            Item item = items.get(i);
            Behavior effectiveBehavior = item.behavior();
            if (batch != null && item.hasError() && !isThrown.test(item)) {
                batch.fail(i, item.createError());
            } else if (thrownItem.isPresent()) {
                effectiveBehavior = getEffectOnBatch(thrownItem.get().behavior());
            }
            recordExecution(item, interval, effectiveBehavior, interrupted);
        }
        if (thrownItem.isPresent()) {
            throw thrownItem.get().createError();
        }
    }

    private Behavior getEffectOnBatch(Behavior thrown) {
        boolean hasDelay = thrown.result() == HandlerResult.POSTPONE || thrown.result() == HandlerResult.RETRY_AFTER;
        return hasDelay || items.size() == 1 ? thrown : Behavior.of(HandlerResult.BATCH_FAILURE);
    }

    /** Returns whether the thread was interrupted. */
    private static boolean simulateWork(Behavior behavior) {
        long deadlineNanos = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(behavior.workMillis());
        boolean interrupted = false;
        while (deadlineNanos - System.nanoTime() > 0 && (!interrupted || behavior.ignoresInterrupts())) {
            try {
                TimeUnit.NANOSECONDS.sleep(deadlineNanos - System.nanoTime());
            } catch (InterruptedException e) {
                interrupted = true;
            }
        }
        return interrupted;
    }

    private void recordExecution(Item item, Interval interval, Behavior behavior, boolean interrupted) {
        Delivery delivery = item.delivery();
        log.addEvent(Execution.builder()
                .interval(interval)
                .message(item.message())
                .instance(instance)
                .id(delivery.id())
                .group(delivery.group().orElse(null))
                .attempt(delivery.attempt())
                .dueAtMillis(delivery.dueAt().toEpochMilli())
                .scheduledForMillis(delivery.scheduledFor().toEpochMilli())
                .contextTenant(contextTenant)
                .batchSize(items.size())
                .result(behavior.result())
                .delayMillis(behavior.delayMillis())
                .interrupted(interrupted)
                .inDoubt(delivery.inDoubt())
                .build());
    }
}
