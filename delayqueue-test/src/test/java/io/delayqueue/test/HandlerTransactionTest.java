package io.delayqueue.test;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.DelayQueueService;
import io.delayqueue.spring.DelayQueueListener;
import java.io.IOException;
import java.time.Duration;
import lombok.RequiredArgsConstructor;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.context.annotation.Import;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.annotation.Transactional;

@SpringBootTest(properties = "delayqueue.defaults.retry-delays=1s,1s")
@AutoConfigureDelayQueueTester
@Import(HandlerTransactionTest.FailingListeners.class)
class HandlerTransactionTest {

    @RequiredArgsConstructor
    static class FailingListeners {
        private final JdbcTemplate jdbc;
        private final PlatformTransactionManager transactionManager;

        @Transactional
        @DelayQueueListener("checked-exception")
        void insertAndThrow(String payload) throws IOException {
            jdbc.update("insert into entry values (?)", payload);
            throw new IOException("request rejected");
        }

        @DelayQueueListener("open-transaction")
        void beginAndInsert(String payload) {
            transactionManager.getTransaction(null);
            jdbc.update("insert into entry values (?)", payload);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"checked-exception", "open-transaction"})
    void failedAttemptsAreRolledBack(
            String queueCode,
            @Autowired DelayQueueService service,
            @Autowired DelayQueueTester tester,
            @Autowired JdbcTemplate jdbc) {
        jdbc.execute("create table if not exists entry (label varchar)");
        service.schedule(queueCode, "x", Duration.ZERO);

        tester.advance(Duration.ofMinutes(1));

        assertThat(tester.queue(queueCode)).hasDead(1);
        assertThat(jdbc.queryForList("select label from entry")).isEmpty();
        assertThat(jdbc.queryForList("select * from information_schema.sessions where contains_uncommitted"))
                .isEmpty();
    }
}
