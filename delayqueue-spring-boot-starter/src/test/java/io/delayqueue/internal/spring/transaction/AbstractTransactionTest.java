package io.delayqueue.internal.spring.transaction;

import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.Outcome;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.testbed.SharedRedis;
import java.util.function.Consumer;
import javax.sql.DataSource;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.transaction.TransactionStatus;
import org.springframework.transaction.annotation.Propagation;
import org.springframework.transaction.event.TransactionPhase;
import org.springframework.transaction.event.TransactionalEventListener;
import org.springframework.transaction.support.TransactionTemplate;

/** Base class that starts one application per test class and creates a separate queue for each test. */
abstract class AbstractTransactionTest {

    @AutoClose
    static ConfigurableApplicationContext context;

    final DelayQueueService service = context.getBean(DelayQueueService.class);
    final DelayQueueEngine engine = context.getBean(DelayQueueEngine.class);
    final RecordingHandler recordingHandler = new RecordingHandler(engine);
    final String queueCode = recordingHandler.queueCode();
    final CommitHookTransactionManager transactionManager;

    AbstractTransactionTest(boolean managerIsBean) {
        transactionManager = managerIsBean
                ? context.getBean(CommitHookTransactionManager.class)
                : new CommitHookTransactionManager(context.getBean(DataSource.class));
    }

    @BeforeAll
    static void startApplication() {
        context = ShopApplication.createBuilder(SharedRedis.getInstance().getAddress())
                .sources(TransactionalEventListeners.class)
                .properties("delayqueue.consumers-enabled=false")
                .run();
    }

    record BeforeCommitEvent(Runnable action) {}

    record AfterCommitEvent(Runnable action) {}

    record AfterRollbackEvent(Runnable action) {}

    static class TransactionalEventListeners {

        @TransactionalEventListener(phase = TransactionPhase.BEFORE_COMMIT)
        void onBeforeCommit(BeforeCommitEvent event) {
            event.action().run();
        }

        @TransactionalEventListener
        void onAfterCommit(AfterCommitEvent event) {
            event.action().run();
        }

        @TransactionalEventListener(phase = TransactionPhase.AFTER_ROLLBACK)
        void onAfterRollback(AfterRollbackEvent event) {
            event.action().run();
        }
    }

    Outcome scheduleMessage(String id) {
        return service.schedule(queueCode, DelayedMessage.of(id).id(id)).outcome();
    }

    void runAndCommit(Runnable action) {
        runInTransaction(Propagation.REQUIRED, status -> action.run());
    }

    void runAndRollBack(Propagation propagation, Runnable action) {
        runInTransaction(propagation, status -> {
            action.run();
            status.setRollbackOnly();
        });
    }

    void runInTransaction(Propagation propagation, Consumer<TransactionStatus> action) {
        TransactionTemplate template = new TransactionTemplate(transactionManager);
        template.setPropagationBehavior(propagation.value());
        template.executeWithoutResult(action);
    }
}
