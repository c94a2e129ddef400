package io.delayqueue.internal.spring.transaction;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.arjuna.ats.arjuna.common.arjPropertyManager;
import com.arjuna.ats.internal.arjuna.objectstore.VolatileStore;
import com.arjuna.ats.internal.jta.transaction.arjunacore.TransactionSynchronizationRegistryImple;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.Outcome;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.testbed.SharedRedis;
import jakarta.transaction.RollbackException;
import jakarta.transaction.Status;
import jakarta.transaction.Synchronization;
import jakarta.transaction.TransactionManager;
import java.sql.Connection;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import javax.sql.XAConnection;
import org.h2.jdbcx.JdbcDataSource;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.support.GenericApplicationContext;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.UnexpectedRollbackException;
import org.springframework.transaction.annotation.Propagation;
import org.springframework.transaction.jta.JtaTransactionManager;
import org.springframework.transaction.support.TransactionTemplate;

/** Tests JTA transactions on Narayana, with H2 as an XA resource. */
@ParameterizedClass(name = "useRegistry={0}")
@ValueSource(booleans = {true, false})
class JtaTransactionTest {

    private static TransactionManager jta;

    @AutoClose
    private static ConfigurableApplicationContext context;

    private final JtaTransactionManager transactionManager = context.getBean(JtaTransactionManager.class);
    private final DelayQueueService service = context.getBean(DelayQueueService.class);
    private final RecordingHandler recordingHandler = new RecordingHandler(context.getBean(DelayQueueEngine.class));
    private final String queueCode = recordingHandler.queueCode();
    private final JdbcDataSource dataSource = new JdbcDataSource();

    JtaTransactionTest(boolean useRegistry) {
        transactionManager.setTransactionSynchronizationRegistry(
                useRegistry ? new TransactionSynchronizationRegistryImple() : null);
        dataSource.setURL("jdbc:h2:mem:" + UUID.randomUUID() + ";DB_CLOSE_DELAY=-1");
        new JdbcTemplate(dataSource).execute("create table orders (id varchar)");
        service.schedule(queueCode, DelayedMessage.of("old").id("old"));
    }

    static TransactionManager startNarayana() {
        // These settings prevent Narayana from writing files and from listening on a port.
        arjPropertyManager.getObjectStoreEnvironmentBean().setObjectStoreType(VolatileStore.class.getName());
        arjPropertyManager.getCoordinatorEnvironmentBean().setTransactionStatusManagerEnable(false);
        return com.arjuna.ats.jta.TransactionManager.transactionManager();
    }

    @BeforeAll
    static void startApplication() {
        jta = startNarayana();
        context = ShopApplication.createBuilder(SharedRedis.getInstance().getAddress())
                .properties("delayqueue.consumers-enabled=false", "delayqueue.transactions.in-doubt-after=1h")
                .initializers((GenericApplicationContext applicationContext) -> applicationContext.registerBean(
                        JtaTransactionManager.class, () -> new JtaTransactionManager(jta)))
                .run();
    }

    @AfterEach
    void resetThreadTransaction() throws Exception {
        jta.suspend();
        jta.setTransactionTimeout(0);
    }

    @Test
    void appliesWritesOnSpringManagedCommit() {
        runInSpringTransaction(Propagation.REQUIRED, this::placeOrder);

        assertCommitted();
    }

    @Test
    void discardsWritesWhenSpringManagedCommitRollsBack() {
        assertThatThrownBy(() -> runInSpringTransaction(Propagation.REQUIRED, () -> {
                    placeOrder();
                    registerSynchronization(jta::setRollbackOnly, () -> {});
                }))
                .isInstanceOf(UnexpectedRollbackException.class);

        assertRolledBack();
    }

    @ParameterizedTest(name = "inSpringTransaction={0}")
    @ValueSource(booleans = {true, false})
    void defersWritesUntilExternalCommit(boolean inSpringTransaction) throws Exception {
        jta.begin();
        placeOrder(inSpringTransaction);
        assertThat(recordingHandler.getCounts().waiting()).isOne();
        assertThat(recordingHandler.getCounts().held()).isZero();

        jta.commit();

        assertCommitted();
    }

    @ParameterizedTest(name = "inSpringTransaction={0}")
    @ValueSource(booleans = {true, false})
    void discardsWritesOnExternalRollback(boolean inSpringTransaction) throws Exception {
        jta.begin();
        placeOrder(inSpringTransaction);

        jta.rollback();

        assertRolledBack();
    }

    @Test
    void holdsWritesBeforeExternalCommitAndDiscardsOnFailure() throws Exception {
        long[] heldCount = new long[1];
        jta.begin();
        placeOrder(true);
        registerSynchronization(
                () -> {
                    heldCount[0] = recordingHandler.getCounts().held();
                    jta.setRollbackOnly();
                },
                () -> {});

        assertThatThrownBy(jta::commit).isInstanceOf(RollbackException.class);

        assertThat(heldCount).containsExactly(2);
        assertRolledBack();
    }

    @ParameterizedTest(name = "inSpringTransaction={0}")
    @ValueSource(booleans = {true, false})
    void discardsWritesInRollbackOnlyTransaction(boolean inSpringTransaction) throws Exception {
        jta.begin();
        jta.setRollbackOnly();
        runAction(inSpringTransaction, this::scheduleAndCancel);

        jta.rollback();

        assertRolledBack();
    }

    @Test
    void discardsWritesBeforeAndAfterTimeout() throws Exception {
        jta.setTransactionTimeout(1);
        jta.begin();
        scheduleAndCancel();
        await().pollInSameThread()
                .atMost(RecordingHandler.TIMEOUT)
                .until(() -> jta.getStatus() == Status.STATUS_ROLLEDBACK);
        scheduleAndCancel();

        assertThatThrownBy(jta::commit).isInstanceOf(RollbackException.class);

        assertRolledBack();
    }

    @Test
    void innerTransactionsAndCallbacksAreUnaffectedByExternalRollback() throws Exception {
        jta.begin();
        placeOrder(true);
        runInSpringTransaction(Propagation.REQUIRES_NEW, () -> scheduleMessage("inner"));
        runInSpringTransaction(Propagation.NOT_SUPPORTED, () -> scheduleMessage("none"));
        runInSpringTransaction(Propagation.REQUIRED, () -> scheduleMessage("outer"));
        registerSynchronization(() -> {}, () -> scheduleMessage("callback"));

        jta.rollback();

        assertDelivered("old", "inner", "none", "callback");
    }

    @Test
    void firstWritesDuringExternalCommitAreNotLost() throws Exception {
        jta.begin();
        registerSynchronization(() -> scheduleMessage("before"), () -> scheduleMessage("after"));

        if (transactionManager.getTransactionSynchronizationRegistry() == null) {
            // During beforeCompletion, only a TransactionSynchronizationRegistry can still register a synchronization.
            assertThatThrownBy(jta::commit).isInstanceOf(RollbackException.class);
            assertDelivered("old", "after");
            return;
        }
        jta.commit();

        assertDelivered("old", "before", "after");
    }

    private interface ThrowingAction {
        void run() throws Exception;

        default void runUnchecked() {
            try {
                run();
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        }
    }

    private void placeOrder() throws Exception {
        XAConnection xaConnection = dataSource.getXAConnection();
        Connection connection = xaConnection.getConnection();
        jta.getTransaction().enlistResource(xaConnection.getXAResource());
        connection.createStatement().execute("insert into orders values ('new')");
        scheduleAndCancel();
    }

    private void placeOrder(boolean inSpringTransaction) {
        runAction(inSpringTransaction, this::placeOrder);
    }

    private void scheduleAndCancel() {
        scheduleMessage("new");
        assertThat(service.cancel(queueCode, "old")).isEqualTo(Outcome.DEFERRED);
    }

    private void scheduleMessage(String payload) {
        service.schedule(queueCode, payload, Duration.ZERO);
    }

    private void runAction(boolean inSpringTransaction, ThrowingAction action) {
        if (inSpringTransaction) {
            runInSpringTransaction(Propagation.REQUIRED, action);
        } else {
            action.runUnchecked();
        }
    }

    private void runInSpringTransaction(Propagation propagation, ThrowingAction action) {
        TransactionTemplate template = new TransactionTemplate(transactionManager);
        template.setPropagationBehavior(propagation.value());
        template.executeWithoutResult(status -> action.runUnchecked());
    }

    /** Registers an interposed synchronization, as Hibernate does for its flush. */
    private static void registerSynchronization(
            ThrowingAction beforeCompletionAction, ThrowingAction afterCompletionAction) {
        new TransactionSynchronizationRegistryImple().registerInterposedSynchronization(new Synchronization() {
            @Override
            public void beforeCompletion() {
                beforeCompletionAction.runUnchecked();
            }

            @Override
            public void afterCompletion(int status) {
                afterCompletionAction.runUnchecked();
            }
        });
    }

    private List<String> findOrderIds() {
        return new JdbcTemplate(dataSource).queryForList("select id from orders", String.class);
    }

    private void assertCommitted() {
        assertThat(findOrderIds()).containsExactly("new");
        assertDelivered("new");
    }

    private void assertRolledBack() {
        assertThat(findOrderIds()).isEmpty();
        assertDelivered("old");
    }

    private void assertDelivered(String... expectedPayloads) {
        assertThat(recordingHandler.getCounts().held()).isZero();
        assertThat(recordingHandler.drainQueue()).containsExactlyInAnyOrder(expectedPayloads);
    }
}
