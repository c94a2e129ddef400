package io.delayqueue.internal.spring.transaction;

import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayQueueTransaction;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.internal.spring.transaction.log.ReactiveLogWriter;
import io.delayqueue.internal.support.AsyncTransaction;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import lombok.RequiredArgsConstructor;
import lombok.extern.slf4j.Slf4j;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/**
 * One engine's changes in one reactive transaction. Hold, release and discard are the prepare, commit and rollback of a
 * two-phase commit in Redis. A {@link DelayQueueTransaction} accepts no call during a hold, so each call after the
 * first hold has one of its own. Thread-safe; the monitor is never held while waiting for Redis.
 */
@Slf4j
@RequiredArgsConstructor
final class ReactiveTransactionChanges {

    private enum Phase {
        BUFFERING,
        HOLDING,
        RELEASED,
        /** Discarded or left in doubt. */
        ABORTED
    }

    /** The first call after a savepoint: an index into {@link #transactions}, and a savepoint of that transaction. */
    private record Savepoint(int transactionIndex, int callIndex) {}

    private final DelayQueueEngine engine;
    private final Duration inDoubtAfter;
    private final ReactiveLogWriter logWriter;
    /** In call order. The last one is {@link #bufferingTransaction}, if that is set. */
    private final List<DelayQueueTransaction> transactions = new ArrayList<>(1);

    private final Map<String, Savepoint> savepointsByName = new HashMap<>();
    private @Nullable DelayQueueTransaction bufferingTransaction;
    private Phase phase = Phase.BUFFERING;
    /** Whether a transaction log resolves an unknown outcome. */
    private volatile boolean logged;

    /** Fails the commit, because the held changes no longer match the calls or the log rows. */
    private volatile @Nullable RuntimeException commitFailure;
    /** Serializes the steps, since a cancellation can start a rollback during a hold. It always completes normally. */
    private CompletableFuture<?> lastStep = CompletableFuture.completedFuture(null);

    boolean belongsTo(DelayQueueEngine otherEngine) {
        return engine.equals(otherEngine);
    }

    synchronized boolean isBuffering() {
        return phase == Phase.BUFFERING;
    }

    /** Applies {@code call} and emits its result. After the commit it is empty, and the call must act at once. */
    synchronized <T> Mono<T> addCall(Function<DelayQueueService, T> call) {
        if (phase == Phase.RELEASED) {
            return Mono.empty();
        }
        if (phase == Phase.ABORTED) {
            return Mono.error(new IllegalStateException("The call's transaction has ended without a confirmed commit"));
        }
        if (bufferingTransaction == null) {
            bufferingTransaction = engine.transaction(inDoubtAfter);
            transactions.add(bufferingTransaction);
        }
        T result = call.apply(bufferingTransaction);
        return phase == Phase.HOLDING ? toMono(startHold()).thenReturn(result) : Mono.just(result);
    }

    synchronized void recordSavepoint(String name) {
        savepointsByName.put(
                name,
                bufferingTransaction == null
                        ? new Savepoint(transactions.size(), 0)
                        : new Savepoint(transactions.size() - 1, bufferingTransaction.savepoint()));
    }

    synchronized void rollbackToSavepoint(String name) {
        // A savepoint that was not recorded precedes the first call.
        Savepoint savepoint = savepointsByName.getOrDefault(name, new Savepoint(0, 0));
        for (int i = savepoint.transactionIndex(); i < transactions.size(); i++) {
            DelayQueueTransaction transaction = transactions.get(i);
            int callIndex = i == savepoint.transactionIndex() ? savepoint.callIndex() : 0;
            if (transaction.equals(bufferingTransaction)) {
                transaction.rollbackTo(callIndex);
            } else if (callIndex == 0) {
                // The database removes its log row too.
                lastStep = lastStep.thenCompose(ignored -> asAsync(transaction).discardAsync());
            } else {
                commitFailure = new IllegalStateException("A reactive transaction with queue calls cannot roll back to"
                        + " savepoint '" + name + "' during its commit, because the savepoint precedes the commit");
            }
        }
    }

    /** Holds the buffered calls, and each later call immediately, with a heartbeat until completion. */
    Mono<Void> holdChanges() {
        return Mono.defer(() -> {
            // Exactly one of termination and cancellation wins, so that a commit never follows a discard.
            AtomicBoolean decided = new AtomicBoolean();
            return toMono(startHold())
                    .then(Mono.defer(this::requireCommittable))
                    .materialize()
                    .flatMap(signal -> decided.compareAndSet(false, true) ? Mono.just(signal) : Mono.never())
                    .<Void>dematerialize()
                    .doOnCancel(() -> {
                        // The commit is never sent, and Spring invokes no further callback.
                        if (decided.compareAndSet(false, true)) {
                            discardChanges().subscribe();
                        }
                    });
        });
    }

    private Mono<Void> requireCommittable() {
        RuntimeException failure = commitFailure;
        return failure == null ? Mono.empty() : Mono.error(failure);
    }

    Mono<Void> releaseChanges() {
        return completeChanges(
                Phase.RELEASED, transaction -> asAsync(transaction).releaseAsync());
    }

    Mono<Void> discardChanges() {
        return completeChanges(
                Phase.ABORTED, transaction -> asAsync(transaction).discardAsync());
    }

    Mono<Void> leaveInDoubt() {
        return completeChanges(Phase.ABORTED, transaction -> {
            if (!logged) {
                log.warn("The outcome of a reactive database transaction is unknown. Its changes are left in doubt.");
            }
            transaction.leaveInDoubt();
            return CompletableFuture.completedFuture(null);
        });
    }

    private synchronized CompletableFuture<?> startHold() {
        if (phase == Phase.BUFFERING) {
            phase = Phase.HOLDING;
        }
        DelayQueueTransaction transaction = bufferingTransaction;
        if (transaction == null) {
            return lastStep;
        }
        bufferingTransaction = null;

        transaction.keepHeld();
        CompletableFuture<Boolean> insert = logWriter.insertRow(transaction);
        CompletableFuture<?> hold = lastStep.thenCompose(ignored -> insert).thenCompose(inserted -> {
            logged = inserted;
            return asAsync(transaction).holdAsync().whenComplete((result, error) -> {
                if (error != null && inserted) {
                    // Redis may have stored the calls. After a crash, their committed row would release them.
                    commitFailure = new IllegalStateException(
                            "The transaction cannot commit, because Redis did not confirm one of its calls", error);
                }
            });
        });
        // The subscriber may handle the error and commit, which must not apply the failed calls.
        lastStep = hold.exceptionallyCompose(
                error -> asAsync(transaction).discardAsync().thenApply(ignored -> null));
        return hold;
    }

    private Mono<Void> completeChanges(Phase finalPhase, Function<DelayQueueTransaction, CompletableFuture<?>> step) {
        return Mono.defer(() -> toMono(startCompletion(finalPhase, step)));
    }

    private synchronized CompletableFuture<?> startCompletion(
            Phase finalPhase, Function<DelayQueueTransaction, CompletableFuture<?>> step) {
        if (phase == Phase.BUFFERING || phase == Phase.HOLDING) {
            phase = finalPhase;
            bufferingTransaction = null;
            for (DelayQueueTransaction transaction : transactions) {
                lastStep = lastStep.thenCompose(ignored -> step.apply(transaction));
            }
        }
        return lastStep;
    }

    private static AsyncTransaction asAsync(DelayQueueTransaction transaction) {
        return (AsyncTransaction) transaction;
    }

    /** Continues on another thread if it has to wait, so that the application's operators never delay Redis replies. */
    private static Mono<Void> toMono(CompletableFuture<?> step) {
        Mono<Void> completion = Mono.fromFuture(step, true).then();
        return step.isDone() ? completion : completion.publishOn(Schedulers.parallel());
    }
}
