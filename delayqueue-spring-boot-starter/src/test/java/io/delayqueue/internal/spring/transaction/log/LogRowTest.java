package io.delayqueue.internal.spring.transaction.log;

import static io.delayqueue.internal.spring.transaction.log.LogApplication.QUEUE_CODE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.delayqueue.QueueCounts;
import io.delayqueue.ScheduleResult;
import java.time.Duration;
import javax.sql.DataSource;
import org.apache.ibatis.annotations.Insert;
import org.apache.ibatis.mapping.Environment;
import org.apache.ibatis.session.Configuration;
import org.apache.ibatis.session.ExecutorType;
import org.apache.ibatis.session.SqlSessionFactoryBuilder;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.mybatis.spring.SqlSessionTemplate;
import org.mybatis.spring.transaction.SpringManagedTransactionFactory;
import org.springframework.dao.DataAccessException;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.r2dbc.connection.R2dbcTransactionManager;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.TransactionExecution;
import org.springframework.transaction.TransactionExecutionListener;
import org.springframework.transaction.reactive.TransactionalOperator;
import org.springframework.transaction.support.DefaultTransactionDefinition;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.transaction.support.TransactionTemplate;
import reactor.core.publisher.Mono;

/** Tests that a transaction commits a log row exactly if it commits queue calls. */
class LogRowTest {

    @AutoClose
    private static final LogDatabase DATABASE = LogDatabase.startH2();

    private final String table = DATABASE.createLogTable(LogDatabase.createUniqueName());
    private final DataSource dataSource = DATABASE.createDataSource();
    private final DataSourceTransactionManager manager = new DataSourceTransactionManager(dataSource);
    private final R2dbcTransactionManager reactiveManager =
            new R2dbcTransactionManager(DATABASE.createConnectionFactory());
    private final TransactionTemplate template = new TransactionTemplate(manager);
    private final TransactionalOperator operator = TransactionalOperator.create(reactiveManager);

    @AutoClose
    private final LogApplication application = LogApplication.start(table, manager, reactiveManager);

    interface AccountMapper {
        @Insert("insert into account values (#{id})")
        void insertAccount(String id);
    }

    @Test
    void onlyCommitWithCallsAddsRow() {
        template.executeWithoutResult(status -> {});
        template.executeWithoutResult(status -> {
            application.schedule("rolled back");
            status.setRollbackOnly();
        });
        operator.transactional(scheduleReactive("failed").then(Mono.error(new IllegalStateException())))
                .onErrorComplete()
                .block();
        assertThat(DATABASE.countLogRows(table)).isZero();

        template.executeWithoutResult(status -> {
            application.schedule("a");
            application.schedule("b");
            runAfterHold(() -> application.schedule("c"));
        });
        operator.transactional(scheduleReactive("d").then(scheduleReactive("e")))
                .block();

        assertCommitted(2, "a", "b", "c", "d", "e");
    }

    @Test
    void requiresNewHasItsOwnRow() {
        template.executeWithoutResult(status -> {
            application.schedule("outer");
            createTemplate(TransactionDefinition.PROPAGATION_REQUIRES_NEW)
                    .executeWithoutResult(inner -> application.schedule("inner"));
            status.setRollbackOnly();
        });
        TransactionalOperator innerOperator = TransactionalOperator.create(
                reactiveManager, createTemplate(TransactionDefinition.PROPAGATION_REQUIRES_NEW));
        operator.execute(transaction -> scheduleReactive("reactive outer")
                        .then(innerOperator.transactional(scheduleReactive("reactive inner")))
                        .doOnNext(result -> transaction.setRollbackOnly()))
                .blockLast();

        assertCommitted(2, "inner", "reactive inner");
    }

    @Test
    void firstCallDuringCommitAddsRow() {
        manager.addListener(new TransactionExecutionListener() {
            @Override
            public void beforeCommit(TransactionExecution transaction) {
                application.schedule("late");
            }
        });

        template.executeWithoutResult(status -> {});

        assertCommitted(1, "late");
    }

    @Test
    void rowIsInsertedAgainAfterRollbackToEarlierSavepoint() {
        template.executeWithoutResult(status -> {
            application.schedule("kept");
            Object savepoint = status.createSavepoint();
            application.schedule("undone");
            runAfterHold(() -> status.rollbackToSavepoint(savepoint));
        });

        assertCommitted(1, "kept");
    }

    @Test
    void rowPrecedesHoldAfterNestedRollback() {
        template.executeWithoutResult(status -> runAfterHold(() -> {
            scheduleInNestedRollback("undone with the row");
            application.schedule("kept");
            assertThat(new JdbcTemplate(dataSource)
                            .queryForList("select * from " + table + " where transaction_id <> 'identity'"))
                    .hasSize(1);
            scheduleInNestedRollback("undone without the row");
        }));

        assertCommitted(1, "kept");
    }

    @Test
    void myBatisBatchCommitsWithRow() {
        Configuration configuration =
                new Configuration(new Environment("test", new SpringManagedTransactionFactory(), dataSource));
        configuration.addMapper(AccountMapper.class);
        AccountMapper mapper = new SqlSessionTemplate(
                        new SqlSessionFactoryBuilder().build(configuration), ExecutorType.BATCH)
                .getMapper(AccountMapper.class);

        template.executeWithoutResult(status -> {
            mapper.insertAccount(table);
            application.schedule("first");
        });
        // The batch fails when it is flushed, after the hold.
        assertThatThrownBy(() -> template.executeWithoutResult(status -> {
                    mapper.insertAccount(table);
                    application.schedule("duplicate");
                }))
                .isInstanceOf(RuntimeException.class);

        assertCommitted(1, "first");
    }

    @Test
    void readOnlyTransactionAddsNoRow() {
        template.setReadOnly(true);

        template.executeWithoutResult(status -> application.schedule("blocking"));
        TransactionalOperator.create(reactiveManager, template)
                .transactional(scheduleReactive("reactive"))
                .block();

        assertCommitted(0, "blocking", "reactive");
    }

    @Test
    void failedInsertFailsCommitBeforeHold() {
        DATABASE.createJdbc().execute("drop table " + table);

        assertThatThrownBy(() -> template.executeWithoutResult(status -> application.schedule("blocking")))
                .isInstanceOf(DataAccessException.class)
                .hasMessageContaining("delayqueue.transactions.log-table");
        assertThatThrownBy(operator.transactional(scheduleReactive("reactive"))::block)
                .isInstanceOf(DataAccessException.class)
                .hasMessageContaining("delayqueue.transactions.log-table");

        assertThat(application.getEngine().count(QUEUE_CODE)).isEqualTo(QueueCounts.EMPTY);
    }

    private void scheduleInNestedRollback(String payload) {
        createTemplate(TransactionDefinition.PROPAGATION_NESTED).executeWithoutResult(nested -> {
            application.schedule(payload);
            nested.setRollbackOnly();
        });
    }

    private TransactionTemplate createTemplate(int propagation) {
        return new TransactionTemplate(manager, new DefaultTransactionDefinition(propagation));
    }

    private Mono<ScheduleResult> scheduleReactive(String payload) {
        return application.getReactiveService().schedule(QUEUE_CODE, payload, Duration.ZERO);
    }

    private static void runAfterHold(Runnable action) {
        TransactionSynchronizationManager.registerSynchronization(new TransactionSynchronization() {
            @Override
            public void beforeCommit(boolean readOnly) {
                action.run();
            }
        });
    }

    private void assertCommitted(int expectedRowCount, String... expectedPayloads) {
        assertThat(DATABASE.countLogRows(table)).isEqualTo(expectedRowCount);
        assertThat(application.drainQueue()).containsExactlyInAnyOrder(expectedPayloads);
    }
}
