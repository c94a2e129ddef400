package io.delayqueue.internal.spring.transaction;

import io.delayqueue.internal.spring.support.OptionalClass;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.springframework.core.PriorityOrdered;
import org.springframework.transaction.reactive.TransactionSynchronization;
import reactor.core.publisher.Mono;

/**
 * Binds queue changes to one reactive transaction: holds (prepares) them in Redis before the database commit, and
 * releases (commits) or discards them on completion. It has the highest precedence, so that the messages are already
 * released when other after-commit callbacks run.
 */
final class ReactiveDelayQueueSynchronization implements TransactionSynchronization, PriorityOrdered {

    private static final boolean R2DBC_PRESENT = OptionalClass.SPRING_R2DBC.isPresent();

    private final ReactiveTransactionChanges changes;
    private final Collection<Object> transactionResources;
    private final List<ReactiveResourceObserver<?>> observers = new CopyOnWriteArrayList<>();
    private volatile boolean holdFailed;

    /** {@code transactionResources} is a live view of the resources in the transaction's context. */
    ReactiveDelayQueueSynchronization(ReactiveTransactionChanges changes, Collection<Object> transactionResources) {
        this.changes = changes;
        this.transactionResources = transactionResources;
        if (R2DBC_PRESENT) {
            observers.addAll(R2dbcConnectionObserver.attachAll(transactionResources, changes));
        }
    }

    ReactiveTransactionChanges getChanges() {
        return changes;
    }

    @Override
    public int getOrder() {
        return HIGHEST_PRECEDENCE;
    }

    @Override
    public Mono<Void> beforeCommit(boolean readOnly) {
        return changes.holdChanges().doOnError(failure -> holdFailed = true);
    }

    /** MongoDB has no savepoints to observe, so the application's operations are not given a proxy. */
    @Override
    public Mono<Void> beforeCompletion() {
        return Mono.fromRunnable(() -> observers.addAll(MongoSessionObserver.attachAll(transactionResources, changes)));
    }

    @Override
    public Mono<Void> afterCommit() {
        return changes.releaseChanges();
    }

    @Override
    public Mono<Void> afterCompletion(int status) {
        return Mono.defer(() -> {
            observers.forEach(ReactiveResourceObserver::detach);
            if (status == STATUS_COMMITTED) {
                return changes.releaseChanges();
            }
            // STATUS_ROLLED_BACK proves nothing, because it also follows a commit whose reply was lost. If an observer
            // saw the commit fail, it has already completed the changes, and neither call has an effect.
            return isCommitUnsent() ? changes.discardChanges() : changes.leaveInDoubt();
        });
    }

    private boolean isCommitUnsent() {
        return changes.isBuffering()
                || holdFailed
                || observers.stream().anyMatch(ReactiveResourceObserver::isRollbackRequested);
    }
}
