package io.delayqueue.internal.spring.transaction;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.delayqueue.spring.ReactiveDelayQueueService;
import io.r2dbc.spi.ConnectionFactories;
import java.time.Duration;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.springframework.dao.DataAccessResourceFailureException;
import org.springframework.r2dbc.connection.R2dbcTransactionManager;
import org.springframework.transaction.ReactiveTransactionManager;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.reactive.AbstractReactiveTransactionManager;
import org.springframework.transaction.reactive.GenericReactiveTransaction;
import org.springframework.transaction.reactive.TransactionSynchronization;
import org.springframework.transaction.reactive.TransactionSynchronizationManager;
import org.springframework.transaction.reactive.TransactionalOperator;
import reactor.core.Disposable;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;

/** Tests the reactive commits that are cancelled or fail after the hold. */
class ReactiveOutcomeTest extends AbstractOutcomeTest {

    private final ReactiveDelayQueueService reactiveService = context.getBean(ReactiveDelayQueueService.class);
    private final Mono<?> scheduleAndCancel =
            reactiveService.schedule(queueCode, "new", Duration.ZERO).then(reactiveService.cancel(queueCode, "old"));
    private final R2dbcTransactionManager r2dbcManager =
            new R2dbcTransactionManager(ConnectionFactories.get("r2dbc:h2:mem:///outcome"));

    @Test
    void cancellationBetweenHoldAndCommitLosesNothing() {
        Sinks.Empty<Void> commitPermit = Sinks.empty();
        Disposable subscription = transact(r2dbcManager, registerBeforeCommit(commitPermit::asMono))
                .subscribe();
        await().atMost(RecordingHandler.TIMEOUT).until(() -> commitPermit.currentSubscriberCount() == 1);
        assertThat(recordingHandler.getCounts().held()).isEqualTo(2);

        subscription.dispose();
        commitPermit.tryEmitEmpty();

        assertThat(recordingHandler.drainQueue()).containsExactly("new");
    }

    @Test
    void callbackFailureAfterHoldDiscardsChanges() {
        Mono<Void> registration = registerBeforeCommit(() -> Mono.error(new IllegalStateException("Invalid order")));

        assertThatThrownBy(transact(r2dbcManager, registration)::block).hasMessage("Invalid order");

        assertDelivered("old");
    }

    @Test
    void lostCommitReplyOfUnobservedManagerLeavesChangesInDoubt() {
        assertThatThrownBy(transact(new ReplyLosingTransactionManager(), Mono.empty())::block)
                .hasMessage("The reply to the commit was lost");

        assertInDoubt();
    }

    @Test
    void rollbackOfUnobservedManagerDiscardsChanges() {
        Mono<Void> failure = Mono.error(new IllegalStateException("Invalid order"));

        assertThatThrownBy(transact(new ReplyLosingTransactionManager(), failure)::block)
                .hasMessage("Invalid order");

        assertDelivered("old");
    }

    private Mono<Void> transact(ReactiveTransactionManager manager, Mono<Void> lastStep) {
        return TransactionalOperator.create(manager).transactional(scheduleAndCancel.then(lastStep));
    }

    private static Mono<Void> registerBeforeCommit(Supplier<Mono<Void>> callback) {
        return TransactionSynchronizationManager.forCurrentTransaction()
                .doOnNext(manager -> manager.registerSynchronization(new TransactionSynchronization() {
                    @Override
                    public Mono<Void> beforeCommit(boolean readOnly) {
                        return callback.get();
                    }
                }))
                .then();
    }

    /** Fails each commit with a translated exception, after which Spring reports a rollback. */
    @SuppressWarnings("serial")
    private static final class ReplyLosingTransactionManager extends AbstractReactiveTransactionManager {

        @Override
        protected Object doGetTransaction(TransactionSynchronizationManager manager) {
            return new Object();
        }

        @Override
        protected Mono<Void> doBegin(
                TransactionSynchronizationManager manager, Object transaction, TransactionDefinition definition) {
            return Mono.empty();
        }

        @Override
        protected Mono<Void> doCommit(TransactionSynchronizationManager manager, GenericReactiveTransaction status) {
            return Mono.error(new DataAccessResourceFailureException("The reply to the commit was lost"));
        }

        @Override
        protected Mono<Void> doRollback(TransactionSynchronizationManager manager, GenericReactiveTransaction status) {
            return Mono.empty();
        }
    }
}
