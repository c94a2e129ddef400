package io.delayqueue.internal.spring.transaction;

import static io.delayqueue.Outcome.CREATED;
import static io.delayqueue.Outcome.DEFERRED;
import static io.delayqueue.Outcome.RESCHEDULED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.springframework.transaction.annotation.Propagation.NESTED;
import static org.springframework.transaction.annotation.Propagation.REQUIRED;
import static org.springframework.transaction.annotation.Propagation.REQUIRES_NEW;

import io.delayqueue.DelayedMessage;
import io.delayqueue.Outcome;
import io.delayqueue.QueueCounts;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.dao.OptimisticLockingFailureException;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** Tests writes from commit and rollback callbacks, during which Spring still reports the transaction as active. */
@ParameterizedClass(name = "managerIsBean={0}, hasEarlierWrite={1}")
@CsvSource({"true, true", "true, false", "false, true", "false, false"})
class TransactionCallbackTest extends AbstractTransactionTest {

    private final boolean hasEarlierWrite;
    private final boolean synchronizationRegistered;
    private final List<Outcome> outcomes = new ArrayList<>();

    enum BeforeCommitHook {
        BEFORE_COMMIT,
        LISTENER,
        BEFORE_COMPLETION,
        FLUSH
    }

    enum AfterCommitHook {
        AFTER_COMMIT,
        AFTER_COMPLETION,
        LISTENER
    }

    TransactionCallbackTest(boolean managerIsBean, boolean hasEarlierWrite) {
        super(managerIsBean);
        this.hasEarlierWrite = hasEarlierWrite;
        this.synchronizationRegistered = managerIsBean || hasEarlierWrite;
    }

    @ParameterizedTest
    @EnumSource
    void writeInBeforeCommitHookIsHeldBeforeCommit(BeforeCommitHook hook) {
        List<QueueCounts> countsAtCommit = new ArrayList<>();

        commitWithEarlierWrite(() -> registerBeforeCommitHook(
                hook,
                () -> outcomes.add(scheduleMessage("late")),
                () -> countsAtCommit.add(recordingHandler.getCounts())));

        assertThat(outcomes).containsExactly(DEFERRED);
        assertThat(countsAtCommit)
                .containsExactly(new QueueCounts(0, 0, 0, hasEarlierWrite ? 2 : 1, 0, Duration.ZERO, false));
        assertDelivered("late");
    }

    @ParameterizedTest
    @EnumSource
    void writeBeforeFailedCommitIsDiscarded(BeforeCommitHook hook) {
        assertThatThrownBy(() -> commitWithEarlierWrite(
                        () -> registerBeforeCommitHook(hook, () -> outcomes.add(scheduleMessage("late")), () -> {
                            throw new OptimisticLockingFailureException("The row was updated concurrently");
                        })))
                .isInstanceOf(OptimisticLockingFailureException.class);

        assertThat(outcomes).containsExactly(DEFERRED);
        assertThat(recordingHandler.getCounts()).isEqualTo(QueueCounts.EMPTY);
    }

    @Test
    void savepointRollbackWorksAfterWritesAreHeld() {
        commitWithEarlierWrite(() -> context.publishEvent(new BeforeCommitEvent(() -> {
            scheduleMessage("kept");
            runAndRollBack(NESTED, () -> {
                service.cancel(queueCode, "kept");
                scheduleMessage("rolled back");
            });
        })));

        assertDelivered("kept");
    }

    @ParameterizedTest
    @EnumSource
    void writeAfterCommitIsNotLost(AfterCommitHook hook) {
        commitWithEarlierWrite(() -> registerAfterCommitHook(hook, () -> outcomes.add(scheduleMessage("late"))));

        assertThat(outcomes)
                .containsExactly(
                        synchronizationRegistered || hook != AfterCommitHook.AFTER_COMMIT ? CREATED : DEFERRED);
        assertDelivered("late");
    }

    @ParameterizedTest
    @EnumSource
    void rescheduleAfterCommitFindsCommittedMessage(AfterCommitHook hook) {
        commitWithEarlierWrite(() -> {
            registerAfterCommitHook(hook, () -> outcomes.add(service.reschedule(queueCode, "a", Duration.ZERO)));
            service.schedule(queueCode, DelayedMessage.of("a").id("a").after(Duration.ofHours(1)));
        });

        assertThat(outcomes).containsExactly(RESCHEDULED);
        assertDelivered("a");
    }

    @ParameterizedTest
    @EnumSource
    void transactionalMethodAfterCommitLosesNoWrites(AfterCommitHook hook) {
        commitWithEarlierWrite(() -> registerAfterCommitHook(hook, () -> {
            runInTransaction(REQUIRES_NEW, status -> scheduleMessage("new"));
            runAndRollBack(REQUIRES_NEW, () -> scheduleMessage("rolled back"));
            // With REQUIRED, Spring joins the transaction that has already committed.
            runInTransaction(REQUIRED, status -> scheduleMessage("joined"));
            scheduleMessage("direct");
        }));

        assertDelivered("new", "joined", "direct");
    }

    @Test
    void throwingAfterCommitCallbackLosesNoWrites() {
        assertThatThrownBy(() -> runAndCommit(() -> {
                    registerAfterCommitHook(AfterCommitHook.AFTER_COMMIT, () -> {
                        scheduleMessage("late");
                        throw new IllegalStateException("The mail server is down");
                    });
                    scheduleEarlierWriteIfEnabled();
                }))
                .hasMessage("The mail server is down");

        assertDelivered("late");
    }

    @Test
    void onlyWritesAfterRollbackCompletionApply() {
        runAndRollBack(REQUIRED, () -> {
            scheduleEarlierWriteIfEnabled();
            registerSynchronization(new TransactionSynchronization() {
                @Override
                public void beforeCompletion() {
                    outcomes.add(scheduleMessage("before"));
                }
            });
            context.publishEvent(new AfterRollbackEvent(() -> outcomes.add(scheduleMessage("after"))));
        });

        assertThat(outcomes).containsExactly(DEFERRED, CREATED);
        assertThat(recordingHandler.drainQueue()).containsExactly("after");
    }

    private void commitWithEarlierWrite(Runnable action) {
        runAndCommit(() -> {
            scheduleEarlierWriteIfEnabled();
            action.run();
        });
    }

    private void scheduleEarlierWriteIfEnabled() {
        if (hasEarlierWrite) {
            scheduleMessage("early");
        }
    }

    private void assertDelivered(String... expectedPayloads) {
        List<String> allExpectedPayloads = new ArrayList<>(List.of(expectedPayloads));
        if (hasEarlierWrite) {
            allExpectedPayloads.add("early");
        }
        assertThat(recordingHandler.getCounts().held()).isZero();
        assertThat(recordingHandler.drainQueue()).containsExactlyInAnyOrderElementsOf(allExpectedPayloads);
    }

    private void registerBeforeCommitHook(BeforeCommitHook hook, Runnable action, Runnable preCommitAction) {
        Runnable noOp = () -> {};
        Runnable flushAction = hook == BeforeCommitHook.FLUSH ? action : noOp;
        transactionManager.interceptNextCommit(commit -> {
            flushAction.run();
            preCommitAction.run();
            commit.run();
        });
        context.publishEvent(new BeforeCommitEvent(hook == BeforeCommitHook.LISTENER ? action : noOp));
        registerSynchronization(new TransactionSynchronization() {
            @Override
            public void beforeCommit(boolean readOnly) {
                (hook == BeforeCommitHook.BEFORE_COMMIT ? action : noOp).run();
            }

            @Override
            public void beforeCompletion() {
                (hook == BeforeCommitHook.BEFORE_COMPLETION ? action : noOp).run();
            }
        });
    }

    private void registerAfterCommitHook(AfterCommitHook hook, Runnable action) {
        Runnable noOp = () -> {};
        context.publishEvent(new AfterCommitEvent(hook == AfterCommitHook.LISTENER ? action : noOp));
        registerSynchronization(new TransactionSynchronization() {
            @Override
            public int getOrder() {
                return Integer.MIN_VALUE;
            }

            @Override
            public void afterCommit() {
                (hook == AfterCommitHook.AFTER_COMMIT ? action : noOp).run();
            }

            @Override
            public void afterCompletion(int status) {
                (hook == AfterCommitHook.AFTER_COMPLETION ? action : noOp).run();
            }
        });
    }

    private static void registerSynchronization(TransactionSynchronization synchronization) {
        TransactionSynchronizationManager.registerSynchronization(synchronization);
    }
}
