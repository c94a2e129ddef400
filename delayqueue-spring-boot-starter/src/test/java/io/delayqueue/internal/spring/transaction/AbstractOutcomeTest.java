package io.delayqueue.internal.spring.transaction;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.testbed.SharedRedis;
import java.time.Duration;
import java.util.UUID;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.support.TransactionTemplate;

/** Base class for tests in which a transaction schedules the message "new" and cancels the message "old". */
abstract class AbstractOutcomeTest {

    @AutoClose
    static ConfigurableApplicationContext context;

    final DelayQueueService service = context.getBean(DelayQueueService.class);
    final RecordingHandler recordingHandler = new RecordingHandler(context.getBean(DelayQueueEngine.class));
    final String queueCode = recordingHandler.queueCode();

    @BeforeAll
    static void startApplication() {
        context = ShopApplication.createBuilder(SharedRedis.getInstance().getAddress())
                .properties("delayqueue.consumers-enabled=false", "delayqueue.transactions.in-doubt-after=1h")
                .run();
    }

    @BeforeEach
    void scheduleOldMessage() {
        service.schedule(queueCode, DelayedMessage.of("old").id("old"));
    }

    /** Applies the bean post-processors to {@code manager}, as if it were a bean. */
    static TransactionTemplate createBeanTemplate(PlatformTransactionManager manager) {
        context.getBeanFactory().initializeBean(manager, UUID.randomUUID().toString());
        return new TransactionTemplate(manager);
    }

    void scheduleAndCancel() {
        service.schedule(queueCode, "new", Duration.ZERO);
        service.cancel(queueCode, "old");
    }

    void assertDelivered(String... expectedPayloads) {
        assertThat(recordingHandler.getCounts().held()).isZero();
        assertThat(recordingHandler.drainQueue()).containsExactlyInAnyOrder(expectedPayloads);
    }

    void assertInDoubt() {
        assertThat(recordingHandler.getCounts().held()).isEqualTo(2);
    }
}
