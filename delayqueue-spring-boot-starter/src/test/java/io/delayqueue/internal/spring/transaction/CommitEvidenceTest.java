package io.delayqueue.internal.spring.transaction;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.mockito.ArgumentMatchers.anyInt;
import static org.mockito.Mockito.doThrow;
import static org.mockito.Mockito.mock;
import static org.mockito.Mockito.spy;
import static org.mockito.Mockito.verifyNoInteractions;
import static org.mockito.Mockito.when;

import jakarta.persistence.EntityManagerFactory;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.SQLTransientConnectionException;
import java.util.concurrent.atomic.AtomicInteger;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.dao.DataAccessException;
import org.springframework.dao.DataAccessResourceFailureException;
import org.springframework.jdbc.datasource.LazyConnectionDataSourceProxy;
import org.springframework.jdbc.datasource.SingleConnectionDataSource;
import org.springframework.jdbc.support.JdbcTransactionManager;
import org.springframework.orm.jpa.JpaDialect;
import org.springframework.orm.jpa.JpaTransactionManager;
import org.springframework.transaction.support.DefaultTransactionStatus;
import org.springframework.transaction.support.TransactionTemplate;

/** Tests the evaluation of a JDBC commit on a mock driver. {@link DriverAndPoolTest} uses the real drivers. */
class CommitEvidenceTest extends AbstractOutcomeTest {

    private final DataSource dataSource = mock();

    @ParameterizedTest(name = "managerIsBean={0}")
    @ValueSource(booleans = {true, false})
    void lostCommitReplyWithReconnectLeavesChangesInDoubt(boolean managerIsBean) throws SQLException {
        runFailingCommit(managerIsBean, new SQLTransientConnectionException("Reconnected during COMMIT", "25S03"));

        assertInDoubt();
    }

    @ParameterizedTest(name = "managerIsBean={0}")
    @ValueSource(booleans = {true, false})
    void serializationFailureDiscardsChanges(boolean managerIsBean) throws SQLException {
        runFailingCommit(managerIsBean, new SQLException("Serialization failure", "40001"));

        assertDelivered("old");
    }

    @Test
    void commitDoesNotAcquireLazyConnection() {
        LazyConnectionDataSourceProxy lazyDataSource = new LazyConnectionDataSourceProxy(dataSource);
        lazyDataSource.setDefaultAutoCommit(true);
        lazyDataSource.setDefaultTransactionIsolation(Connection.TRANSACTION_READ_COMMITTED);

        createBeanTemplate(new JdbcTransactionManager(lazyDataSource))
                .executeWithoutResult(status -> scheduleAndCancel());

        verifyNoInteractions(dataSource);
        assertDelivered("new");
    }

    /** The check for a lazy connection proxy calls toString(), which an ordinary commit must not pay for. */
    @Test
    void commitDoesNotFormatOrdinaryConnection() throws SQLException {
        Connection connection = mock();
        AtomicInteger toStringCount = new AtomicInteger();
        when(connection.toString()).thenAnswer(invocation -> "call " + toStringCount.incrementAndGet());
        when(dataSource.getConnection()).thenReturn(connection);

        createBeanTemplate(new JdbcTransactionManager(dataSource)).executeWithoutResult(status -> scheduleAndCancel());

        assertThat(toStringCount).hasValue(0);
        assertDelivered("new");
    }

    @Test
    void jpaCommitFailureIsEvaluatedWithoutChangingDialect() throws SQLException {
        Connection connection = spy(DriverManager.getConnection("jdbc:h2:mem:"));
        try (connection;
                EntityManagerFactory factory = AccountRepository.HibernateAccountRepository.createEntityManagerFactory(
                        new SingleConnectionDataSource(connection, true))) {
            JpaTransactionManager manager = new JpaTransactionManager(factory);
            TransactionTemplate template = createBeanTemplate(manager);
            JpaDialect dialect = manager.getJpaDialect();
            doThrow(new SQLException("Serialization failure", "40001"))
                    .doThrow(new SQLTransientConnectionException("Reconnected during COMMIT", "25S03"))
                    .when(connection)
                    .commit();

            assertThatThrownBy(() -> template.executeWithoutResult(status -> scheduleAndCancel()))
                    .isInstanceOf(DataAccessException.class);
            assertThat(recordingHandler.getCounts().held()).isZero();
            assertThatThrownBy(() -> template.executeWithoutResult(status -> scheduleAndCancel()))
                    .isInstanceOf(DataAccessException.class);

            assertInDoubt();
            assertThat(manager.getJpaDialect()).isSameAs(dialect);
        }
    }

    /** Simulates a version of Spring that no longer completes the transaction through the holder's connection. */
    @Test
    @SuppressWarnings("serial")
    void failedCommitThatBypassesProxyLeavesChangesInDoubt() throws SQLException {
        when(dataSource.getConnection()).thenReturn(mock(Connection.class));
        TransactionTemplate template = createBeanTemplate(new JdbcTransactionManager(dataSource) {
            @Override
            protected void doCommit(DefaultTransactionStatus status) {
                throw new DataAccessResourceFailureException("The reply to the commit was lost");
            }

            @Override
            protected void doRollback(DefaultTransactionStatus status) {}
        });

        assertThatThrownBy(() -> template.executeWithoutResult(status -> scheduleAndCancel()))
                .isInstanceOf(DataAccessResourceFailureException.class);

        assertInDoubt();
    }

    /** The connection remains valid and accepts the rollback that follows the failed commit. */
    private void runFailingCommit(boolean managerIsBean, SQLException failure) throws SQLException {
        Connection connection = mock();
        when(dataSource.getConnection()).thenReturn(connection);
        when(connection.isValid(anyInt())).thenReturn(true);
        doThrow(failure).when(connection).commit();
        JdbcTransactionManager manager = new JdbcTransactionManager(dataSource);
        TransactionTemplate template = managerIsBean ? createBeanTemplate(manager) : new TransactionTemplate(manager);

        assertThatThrownBy(() -> template.executeWithoutResult(status -> scheduleAndCancel()))
                .isInstanceOf(DataAccessException.class)
                .hasCause(failure);
    }
}
