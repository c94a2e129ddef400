package io.delayqueue.test;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.Outcome;
import io.delayqueue.spring.ReactiveDelayQueueService;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.test.context.transaction.TestTransaction;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.support.TransactionTemplate;

@SpringBootTest
@AutoConfigureDelayQueueTester
class TransactionsTest {
    private static final DelayedMessage MESSAGE =
            DelayedMessage.of("tea").id("a").after(Duration.ofHours(1));

    @Autowired
    DelayQueueTester tester;

    @Autowired
    DelayQueueService service;

    @Test
    void rollbackDiscardsChanges(@Autowired TransactionTemplate transactionTemplate) {
        service.schedule("mail", MESSAGE);
        transactionTemplate.executeWithoutResult(transaction -> {
            assertThat(service.cancel("mail", "a")).isEqualTo(Outcome.DEFERRED);
            service.schedule("mail", MESSAGE.id("b"));
            transaction.setRollbackOnly();
        });
        assertThat(tester.queue("mail")).hasWaiting(1).waiting("a").isDueIn(Duration.ofHours(1));
    }

    @Test
    void reactiveServiceUsesInMemoryQueues(@Autowired ReactiveDelayQueueService reactiveService) {
        assertThat(reactiveService.schedule("mail", MESSAGE).block().outcome()).isEqualTo(Outcome.CREATED);

        assertThat(tester.queue("mail")).waiting("a").isDueIn(Duration.ofHours(1));
        assertThat(reactiveService.find("mail", "a").blockOptional()).isPresent();
    }

    @Test
    @Transactional
    void transactionalTestSchedulesOnCommit() {
        service.schedule("mail", MESSAGE);
        assertThat(tester.queue("mail")).isEmpty();
        TestTransaction.flagForCommit();
        TestTransaction.end();
        assertThat(tester.queue("mail")).waiting("a").hasPayload("tea");
    }
}
