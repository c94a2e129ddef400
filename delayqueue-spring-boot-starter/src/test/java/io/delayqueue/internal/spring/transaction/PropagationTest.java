package io.delayqueue.internal.spring.transaction;

import static io.delayqueue.Outcome.CREATED;
import static io.delayqueue.Outcome.DEFERRED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.springframework.transaction.annotation.Propagation.NESTED;
import static org.springframework.transaction.annotation.Propagation.NOT_SUPPORTED;
import static org.springframework.transaction.annotation.Propagation.REQUIRED;
import static org.springframework.transaction.annotation.Propagation.REQUIRES_NEW;
import static org.springframework.transaction.annotation.Propagation.SUPPORTS;

import io.delayqueue.DelayedMessage;
import io.delayqueue.Outcome;
import io.delayqueue.QueueCounts;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.transaction.UnexpectedRollbackException;
import org.springframework.transaction.support.TransactionTemplate;

@ParameterizedClass(name = "managerIsBean={0}")
@ValueSource(booleans = {true, false})
class PropagationTest extends AbstractTransactionTest {

    PropagationTest(boolean managerIsBean) {
        super(managerIsBean);
    }

    @Test
    void allWriteOperationsApplyOnCommit() {
        scheduleInitialMessages(Duration.ofHours(1));

        runAndCommit(() -> {
            assertThat(invokeAllWriteOperations(Duration.ZERO)).containsOnly(DEFERRED);
            assertThat(recordingHandler.getCounts()).isEqualTo(new QueueCounts(4, 0, 0, 0, 0, Duration.ZERO, false));
        });

        assertThat(recordingHandler.drainQueue())
                .containsExactlyInAnyOrder("sync", "new", "async", "bulk", "by delay", "by instant");
    }

    @Test
    void rollbackDiscardsAllWrites() {
        scheduleInitialMessages(Duration.ZERO);

        runAndRollBack(REQUIRED, () -> invokeAllWriteOperations(Duration.ofHours(1)));

        assertThat(recordingHandler.drainQueue())
                .containsExactlyInAnyOrder("replaced", "cancelled", "by delay", "by instant");
    }

    private void scheduleInitialMessages(Duration delay) {
        for (String id : List.of("replaced", "cancelled", "by delay", "by instant")) {
            assertThat(service.schedule(queueCode, DelayedMessage.of(id).id(id).after(delay))
                            .outcome())
                    .isEqualTo(CREATED);
        }
    }

    private List<Outcome> invokeAllWriteOperations(Duration rescheduleDelay) {
        return List.of(
                service.schedule(queueCode, "sync", Duration.ZERO).outcome(),
                service.schedule(queueCode, DelayedMessage.of("new").id("replaced"))
                        .outcome(),
                service.scheduleAsync(queueCode, DelayedMessage.of("async"))
                        .join()
                        .outcome(),
                service.scheduleAll(queueCode, List.of(DelayedMessage.of("bulk")))
                        .get(0)
                        .outcome(),
                service.reschedule(queueCode, "by delay", rescheduleDelay),
                service.reschedule(queueCode, "by instant", Instant.now().plus(rescheduleDelay)),
                service.cancel(queueCode, "cancelled"));
    }

    @Test
    void participantRollbackDiscardsAllWrites() {
        assertThatThrownBy(() -> runAndCommit(() -> {
                    scheduleMessage("outer");
                    runAndRollBack(REQUIRED, () -> scheduleMessage("inner"));
                }))
                .isInstanceOf(UnexpectedRollbackException.class);

        assertThat(recordingHandler.getCounts()).isEqualTo(QueueCounts.EMPTY);
    }

    @Test
    void innerCommitIsUnaffectedByOuterRollback() {
        runAndRollBack(REQUIRED, () -> {
            scheduleMessage("before");
            runInTransaction(
                    REQUIRES_NEW, status -> assertThat(scheduleMessage("inner")).isEqualTo(DEFERRED));
            assertThat(scheduleMessage("after")).isEqualTo(DEFERRED);
        });

        assertThat(recordingHandler.drainQueue()).containsExactly("inner");
    }

    @Test
    void outerCommitIsUnaffectedByInnerRollback() {
        runAndCommit(() -> {
            scheduleMessage("before");
            runAndRollBack(REQUIRES_NEW, () -> scheduleMessage("inner"));
            scheduleMessage("after");
        });

        assertThat(recordingHandler.drainQueue()).containsExactlyInAnyOrder("before", "after");
    }

    @Test
    void writesWithoutActualTransactionApplyImmediately() {
        runAndRollBack(SUPPORTS, () -> assertThat(scheduleMessage("supports")).isEqualTo(CREATED));
        runAndRollBack(REQUIRED, () -> {
            scheduleMessage("before");
            runInTransaction(NOT_SUPPORTED, status -> {
                assertThat(scheduleMessage("suspended")).isEqualTo(CREATED);
                runAndRollBack(REQUIRED, () -> scheduleMessage("inner"));
            });
            scheduleMessage("after");
        });

        assertThat(recordingHandler.drainQueue()).containsExactlyInAnyOrder("supports", "suspended");
    }

    @Test
    void engineServiceBypassesTransaction() {
        runAndRollBack(REQUIRED, () -> {
            scheduleMessage("transactional");
            engine.service().schedule(queueCode, "immediate", Duration.ZERO);
        });

        assertThat(recordingHandler.drainQueue()).containsExactly("immediate");
    }

    @Test
    void rollbackToSavepointDiscardsOnlyLaterWrites() {
        runAndCommit(() -> {
            runAndRollBack(NESTED, () -> scheduleMessage("first write"));
            scheduleMessage("outer");
            runInTransaction(NESTED, status -> {
                scheduleMessage("middle");
                runAndRollBack(NESTED, () -> {
                    service.cancel(queueCode, "outer");
                    runInTransaction(NESTED, innermostStatus -> scheduleMessage("innermost"));
                });
            });
        });

        assertThat(recordingHandler.drainQueue()).containsExactlyInAnyOrder("outer", "middle");
    }

    @Test
    void savepointSupportsRepeatedRollbacks() {
        runInTransaction(REQUIRED, status -> {
            scheduleMessage("kept");
            Object savepoint = status.createSavepoint();
            scheduleMessage("first write");
            status.rollbackToSavepoint(savepoint);
            scheduleMessage("second write");
            status.rollbackToSavepoint(savepoint);
            scheduleMessage("third write");
        });

        assertThat(recordingHandler.drainQueue()).containsExactlyInAnyOrder("kept", "third write");
    }

    @Test
    void readOnlyTransactionDefersWrites() {
        TransactionTemplate readOnlyTemplate = new TransactionTemplate(transactionManager);
        readOnlyTemplate.setReadOnly(true);

        readOnlyTemplate.executeWithoutResult(
                status -> assertThat(scheduleMessage("a")).isEqualTo(DEFERRED));

        assertThat(recordingHandler.drainQueue()).containsExactly("a");
    }

    @Test
    void invalidWriteFailsImmediatelyAndKeepsOtherWrites() {
        runAndCommit(() -> {
            scheduleMessage("good");
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> service.schedule("invalid queue code", "bad", Duration.ZERO));
        });

        assertThat(recordingHandler.drainQueue()).containsExactly("good");
    }
}
