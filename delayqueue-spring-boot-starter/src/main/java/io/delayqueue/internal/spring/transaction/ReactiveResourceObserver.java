package io.delayqueue.internal.spring.transaction;

import java.util.function.Supplier;
import org.reactivestreams.Publisher;
import reactor.core.publisher.Mono;
import reactor.core.publisher.SignalType;

/** Proxies the resource of one reactive transaction, and completes the queue changes if its commit fails. */
abstract class ReactiveResourceObserver<T> extends DelegatingInvocationHandler<T> {

    final ReactiveTransactionChanges changes;

    private final Object holder;
    private final ReflectiveMethod resourceSetter;
    private volatile boolean rollbackRequested;

    /** {@code resourceSetter} replaces the resource {@code target} in Spring's resource {@code holder}. */
    ReactiveResourceObserver(
            T target, Object holder, ReflectiveMethod resourceSetter, ReactiveTransactionChanges changes) {
        super(target);
        this.holder = holder;
        this.resourceSetter = resourceSetter;
        this.changes = changes;
    }

    final void attach(Class<?>... proxyInterfaces) {
        resourceSetter.invoke(holder, createProxy(proxyInterfaces));
    }

    /** Restores the original resource, which is the one that must return to its pool. */
    final void detach() {
        resourceSetter.invoke(holder, target);
    }

    final boolean isRollbackRequested() {
        return rollbackRequested;
    }

    final void onRollbackRequested() {
        rollbackRequested = true;
    }

    boolean isDefiniteRollback(Throwable commitFailure) {
        return CommitFailureClassifier.isDefiniteRollback(commitFailure);
    }

    final Mono<Void> observeCommit(Supplier<Publisher<?>> commit) {
        Mono<Void> observedCommit = Mono.defer(() -> Mono.from(commit.get()).then())
                .doFinally(signal -> {
                    if (signal == SignalType.CANCEL) {
                        changes.leaveInDoubt().subscribe();
                    }
                })
                .onErrorResume(
                        failure -> (isDefiniteRollback(failure) ? changes.discardChanges() : changes.leaveInDoubt())
                                .then(Mono.error(failure)));
        // Spring does not call beforeCommit on a synchronization that was registered during that phase.
        return changes.holdChanges().then(observedCommit);
    }
}
