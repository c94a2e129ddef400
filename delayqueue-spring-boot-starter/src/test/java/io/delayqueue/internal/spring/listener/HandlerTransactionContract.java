package io.delayqueue.internal.spring.listener;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;
import static org.awaitility.Awaitility.await;
import static org.springframework.transaction.TransactionDefinition.PROPAGATION_REQUIRED;

import com.zaxxer.hikari.HikariDataSource;
import io.delayqueue.DelayQueueAdmin;
import io.delayqueue.DelayQueueEvent;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.internal.engine.Engine;
import io.delayqueue.internal.spring.listener.TransactionalApplication.Listeners;
import io.delayqueue.internal.spring.listener.TransactionalApplication.Work;
import io.delayqueue.spring.TestApplications;
import io.delayqueue.testbed.SharedRedis;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import org.awaitility.core.ConditionFactory;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.support.DefaultTransactionDefinition;

/** Verifies that a failed attempt commits nothing and returns its connection, and that other calls are unaffected. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class HandlerTransactionContract {

    private ConfigurableApplicationContext context;
    private TransactionalApplication application;
    private JdbcTemplate jdbc;
    private Listeners listeners;
    private final AtomicInteger rowNumber = new AtomicInteger();

    /** Returns the configuration that enables transaction management and defines the manager. */
    abstract Class<?> getConfigurationClass();

    abstract PlatformTransactionManager createManagerThatIsNoBean(ConfigurableApplicationContext context);

    @BeforeAll
    void startApplication() {
        context = TestApplications.createWithSharedRedis(getConfigurationClass(), TransactionalApplication.class)
                .run(
                        "--delayqueue.defaults.retry-delays=none",
                        "--delayqueue.queues.timeout.timeout=300ms",
                        "--delayqueue.queues.exempt-timeout.timeout=300ms",
                        "--delayqueue.queues.lease.lease=600ms");
        application = context.getBean(TransactionalApplication.class);
        jdbc = context.getBean(JdbcTemplate.class);
        listeners = context.getBean(Listeners.class);
    }

    @AfterAll
    void closeApplication() {
        context.close();
    }

    @BeforeEach
    void deleteRows() {
        jdbc.update("delete from entry");
    }

    private static ConditionFactory awaitCondition() {
        return await().atMost(Duration.ofSeconds(30)).pollInterval(Duration.ofMillis(5));
    }

    private void insertRow(String label) {
        jdbc.update("insert into entry values (?, ?)", rowNumber.incrementAndGet(), label);
    }

    private List<String> findCommittedRows() {
        awaitCondition()
                .until(() -> context.getBean(HikariDataSource.class)
                                .getHikariPoolMXBean()
                                .getActiveConnections()
                        == 0);
        return jdbc.queryForList("select label from entry order by id", String.class);
    }

    private void insertAndThrow(String label) throws IOException {
        insertRow(label);
        throw new IOException("request rejected");
    }

    private void insertAndSwallowInterrupt() {
        insertRow("handler");
        try {
            new CountDownLatch(1).await();
        } catch (InterruptedException e) {
            // The handler returns normally.
        }
    }

    private void schedule(String queueCode, Work work) {
        application.events.clear();
        application.workByQueueCode.put(queueCode, work);
        context.getBean(DelayQueueService.class).schedule(queueCode, DelayedMessage.of("x"));
    }

    private Throwable runUntilDead(String queueCode, Work work) {
        schedule(queueCode, work);
        return awaitEvent(DelayQueueEvent.Dead.class, queueCode).error();
    }

    private <T extends DelayQueueEvent> T awaitEvent(Class<T> type, String queueCode) {
        return awaitCondition()
                .until(
                        () -> application.events.stream()
                                .filter(event -> event.queueCode().equals(queueCode) && type.isInstance(event))
                                .map(type::cast)
                                .findFirst(),
                        event -> event.isPresent())
                .orElseThrow();
    }

    private void beginAndInsert(PlatformTransactionManager manager, int propagation) {
        manager.getTransaction(new DefaultTransactionDefinition(propagation));
        if (propagation != TransactionDefinition.PROPAGATION_NOT_SUPPORTED) {
            insertRow("leaked");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"spring", "jakarta", "batch", "bean", "batch-bean", "undeclared", "future", "async"})
    void checkedExceptionRollsBack(String queueCode) {
        assertThat(runUntilDead(queueCode, () -> insertAndThrow("handler")))
                .hasStackTraceContaining("request rejected");
        assertThat(findCommittedRows()).isEmpty();
    }

    @Test
    void checkedExceptionRollsBackHandlerThatWasPassedToEngine() {
        context.getBean(DelayQueueEngine.class).handler(String.class, application.createUnregisteredHandler(context));

        runUntilDead("manual", () -> insertAndThrow("handler"));

        assertThat(findCommittedRows()).isEmpty();
    }

    @Test
    void checkedExceptionRollsBackDeadListener() {
        application.workByQueueCode.put("on-dead", () -> {
            application.workByQueueCode.remove("on-dead");
            insertAndThrow("callback");
        });

        schedule("dead", () -> insertAndThrow("handler"));

        awaitEvent(DelayQueueEvent.Failed.class, "dead");
        assertThat(findCommittedRows()).isEmpty();
    }

    @Test
    void checkedExceptionRollsBackRecurringMethod() {
        runUntilDead("job", () -> insertAndThrow("job"));

        assertThat(findCommittedRows()).isEmpty();
    }

    @Test
    void returningHandlerCommits() {
        schedule("spring", () -> insertRow("handler"));

        awaitCondition().untilAsserted(() -> assertThat(findCommittedRows()).containsExactly("handler"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"exempt", "jakarta-exempt"})
    void onlyExceptionNamedByNoRollbackRuleCommits(String queueCode) {
        runUntilDead(queueCode, () -> insertAndThrow("not exempt"));
        runUntilDead(queueCode, () -> {
            insertRow("exempt");
            throw new FileNotFoundException();
        });

        assertThat(findCommittedRows()).containsExactly("exempt");
    }

    @Test
    void timeoutRollsBackWhetherOrNotHandlerSwallowsInterrupt() {
        assertThat(runUntilDead("timeout", () -> {
                    insertRow("handler");
                    new CountDownLatch(1).await();
                }))
                .isInstanceOf(TimeoutException.class);
        assertThat(runUntilDead("timeout", this::insertAndSwallowInterrupt)).isInstanceOf(TimeoutException.class);

        assertThat(findCommittedRows()).isEmpty();
    }

    @Test
    void timeoutDiscardsMessageThatHandlerScheduled() {
        runUntilDead("timeout", () -> {
            context.getBean(DelayQueueService.class)
                    .schedule("follow-up", DelayedMessage.of("x").id("a"));
            insertAndSwallowInterrupt();
        });

        // A change that is still held, as after a commit with an unknown outcome, would be listed too.
        DelayQueueAdmin admin = context.getBean(DelayQueueAdmin.class);
        awaitCondition()
                .untilAsserted(() -> assertThat(admin.find("follow-up", "a")).isEmpty());
    }

    @Test
    void timeoutCommitsIfNoRollbackRuleNamesInterruptedException() {
        runUntilDead("exempt-timeout", () -> {
            insertRow("handler");
            new CountDownLatch(1).await();
        });

        assertThat(findCommittedRows()).containsExactly("handler");
    }

    @Test
    void leaseLossRollsBackHandlerThatSwallowsInterrupt() {
        String leasesKey = context.getEnvironment().getProperty("delayqueue.key-prefix") + ":{lease}:leases";

        schedule("lease", () -> {
            application.workByQueueCode.remove("lease");
            SharedRedis.getInstance().executeCommand("DEL", leasesKey);
            insertAndSwallowInterrupt();
        });

        awaitEvent(DelayQueueEvent.Failed.class, "lease");
        assertThat(findCommittedRows()).isEmpty();
    }

    @Test
    void shutdownRollsBack() throws InterruptedException {
        CountDownLatch rowInserted = new CountDownLatch(1);
        schedule("shutdown", () -> {
            application.workByQueueCode.remove("shutdown");
            insertRow("handler");
            rowInserted.countDown();
            new CountDownLatch(1).await();
        });
        rowInserted.await();

        Engine.unwrap(context.getBean(DelayQueueEngine.class))
                .removeHandler("shutdown", Duration.ofMillis(500))
                .join();

        assertThat(findCommittedRows()).isEmpty();
    }

    @Test
    void callByApplicationKeepsSpringRules() {
        application.workByQueueCode.put("spring", () -> insertAndThrow("application"));

        assertThatIOException().isThrownBy(() -> listeners.handleWithSpringAnnotation("x"));

        assertThat(findCommittedRows()).containsExactly("application");
    }

    @Test
    void asyncCallByApplicationKeepsSpringRules() throws Exception {
        application.workByQueueCode.put("async", () -> insertAndThrow("application"));

        assertThat(listeners.handleAsync("x")).failsWithin(Duration.ofSeconds(30));

        assertThat(findCommittedRows()).containsExactly("application");
    }

    @ParameterizedTest
    @ValueSource(strings = {"spring", "supports", "plain"})
    void innerTransactionOfOtherMethodKeepsSpringRules(String queueCode) {
        application.workByQueueCode.put("requires-new", () -> insertAndThrow("inner"));

        runUntilDead(queueCode, () -> listeners.handleInNewTransaction("x"));

        assertThat(findCommittedRows()).containsExactly("inner");
    }

    @Test
    void recursiveCallKeepsSpringRules() {
        runUntilDead("requires-new", () -> {
            insertRow("outer");
            application.workByQueueCode.put("requires-new", () -> insertAndThrow("inner"));
            listeners.handleInNewTransaction("x");
        });

        assertThat(findCommittedRows()).containsExactly("inner");
    }

    @Test
    void innerTransactionCommitsAfterTimeout() {
        application.workByQueueCode.put("requires-new", () -> insertRow("inner"));

        runUntilDead("timeout", () -> {
            insertAndSwallowInterrupt();
            listeners.handleInNewTransaction("x");
        });

        assertThat(findCommittedRows()).containsExactly("inner");
    }

    @ParameterizedTest
    @ValueSource(
            ints = {
                PROPAGATION_REQUIRED,
                TransactionDefinition.PROPAGATION_REQUIRES_NEW,
                TransactionDefinition.PROPAGATION_NOT_SUPPORTED
            })
    void openTransactionsAreRolledBack(int innerPropagation) {
        PlatformTransactionManager manager = context.getBean(PlatformTransactionManager.class);

        assertLeakIsRolledBack("plain", () -> {
            beginAndInsert(manager, PROPAGATION_REQUIRED);
            beginAndInsert(manager, innerPropagation);
        });
    }

    @ParameterizedTest
    @ValueSource(
            ints = {TransactionDefinition.PROPAGATION_REQUIRES_NEW, TransactionDefinition.PROPAGATION_NOT_SUPPORTED})
    void scopeLeftOpenInTransactionalHandlerRollsBackBoth(int innerPropagation) {
        assertLeakIsRolledBack("spring", () -> {
            insertRow("handler");
            beginAndInsert(context.getBean(PlatformTransactionManager.class), innerPropagation);
        });
    }

    @ParameterizedTest
    @ValueSource(strings = {"plain", "spring"})
    void openTransactionOfManagerThatIsNoBeanIsRolledBack(String queueCode) {
        assertLeakIsRolledBack(
                queueCode,
                () -> beginAndInsert(
                        createManagerThatIsNoBean(context), TransactionDefinition.PROPAGATION_REQUIRES_NEW));
    }

    @ParameterizedTest
    @ValueSource(strings = {"plain", "spring", "async"})
    void openTransactionIsRolledBackIfHandlerThrows(String queueCode) {
        Throwable error = runUntilDead(queueCode, () -> {
            beginAndInsert(
                    context.getBean(PlatformTransactionManager.class), TransactionDefinition.PROPAGATION_REQUIRES_NEW);
            insertAndThrow("handler");
        });

        assertThat(error).isInstanceOf(IOException.class);
        assertThat(findCommittedRows()).isEmpty();
    }

    private void assertLeakIsRolledBack(String queueCode, Work work) {
        assertThat(runUntilDead(queueCode, work)).hasMessageContaining("did not commit or roll it back");
        assertThat(findCommittedRows()).isEmpty();
        // The same worker can commit again.
        schedule(queueCode, () -> insertRow("next"));
        awaitCondition().untilAsserted(() -> assertThat(findCommittedRows()).containsExactly("next"));
    }
}
