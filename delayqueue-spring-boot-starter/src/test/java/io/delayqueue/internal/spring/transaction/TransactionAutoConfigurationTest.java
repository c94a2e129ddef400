package io.delayqueue.internal.spring.transaction;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.DelayQueueService;
import io.delayqueue.Outcome;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.spring.DelayQueueAutoConfiguration;
import io.delayqueue.spring.transaction.TransactionAutoConfiguration;
import io.delayqueue.testbed.SharedRedis;
import java.util.List;
import java.util.UUID;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.test.context.FilteredClassLoader;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.context.ApplicationContext;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.jdbc.support.JdbcTransactionManager;
import org.springframework.transaction.TransactionExecutionListener;
import org.springframework.transaction.support.TransactionTemplate;

class TransactionAutoConfigurationTest {

    private static final RedissonClient REDISSON =
            Redisson.create(SharedRedis.getInstance().createConfig());

    private final JdbcTransactionManager transactionManager =
            new JdbcTransactionManager(new DriverManagerDataSource("jdbc:h2:mem:"));
    private final ApplicationContextRunner contextRunner = new ApplicationContextRunner()
            .withConfiguration(
                    AutoConfigurations.of(DelayQueueAutoConfiguration.class, TransactionAutoConfiguration.class))
            .withPropertyValues("delayqueue.key-prefix=" + UUID.randomUUID())
            .withBean(RedissonClient.class, () -> REDISSON)
            .withBean(JdbcTransactionManager.class, () -> transactionManager);

    @AfterAll
    static void shutDownRedisson() {
        REDISSON.shutdown();
    }

    @Test
    void defersWritesByDefaultAndKeepsExistingListeners() {
        TransactionExecutionListener existingListener = new TransactionExecutionListener() {};
        transactionManager.setTransactionExecutionListeners(List.of(existingListener));

        contextRunner.run(context -> assertThat(cancelInTransaction(context)).isEqualTo(Outcome.DEFERRED));

        assertThat(transactionManager.getTransactionExecutionListeners()).contains(existingListener);
    }

    @Test
    void propertyDisablesTransactionSupport() {
        contextRunner
                .withPropertyValues("delayqueue.transactions.enabled=false")
                .run(context -> assertThat(cancelInTransaction(context)).isEqualTo(Outcome.NOT_FOUND));

        // The property concerns calls to the service; the transactions of failed attempts are still rolled back.
        assertThat(transactionManager.getTransactionExecutionListeners())
                .extracting(listener -> listener.getClass().getSimpleName())
                .containsExactly("AttemptListener");
    }

    @Test
    void registersNothingWhenLibraryIsDisabled() {
        contextRunner
                .withPropertyValues("delayqueue.enabled=false")
                .run(context -> assertThat(context).doesNotHaveBean(DelayQueueService.class));

        assertThat(transactionManager.getTransactionExecutionListeners()).isEmpty();
    }

    @Test
    void startsWithoutSpringTxOnClasspath() {
        contextRunner
                .withClassLoader(new FilteredClassLoader("org.springframework.transaction"))
                .run(context -> assertThat(context.getBean(DelayQueueService.class))
                        .isSameAs(context.getBean(DelayQueueEngine.class).service()));
    }

    private Outcome cancelInTransaction(ApplicationContext context) {
        return new TransactionTemplate(transactionManager)
                .execute(status -> context.getBean(DelayQueueService.class).cancel("queue", "id"));
    }
}
