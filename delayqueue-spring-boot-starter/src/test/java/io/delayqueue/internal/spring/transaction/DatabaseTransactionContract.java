package io.delayqueue.internal.spring.transaction;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.internal.spring.transaction.DatabaseFixture.KillPhase;
import io.delayqueue.internal.spring.transaction.DatabaseFixture.Product;
import io.delayqueue.testbed.SharedRedis;
import jakarta.persistence.EntityManagerFactory;
import jakarta.validation.ConstraintViolationException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Phaser;
import java.util.stream.Stream;
import org.hibernate.engine.spi.SessionImplementor;
import org.hibernate.engine.spi.TransactionCompletionCallbacks.AfterCompletionCallback;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.support.GenericApplicationContext;
import org.springframework.dao.DataAccessException;
import org.springframework.jdbc.core.ConnectionCallback;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.jdbc.support.JdbcTransactionManager;
import org.springframework.orm.jpa.JpaTransactionManager;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.TransactionException;
import org.springframework.transaction.support.TransactionTemplate;

/** Tests commit failures raised by a real database. Only a lost connection may leave a message in doubt. */
@ParameterizedClass(name = "{0}")
@EnumSource(DatabaseTransactionContract.DataAccessMode.class)
abstract class DatabaseTransactionContract {

    private static DatabaseFixture database;
    private static EntityManagerFactory entityManagerFactory;
    private static ConfigurableApplicationContext context;

    private final DelayQueueService service = context.getBean(DelayQueueService.class);
    private final RecordingHandler recordingHandler = new RecordingHandler(context.getBean(DelayQueueEngine.class));
    private final String queueCode = recordingHandler.queueCode();
    private final JdbcTemplate jdbc = new JdbcTemplate(database.getDataSource());
    private TransactionTemplate transactionTemplate;
    private AccountRepository accountRepository;

    @Parameter
    DataAccessMode accessMode;

    /**
     * Selects the transaction manager. Of the two JDBC managers, only one translates a failed commit's SQLException.
     */
    enum DataAccessMode {
        JDBC,
        JDBC_UNTRANSLATED,
        HIBERNATE
    }

    static void startApplication(Product product) {
        database = new DatabaseFixture(product);
        entityManagerFactory =
                AccountRepository.HibernateAccountRepository.createEntityManagerFactory(database.getDataSource());
        context = ShopApplication.createBuilder(SharedRedis.getInstance().getAddress())
                .properties("delayqueue.consumers-enabled=false", "delayqueue.transactions.in-doubt-after=1h")
                .initializers((GenericApplicationContext applicationContext) -> {
                    for (DataAccessMode mode : DataAccessMode.values()) {
                        applicationContext.registerBean(
                                mode.name(), PlatformTransactionManager.class, () -> createTransactionManager(mode));
                    }
                })
                .run();
    }

    private static PlatformTransactionManager createTransactionManager(DataAccessMode mode) {
        return switch (mode) {
            case JDBC -> new JdbcTransactionManager(database.getDataSource());
            case JDBC_UNTRANSLATED -> new DataSourceTransactionManager(database.getDataSource());
            case HIBERNATE -> new JpaTransactionManager(entityManagerFactory);
        };
    }

    @AfterAll
    static void stopApplication() {
        context.close();
        entityManagerFactory.close();
        database.close();
    }

    @BeforeEach
    void setUp() {
        transactionTemplate =
                new TransactionTemplate(context.getBean(accessMode.name(), PlatformTransactionManager.class));
        accountRepository = accessMode == DataAccessMode.HIBERNATE
                ? new AccountRepository.HibernateAccountRepository(entityManagerFactory)
                : new AccountRepository.JdbcAccountRepository(jdbc);
        database.getDirectJdbc().update("insert into account values ('a', 'a@example.com'), ('b', 'b@example.com')");
        service.schedule(queueCode, DelayedMessage.of("old").id("old"));
    }

    @AfterEach
    void tearDown() {
        database.evictConnections();
        database.getDirectJdbc().update("delete from account");
    }

    @Test
    void commitAppliesWrites() {
        signUp(() -> {});

        assertCommitted();
    }

    @Test
    void insertFailureDuringCommitDiscardsWrites() {
        assertThatThrownBy(() -> signUp(() -> accountRepository.insert("a", "duplicate@example.com")))
                .satisfies(failure -> assertSqlState(failure, "23"));

        assertRolledBack();
    }

    @Test
    void validationFailureDuringFlushDiscardsWrites() {
        assumeTrue(accessMode == DataAccessMode.HIBERNATE);

        assertThatThrownBy(() -> signUp(() -> accountRepository.update("a", "invalid-email")))
                .hasRootCauseInstanceOf(ConstraintViolationException.class);

        assertRolledBack();
    }

    @Test
    void deferredConstraintViolationDiscardsWrites() {
        assumeTrue(database.getProduct() == Product.POSTGRESQL, "Only PostgreSQL supports deferred constraints");
        database.getDirectJdbc()
                .execute("alter table account add constraint unique_email unique (email) initially deferred");

        Throwable failure = catchThrowable(() -> signUp(() -> accountRepository.update("a", "b@example.com")));

        database.getDirectJdbc().execute("alter table account drop constraint unique_email");
        assertSqlState(failure, "23505");
        assertRolledBack();
    }

    @Test
    void deferredTriggerErrorDiscardsWrites() {
        assumeTrue(database.getProduct() == Product.POSTGRESQL, "Only PostgreSQL supports deferred triggers");
        database.getDirectJdbc().execute("""
                create function reject_insert() returns trigger language plpgsql as 'begin raise ''Rejected''; end';
                create constraint trigger reject_insert after insert on account initially deferred
                for each row execute function reject_insert()""");

        Throwable failure = catchThrowable(() -> signUp(() -> {}));

        database.getDirectJdbc().execute("drop function reject_insert cascade");
        assertSqlState(failure, "P0001");
        assertRolledBack();
    }

    @Test
    void snapshotConflictDiscardsWrites() {
        transactionTemplate.setIsolationLevel(TransactionDefinition.ISOLATION_REPEATABLE_READ);

        assertThatThrownBy(() -> signUp(() -> {
                    jdbc.queryForList("select * from account");
                    accountRepository.update("a", "local@example.com");
                    database.getDirectJdbc().update("update account set email = 'concurrent@example.com'");
                }))
                .satisfies(failure ->
                        assertSqlState(failure, database.getProduct() == Product.MARIADB ? "HY000" : "40001"));

        assertRolledBack();
    }

    @Test
    void serializationFailureAtCommitDiscardsWrites() throws SQLException {
        assumeTrue(
                database.getProduct() == Product.POSTGRESQL,
                "Only PostgreSQL detects serialization conflicts at commit");
        transactionTemplate.setIsolationLevel(TransactionDefinition.ISOLATION_SERIALIZABLE);
        try (Connection concurrentConnection =
                database.getDirectJdbc().getDataSource().getConnection()) {
            concurrentConnection.setAutoCommit(false);
            concurrentConnection.setTransactionIsolation(Connection.TRANSACTION_SERIALIZABLE);
            concurrentConnection
                    .createStatement()
                    .execute("insert into account select 'other', max(email) from account");

            assertThatThrownBy(() -> transactionTemplate.executeWithoutResult(status -> {
                        scheduleAndCancel();
                        jdbc.update("insert into account select 'new', max(email) from account");
                        jdbc.execute((ConnectionCallback<Boolean>) transactionConnection ->
                                concurrentConnection.createStatement().execute("commit"));
                    }))
                    .satisfies(failure -> assertSqlState(failure, "40001"));
        }
        assertRolledBack();
    }

    @Test
    void deadlockDiscardsOnlyWritesOfAbortedTransaction() {
        Phaser locksAcquiredBarrier = new Phaser(2);
        List<CompletableFuture<Throwable>> failures = Stream.of("a", "b")
                .map(accountId -> CompletableFuture.supplyAsync(
                        () -> catchThrowable(() -> transactionTemplate.executeWithoutResult(status -> {
                            service.schedule(queueCode, accountId, Duration.ZERO);
                            accountRepository.update(accountId.equals("a") ? "b" : "a", accountId + "@example.org");
                            jdbc.update(
                                    "update account set email = ? where id = ?", accountId + "@example.org", accountId);
                            locksAcquiredBarrier.arriveAndAwaitAdvance();
                        })),
                        task -> new Thread(task).start()))
                .toList();

        String committedAccountId = failures.get(0).join() == null ? "a" : "b";

        assertThat(failures.stream().map(CompletableFuture::join).filter(Objects::nonNull))
                .singleElement()
                .satisfies(failure -> assertSqlState(failure, "40"));
        assertDelivered("old", committedAccountId);
    }

    @Test
    void lockTimeoutDuringCommitDiscardsWrites() throws SQLException {
        transactionTemplate.setTimeout(1);
        try (Connection concurrentConnection =
                database.getDirectJdbc().getDataSource().getConnection()) {
            concurrentConnection.setAutoCommit(false);
            concurrentConnection
                    .createStatement()
                    .execute("update account set email = 'concurrent@example.com' where id = 'a'");

            assertThatThrownBy(() -> signUp(() -> accountRepository.update("a", "local@example.com")))
                    .hasStackTraceContaining("imeout");

            concurrentConnection.rollback();
        }
        assertRolledBack();
    }

    @Test
    void interruptAbortsNeitherCommitNorRollback() {
        List<DelayedMessage> messages =
                Collections.nCopies(2_000, DelayedMessage.of("bulk").after(Duration.ofHours(1)));
        Runnable scheduleAndInterrupt = () -> {
            service.scheduleAll(queueCode, messages);
            Thread.currentThread().interrupt();
        };

        Throwable failure = catchThrowable(() -> signUp(() -> {
            accountRepository.insert("a", "duplicate@example.com");
            scheduleAndInterrupt.run();
        }));
        assertThat(Thread.interrupted()).isTrue();
        assertSqlState(failure, "23");
        assertThat(recordingHandler.getCounts().held()).isZero();
        assertThat(recordingHandler.getCounts().waiting()).isOne();

        signUp(scheduleAndInterrupt);
        assertThat(Thread.interrupted()).isTrue();
        assertThat(recordingHandler.getCounts().held()).isZero();
        assertThat(recordingHandler.getCounts().waiting()).isEqualTo(messages.size() + 1);
    }

    @Test
    void connectionKilledBeforeFlushDiscardsWrites() {
        assertThatThrownBy(() -> signUp(() -> jdbc.execute((ConnectionCallback<Void>) connection -> {
                    database.killConnection(connection);
                    return null;
                })))
                .isInstanceOfAny(DataAccessException.class, TransactionException.class);

        assertRolledBack();
    }

    @Test
    void connectionKilledDuringCommitLeavesWritesInDoubt() {
        database.killConnectionAtNextCommit(KillPhase.BEFORE_COMMIT);

        assertThatThrownBy(() -> signUp(() -> {})).isInstanceOf(RuntimeException.class);

        assertThat(isSignedUp()).isFalse();
        assertInDoubt();
    }

    @Test
    void lostCommitReplyLeavesWritesInDoubt() {
        database.killConnectionAtNextCommit(KillPhase.AFTER_COMMIT);

        assertThatThrownBy(() -> signUp(() -> {})).isInstanceOf(RuntimeException.class);

        assertThat(isSignedUp()).isTrue();
        assertInDoubt();
    }

    @Test
    void throwingHibernateAfterCompletionCallbackLosesNoWrites() {
        assumeTrue(accessMode == DataAccessMode.HIBERNATE);

        assertThatThrownBy(() -> signUp(() -> ((AccountRepository.HibernateAccountRepository) accountRepository)
                        .entityManager()
                        .unwrap(SessionImplementor.class)
                        .getTransactionCompletionCallbacks()
                        .registerCallback((AfterCompletionCallback) (success, session) -> {
                            throw new IllegalStateException("The search index is down");
                        })))
                .hasRootCauseMessage("The search index is down");

        assertCommitted();
    }

    private void signUp(Runnable additionalAction) {
        transactionTemplate.executeWithoutResult(status -> {
            scheduleAndCancel();
            accountRepository.insert("new", "new@example.com");
            additionalAction.run();
        });
    }

    private void scheduleAndCancel() {
        service.schedule(queueCode, "new", Duration.ZERO);
        service.cancel(queueCode, "old");
    }

    private boolean isSignedUp() {
        return !database.getDirectJdbc()
                .queryForList("select id from account where id = 'new'")
                .isEmpty();
    }

    private void assertCommitted() {
        assertThat(isSignedUp()).isTrue();
        assertDelivered("new");
    }

    private void assertRolledBack() {
        assertThat(isSignedUp()).isFalse();
        assertDelivered("old");
    }

    private void assertDelivered(String... expectedPayloads) {
        assertThat(recordingHandler.getCounts().held()).isZero();
        assertThat(recordingHandler.drainQueue()).containsExactlyInAnyOrder(expectedPayloads);
    }

    private void assertInDoubt() {
        assertThat(recordingHandler.getCounts().held()).isEqualTo(2);
        assertThat(recordingHandler.getCounts().waiting()).isOne();
    }

    private static void assertSqlState(Throwable failure, String expectedPrefix) {
        assertThat(Stream.iterate(failure, Objects::nonNull, Throwable::getCause))
                .anySatisfy(cause -> assertThat(cause)
                        .isInstanceOfSatisfying(
                                SQLException.class,
                                sqlException ->
                                        assertThat(sqlException.getSQLState()).startsWith(expectedPrefix)));
    }
}
