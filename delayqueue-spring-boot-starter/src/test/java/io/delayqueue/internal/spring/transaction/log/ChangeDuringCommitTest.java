package io.delayqueue.internal.spring.transaction.log;

import static io.delayqueue.internal.spring.transaction.log.LogApplication.QUEUE_CODE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.delayqueue.DelayQueueException;
import io.delayqueue.DelayedMessage;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import javax.sql.DataSource;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.redisson.api.RedissonClient;
import org.redisson.client.codec.StringCodec;
import org.springframework.jdbc.support.JdbcTransactionManager;
import org.springframework.orm.jpa.JpaTransactionManager;
import org.springframework.r2dbc.connection.R2dbcTransactionManager;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.TransactionExecution;
import org.springframework.transaction.TransactionExecutionListener;
import org.springframework.transaction.reactive.TransactionSynchronization;
import org.springframework.transaction.reactive.TransactionSynchronizationManager;
import org.springframework.transaction.reactive.TransactionalOperator;
import org.springframework.transaction.support.AbstractPlatformTransactionManager;
import org.springframework.transaction.support.DefaultTransactionDefinition;
import org.springframework.transaction.support.TransactionTemplate;
import reactor.core.publisher.Mono;

/** Tests calls that fail or are rolled back during the commit, after the transaction's changes have been held. */
class ChangeDuringCommitTest {

    @AutoClose
    private static final LogDatabase DATABASE = LogDatabase.startH2();

    private final String table = DATABASE.createLogTable(LogDatabase.createUniqueName());
    private final R2dbcTransactionManager reactiveManager =
            new R2dbcTransactionManager(DATABASE.createConnectionFactory());

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void partlyStoredCallThatThrewHasNoEffectAfterCrash(boolean usesJpa) {
        List<DelayedMessage> messages = IntStream.range(0, 20)
                .mapToObj(i -> DelayedMessage.of("failed").id("id" + i))
                .toList();

        try (LogApplication creator =
                new LogApplication(LogApplication.createBuilder(table, DATABASE.createDataSource())
                        .properties("delayqueue.queues." + QUEUE_CODE + ".partitions=2")
                        .run())) {
            creator.schedule("kept");
        }

        try (CrashingProducer producer = new CrashingProducer(true)) {
            DataSource dataSource = producer.wrap(DATABASE.createDataSource());
            AbstractPlatformTransactionManager manager = usesJpa
                    ? new JpaTransactionManager(LogDatabase.createEntityManagerFactory(dataSource))
                    : new JdbcTransactionManager(dataSource);
            LogApplication application = producer.start(table, manager);
            runAfterLastCallback(manager, () -> {
                setStoredFormat(application, "99");
                assertThatThrownBy(() -> application.getService().scheduleAll(QUEUE_CODE, messages))
                        .isInstanceOf(DelayQueueException.class);
                setStoredFormat(application, "1");
            });

            new TransactionTemplate(manager).executeWithoutResult(status -> {
                application.schedule("kept");
                producer.crashAtNextCommit();
            });
        }

        assertSurvivorDelivers("kept");
    }

    @Test
    void rowThatSavepointRemovedIsInsertedBeforeCommit() {
        try (CrashingProducer producer = new CrashingProducer(true)) {
            JdbcTransactionManager manager = new JdbcTransactionManager(producer.wrap(DATABASE.createDataSource()));
            LogApplication application = producer.start(table, manager);

            new TransactionTemplate(manager).executeWithoutResult(status -> {
                application.schedule("kept");
                Object savepoint = status.createSavepoint();
                runAfterLastCallback(manager, () -> status.rollbackToSavepoint(savepoint));
                producer.crashAtNextCommit();
            });
        }

        assertSurvivorDelivers("kept");
    }

    @Test
    void reactiveCallAfterHoldIsUndoneBySavepoint() {
        try (LogApplication application = LogApplication.start(table, reactiveManager)) {
            Mono<?> nestedRollback = TransactionalOperator.create(
                            reactiveManager, new DefaultTransactionDefinition(TransactionDefinition.PROPAGATION_NESTED))
                    .transactional(
                            scheduleReactive(application, "undone").then(Mono.error(new IllegalStateException())))
                    .onErrorComplete();

            commitReactive(application, nestedRollback.then(scheduleReactive(application, "later")));

            assertThat(application.drainQueue()).containsExactlyInAnyOrder("kept", "later");
        }
    }

    @Test
    void unconfirmedReactiveCallFailsCommit() {
        try (LogApplication application = LogApplication.start(table, reactiveManager)) {
            Mono<?> failedCall = Mono.fromRunnable(() -> setStoredFormat(application, "99"))
                    .then(scheduleReactive(application, "failed"))
                    .onErrorComplete();

            assertThatThrownBy(() -> commitReactive(application, failedCall))
                    .hasMessageContaining("Redis did not confirm one of its calls");
            assertThat(DATABASE.countLogRows(table)).isZero();
        }
    }

    /** The starter's own listener precedes this one. */
    private static void runAfterLastCallback(AbstractPlatformTransactionManager manager, Runnable action) {
        manager.addListener(new TransactionExecutionListener() {
            @Override
            public void beforeCommit(TransactionExecution transaction) {
                action.run();
            }
        });
    }

    private void commitReactive(LogApplication application, Mono<?> actionAfterHold) {
        TransactionalOperator.create(reactiveManager)
                .transactional(scheduleReactive(application, "kept")
                        .then(TransactionSynchronizationManager.forCurrentTransaction())
                        .doOnNext(manager -> manager.registerSynchronization(new TransactionSynchronization() {
                            @Override
                            public Mono<Void> beforeCommit(boolean readOnly) {
                                return actionAfterHold.then();
                            }
                        })))
                .block();
    }

    private static Mono<?> scheduleReactive(LogApplication application, String payload) {
        return application.getReactiveService().schedule(QUEUE_CODE, payload, Duration.ZERO);
    }

    /** An unknown format fails every write to the queue's first partition at once. */
    private void setStoredFormat(LogApplication application, String format) {
        application
                .context()
                .getBean(RedissonClient.class)
                .getMap("log" + table.hashCode() + ":{" + QUEUE_CODE + "}:meta", StringCodec.INSTANCE)
                .fastPut("format", format);
    }

    private void assertSurvivorDelivers(String expectedPayload) {
        try (LogApplication survivor = LogApplication.start(table, DATABASE.createDataSource())) {
            assertThat(survivor.drainQueue()).containsExactly(expectedPayload);
        }
    }
}
