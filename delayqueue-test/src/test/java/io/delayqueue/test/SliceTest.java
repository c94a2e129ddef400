package io.delayqueue.test;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.DelayQueueHandler;
import io.delayqueue.DelayQueueService;
import io.delayqueue.Delivery;
import io.delayqueue.Outcome;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.jdbc.test.autoconfigure.JdbcTest;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.test.context.transaction.TestTransaction;

// The tester ignores the log, so its table need not exist.
@JdbcTest(properties = "delayqueue.transactions.log-table=absent")
@AutoConfigureDelayQueueTester
class SliceTest {
    @Configuration
    @Import(MailHandler.class)
    static class Application {}

    static class MailHandler implements DelayQueueHandler<String> {
        @Override
        public String queueCode() {
            return "mail";
        }

        @Override
        public void execute(String payload, Delivery delivery) {}
    }

    @Test
    void sliceProvidesServiceThatJoinsTestTransaction(
            @Autowired DelayQueueService service, @Autowired DelayQueueTester tester) {
        assertThat(service.schedule("mail", "tea", Duration.ofHours(1)).outcome())
                .isEqualTo(Outcome.DEFERRED);
        TestTransaction.flagForCommit();
        TestTransaction.end();
        assertThat(tester.advance(Duration.ofHours(1))).isOne();
    }
}
