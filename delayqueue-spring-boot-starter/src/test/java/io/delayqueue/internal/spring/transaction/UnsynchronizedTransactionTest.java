package io.delayqueue.internal.spring.transaction;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.delayqueue.DelayedMessage;
import io.delayqueue.Outcome;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.jdbc.support.JdbcTransactionManager;
import org.springframework.transaction.TransactionSystemException;
import org.springframework.transaction.UnexpectedRollbackException;
import org.springframework.transaction.annotation.Propagation;
import org.springframework.transaction.support.AbstractPlatformTransactionManager;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.transaction.support.TransactionTemplate;

/** Tests a transaction manager with synchronization disabled, which is the default of JmsTransactionManager. */
class UnsynchronizedTransactionTest extends AbstractOutcomeTest {

    private final CommitHookTransactionManager manager =
            new CommitHookTransactionManager(context.getBean(DataSource.class));
    private final TransactionTemplate template = createBeanTemplate(manager);

    UnsynchronizedTransactionTest() {
        manager.setTransactionSynchronization(AbstractPlatformTransactionManager.SYNCHRONIZATION_NEVER);
    }

    @AfterEach
    void assertNoTransactionRemains() {
        assertThat(UnsynchronizedTransactions.isEmpty()).isTrue();
    }

    @Test
    void commitAppliesChanges() {
        template.executeWithoutResult(status -> {
            scheduleAndCancel();
            assertThat(scheduleMessage("second")).isEqualTo(Outcome.DEFERRED);
        });

        assertDelivered("new", "second");
    }

    @Test
    void rollbackDiscardsChanges() {
        runAndRollBack(template, this::scheduleAndCancel);

        assertDelivered("old");
    }

    @Test
    void rollbackReportedByCommitDiscardsChanges() {
        runFailingCommit(new UnexpectedRollbackException("The broker rolled back the transaction"));

        assertDelivered("old");
    }

    @Test
    void unknownCommitOutcomeLeavesChangesInDoubt() {
        runFailingCommit(new TransactionSystemException("The reply to the commit was lost"));

        assertInDoubt();
    }

    @Test
    void innerScopesFollowTheirPropagation() {
        template.executeWithoutResult(status -> {
            scheduleMessage("before");
            runAndRollBack(createTemplate(Propagation.NESTED), () -> scheduleMessage("nested"));
            runAndRollBack(createTemplate(Propagation.REQUIRES_NEW), () -> scheduleMessage("new"));
            runAndRollBack(
                    createTemplate(Propagation.NOT_SUPPORTED),
                    () -> assertThat(scheduleMessage("direct")).isNotEqualTo(Outcome.DEFERRED));
            assertThat(scheduleMessage("after")).isEqualTo(Outcome.DEFERRED);
        });

        assertDelivered("old", "before", "direct", "after");
    }

    @Test
    void innerSynchronizedTransactionAndItsCallbackAreIndependent() {
        runAndRollBack(template, () -> {
            createSynchronizedTemplate().executeWithoutResult(status -> {
                scheduleMessage("inner");
                TransactionSynchronizationManager.registerSynchronization(new TransactionSynchronization() {
                    @Override
                    public void afterCompletion(int completionStatus) {
                        scheduleMessage("callback");
                    }
                });
            });
            scheduleAndCancel();
        });

        assertDelivered("old", "inner", "callback");
    }

    @Test
    void outerSynchronizedTransactionIsIndependent() {
        runAndRollBack(createSynchronizedTemplate(), () -> {
            template.executeWithoutResult(status -> scheduleMessage("inner"));
            scheduleAndCancel();
        });

        assertDelivered("old", "inner");
    }

    private Outcome scheduleMessage(String payload) {
        return service.schedule(queueCode, DelayedMessage.of(payload)).outcome();
    }

    private void runFailingCommit(RuntimeException failure) {
        manager.interceptNextCommit(commit -> {
            throw failure;
        });
        assertThatThrownBy(() -> template.executeWithoutResult(status -> scheduleAndCancel()))
                .isSameAs(failure);
    }

    private TransactionTemplate createTemplate(Propagation propagation) {
        TransactionTemplate innerTemplate = new TransactionTemplate(manager);
        innerTemplate.setPropagationBehavior(propagation.value());
        return innerTemplate;
    }

    private static TransactionTemplate createSynchronizedTemplate() {
        return createBeanTemplate(new JdbcTransactionManager(new DriverManagerDataSource("jdbc:h2:mem:")));
    }

    private static void runAndRollBack(TransactionTemplate transactionTemplate, Runnable action) {
        transactionTemplate.executeWithoutResult(status -> {
            action.run();
            status.setRollbackOnly();
        });
    }
}
