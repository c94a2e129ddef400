package io.delayqueue.internal.spring.transaction;

import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.MessageSummary;
import io.delayqueue.Outcome;
import io.delayqueue.ScheduleResult;
import io.delayqueue.TypedQueue;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.internal.spring.transaction.log.TransactionLogs;
import io.delayqueue.internal.support.EventLoopGuard;
import java.lang.reflect.Type;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import lombok.RequiredArgsConstructor;
import org.jspecify.annotations.Nullable;

/** Routes each write to the current thread's transaction or, if there is none, directly to the engine. */
@RequiredArgsConstructor
public final class TransactionAwareDelayQueueService implements DelayQueueService {

    private final DelayQueueEngine engine;
    private final Duration inDoubtAfter;
    private final TransactionLogs transactionLogs;
    private final ExternalTransactionProvider externalTransactionProvider;
    private final boolean hasReactiveTransactionManager;

    @Override
    public ScheduleResult schedule(String queueCode, DelayedMessage message) {
        return getTargetService().schedule(queueCode, message);
    }

    @Override
    public CompletableFuture<ScheduleResult> scheduleAsync(String queueCode, DelayedMessage message) {
        return getAsyncTargetService().scheduleAsync(queueCode, message);
    }

    @Override
    public List<ScheduleResult> scheduleAll(String queueCode, List<DelayedMessage> messages) {
        return getTargetService().scheduleAll(queueCode, messages);
    }

    @Override
    public Outcome reschedule(String queueCode, String id, Duration delay) {
        return getTargetService().reschedule(queueCode, id, delay);
    }

    @Override
    public Outcome reschedule(String queueCode, String id, Instant dueAt) {
        return getTargetService().reschedule(queueCode, id, dueAt);
    }

    @Override
    public Outcome cancel(String queueCode, String id) {
        return getTargetService().cancel(queueCode, id);
    }

    @Override
    public CompletableFuture<Outcome> rescheduleAsync(String queueCode, String id, Duration delay) {
        return getAsyncTargetService().rescheduleAsync(queueCode, id, delay);
    }

    @Override
    public CompletableFuture<Outcome> rescheduleAsync(String queueCode, String id, Instant dueAt) {
        return getAsyncTargetService().rescheduleAsync(queueCode, id, dueAt);
    }

    @Override
    public CompletableFuture<Outcome> cancelAsync(String queueCode, String id) {
        return getAsyncTargetService().cancelAsync(queueCode, id);
    }

    @Override
    public Optional<MessageSummary> find(String queueCode, String id) {
        return engine.service().find(queueCode, id);
    }

    /** Lets the engine validate {@code payloadType}, and returns a typed queue that delegates to this service. */
    @Override
    public <T> TypedQueue<T> queue(String queueCode, Type payloadType) {
        return DelayQueueService.super.queue(
                engine.service().queue(queueCode, payloadType).queueCode(), payloadType);
    }

    private DelayQueueService getAsyncTargetService() {
        if (hasReactiveTransactionManager && !EventLoopGuard.isBlockingAllowed()) {
            throw new IllegalStateException("This call on the event loop thread "
                    + Thread.currentThread().getName()
                    + " cannot see a reactive transaction, and the application has a ReactiveTransactionManager."
                    + " Use ReactiveDelayQueueService, or engine.service() for a call that must act at once.");
        }
        return getTargetService();
    }

    /** Returns the current thread's transaction, or else the engine's non-transactional service. */
    DelayQueueService getTargetService() {
        DelayQueueResourceHolder resourceHolder = findCurrentResourceHolder();
        return resourceHolder == null
                ? engine.service()
                : resourceHolder.getService(engine, inDoubtAfter, transactionLogs);
    }

    private @Nullable DelayQueueResourceHolder findCurrentResourceHolder() {
        if (!DelayQueueTransactionSynchronization.isSynchronizedTransactionActive()) {
            DelayQueueTransactionSynchronization unsynchronized = UnsynchronizedTransactions.getCurrent();
            return unsynchronized != null
                    ? unsynchronized.getResourceHolder()
                    : externalTransactionProvider.getCurrentResourceHolder();
        }
        DelayQueueTransactionSynchronization synchronization = DelayQueueTransactionSynchronization.getCurrent();
        if (synchronization != null) {
            return synchronization.getResourceHolder();
        }
        DelayQueueResourceHolder resourceHolder = externalTransactionProvider.getCurrentResourceHolder();
        return resourceHolder != null
                ? resourceHolder
                : DelayQueueTransactionSynchronization.joinActiveTransaction().getResourceHolder();
    }
}
