package io.delayqueue.internal.spring.transaction;

import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayQueueTransaction;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.internal.spring.transaction.log.TransactionLogs;
import java.time.Duration;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import lombok.RequiredArgsConstructor;
import org.springframework.transaction.reactive.TransactionContext;
import org.springframework.transaction.reactive.TransactionSynchronization;
import org.springframework.transaction.reactive.TransactionSynchronizationManager;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;

/** Finds a write's transaction: the reactive one in the subscriber's context, or else the subscribing thread's. */
@RequiredArgsConstructor
public final class ReactiveTransactionRouter implements ReactiveCallRouter {

    private final DelayQueueEngine engine;
    private final Duration inDoubtAfter;
    private final TransactionLogs transactionLogs;
    private final TransactionAwareDelayQueueService blockingService;

    @Override
    public <T> Mono<T> callInTransaction(Function<DelayQueueService, T> call, Scheduler scheduler) {
        return Mono.deferContextual(context -> context.<TransactionContext>getOrEmpty(TransactionContext.class)
                .flatMap(this::joinTransaction)
                .map(changes -> Mono.defer(() -> changes.addCall(call)).subscribeOn(scheduler))
                .orElseGet(() -> callInBlockingTransaction(call)));
    }

    private <T> Mono<T> callInBlockingTransaction(Function<DelayQueueService, T> call) {
        return blockingService.getTargetService() instanceof DelayQueueTransaction transaction
                ? Mono.just(call.apply(transaction))
                : Mono.empty();
    }

    /** A suspended transaction's synchronizations are absent from the context, so this finds only the innermost one. */
    private Optional<ReactiveTransactionChanges> joinTransaction(TransactionContext context) {
        // The context is not thread-safe, and one transaction's calls may be subscribed concurrently.
        synchronized (context) {
            Set<TransactionSynchronization> synchronizations = context.getSynchronizations();
            if (synchronizations == null || !context.isActualTransactionActive()) {
                return Optional.empty();
            }
            for (TransactionSynchronization synchronization : synchronizations) {
                if (synchronization instanceof ReactiveDelayQueueSynchronization existing
                        && existing.getChanges().belongsTo(engine)) {
                    return Optional.of(existing.getChanges());
                }
            }
            ReactiveTransactionChanges changes =
                    new ReactiveTransactionChanges(engine, inDoubtAfter, transactionLogs.createWriter(context));
            new TransactionSynchronizationManager(context)
                    .registerSynchronization(new ReactiveDelayQueueSynchronization(
                            changes, context.getResources().values()));
            return Optional.of(changes);
        }
    }
}
