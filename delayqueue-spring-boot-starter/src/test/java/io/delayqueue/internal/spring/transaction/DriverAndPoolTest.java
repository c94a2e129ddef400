package io.delayqueue.internal.spring.transaction;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatNoException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import com.alibaba.druid.pool.DruidDataSource;
import com.zaxxer.hikari.HikariDataSource;
import io.delayqueue.testbed.CommitReplyProxy;
import io.delayqueue.testbed.DatabaseServer;
import jakarta.persistence.EntityManagerFactory;
import jakarta.transaction.TransactionManager;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;
import javax.sql.DataSource;
import javax.sql.XAConnection;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.xa.PGXADataSource;
import org.springframework.dao.DuplicateKeyException;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.jdbc.datasource.SingleConnectionDataSource;
import org.springframework.jdbc.support.JdbcTransactionManager;
import org.springframework.orm.jpa.JpaTransactionManager;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.jta.JtaTransactionManager;
import org.springframework.transaction.support.TransactionTemplate;

/** Tests the commits whose outcome Spring misreports, for each combination of driver, pool and transaction manager. */
@Tag("slow")
class DriverAndPoolTest extends AbstractOutcomeTest {

    @AutoClose
    private static DatabaseServer postgres;

    @AutoClose
    private static DatabaseServer mariaDb;

    private final Deque<AutoCloseable> resources = new ArrayDeque<>();
    private final String accountId = UUID.randomUUID().toString();
    private CommitReplyProxy proxy;
    private JdbcTemplate directJdbc;
    private JdbcTemplate jdbc;
    private TransactionTemplate transactionTemplate;

    enum Driver {
        POSTGRESQL("jdbc:postgresql://%s/"),
        MARIADB("jdbc:mariadb://%s/"),
        MARIADB_SEQUENTIAL("jdbc:mariadb:sequential://%s,%<s/"),
        MYSQL("jdbc:mysql://%s/"),
        MYSQL_FAILOVER("jdbc:mysql://%s,%<s/"),
        MYSQL_LOAD_BALANCE("jdbc:mysql:loadbalance://%s,%<s/");

        private final String urlPrefixFormat;

        Driver(String urlPrefixFormat) {
            this.urlPrefixFormat = urlPrefixFormat;
        }

        /** Rewrites a single-host URL from {@link DatabaseServer} for this driver. */
        String rewriteUrl(String url) {
            String[] parts = url.split("/", 4);
            return urlPrefixFormat.formatted(parts[2]) + parts[3];
        }
    }

    enum Pool {
        HIKARI,
        DRUID,
        TOMCAT
    }

    enum Manager {
        JDBC,
        JPA,
        JDBC_NOT_A_BEAN,
        JPA_NOT_A_BEAN
    }

    @BeforeAll
    static void startDatabases() {
        postgres = DatabaseServer.startPostgres("fsync=off");
        mariaDb = DatabaseServer.startMariaDb();
        for (DatabaseServer server : List.of(postgres, mariaDb)) {
            createDirectJdbc(server).execute("create table account (id varchar(50) primary key, email varchar(50))");
        }
    }

    @AfterEach
    void closeResources() throws Exception {
        for (AutoCloseable resource : resources) {
            resource.close();
        }
    }

    static Stream<Arguments> provideAllCombinations() {
        return Stream.of(Driver.values())
                .flatMap(driver -> Stream.of(Pool.values())
                        .flatMap(pool ->
                                Stream.of(Manager.JDBC, Manager.JPA).map(manager -> arguments(driver, pool, manager))));
    }

    static Stream<Arguments> providePoolsAndManagers() {
        return Stream.of(Pool.values())
                .flatMap(pool -> Stream.of(Manager.values()).map(manager -> arguments(pool, manager)));
    }

    @ParameterizedTest
    @MethodSource("provideAllCombinations")
    void lostCommitReplyLeavesChangesInDoubt(Driver driver, Pool pool, Manager manager) throws SQLException {
        connect(driver, pool, manager);

        assertThatThrownBy(() -> transactionTemplate.executeWithoutResult(status -> {
                    insertAccount();
                    scheduleAndCancel();
                    proxy.dropNextCommitReply();
                }))
                .isInstanceOf(RuntimeException.class);

        assertThat(countAccounts()).isOne();
        assertInDoubt();
    }

    @ParameterizedTest
    @MethodSource("providePoolsAndManagers")
    void caughtErrorOnPostgresDiscardsChanges(Pool pool, Manager manager) throws SQLException {
        connect(Driver.POSTGRESQL, pool, manager);

        transactionTemplate.executeWithoutResult(status -> {
            insertAccount();
            assertThatThrownBy(this::insertAccount).isInstanceOf(DuplicateKeyException.class);
            scheduleAndCancel();
        });

        assertThat(countAccounts()).isZero();
        assertDelivered("old");
    }

    @ParameterizedTest
    @MethodSource("providePoolsAndManagers")
    void errorRolledBackToSavepointOnPostgresKeepsChanges(Pool pool, Manager manager) throws SQLException {
        connect(Driver.POSTGRESQL, pool, manager);

        transactionTemplate.executeWithoutResult(status -> {
            insertAccount();
            scheduleAndCancel();
            jdbc.execute("savepoint before_duplicate");
            assertThatThrownBy(this::insertAccount).isInstanceOf(DuplicateKeyException.class);
            jdbc.execute("rollback to savepoint before_duplicate");
        });

        assertThat(countAccounts()).isOne();
        assertDelivered("new");
    }

    @ParameterizedTest
    @MethodSource("providePoolsAndManagers")
    void abortedOuterTransactionOnPostgresKeepsChangesOfAnotherManager(Pool pool, Manager manager) throws SQLException {
        connect(Driver.POSTGRESQL, pool, manager);
        TransactionTemplate innerTemplate = new TransactionTemplate(
                new JdbcTransactionManager(createDirectJdbc(mariaDb).getDataSource()));

        transactionTemplate.executeWithoutResult(status -> {
            insertAccount();
            assertThatThrownBy(this::insertAccount).isInstanceOf(DuplicateKeyException.class);
            innerTemplate.executeWithoutResult(innerStatus -> scheduleAndCancel());
        });

        assertDelivered("new");
    }

    @ParameterizedTest(name = "catchesError={0}")
    @ValueSource(booleans = {true, false})
    void jtaCommitOnPostgresIsInDoubtOnlyAfterCaughtError(boolean catchesError) throws SQLException {
        PGXADataSource xaDataSource = new PGXADataSource();
        xaDataSource.setUrl(postgres.getJdbcUrl());
        XAConnection xaConnection = xaDataSource.getXAConnection();
        resources.push(xaConnection::close);
        directJdbc = createDirectJdbc(postgres);
        jdbc = new JdbcTemplate(new SingleConnectionDataSource(xaConnection.getConnection(), true));
        TransactionManager jta = JtaTransactionTest.startNarayana();

        createBeanTemplate(new JtaTransactionManager(jta)).executeWithoutResult(status -> {
            assertThatNoException().isThrownBy(() -> jta.getTransaction().enlistResource(xaConnection.getXAResource()));
            insertAccount();
            scheduleAndCancel();
            if (catchesError) {
                assertThatThrownBy(this::insertAccount).isInstanceOf(DuplicateKeyException.class);
            }
        });

        if (catchesError) {
            assertThat(countAccounts()).isZero();
            assertInDoubt();
        } else {
            assertThat(countAccounts()).isOne();
            assertDelivered("new");
        }
    }

    private void connect(Driver driver, Pool pool, Manager manager) throws SQLException {
        DatabaseServer server = driver == Driver.POSTGRESQL ? postgres : mariaDb;
        proxy = CommitReplyProxy.start(server);
        resources.push(proxy);
        // The proxy must be able to read the statements.
        String options = driver.name().startsWith("MYSQL") ? "&sslMode=DISABLED" : "";
        DataSource dataSource = createPool(pool, driver.rewriteUrl(server.getJdbcUrl(proxy.getPort())) + options);
        directJdbc = createDirectJdbc(server);
        jdbc = new JdbcTemplate(dataSource);
        PlatformTransactionManager transactionManager = switch (manager) {
            case JDBC, JDBC_NOT_A_BEAN -> new JdbcTransactionManager(dataSource);
            case JPA, JPA_NOT_A_BEAN -> new JpaTransactionManager(createEntityManagerFactory(dataSource));
        };
        transactionTemplate = manager == Manager.JDBC || manager == Manager.JPA
                ? createBeanTemplate(transactionManager)
                : new TransactionTemplate(transactionManager);
    }

    private EntityManagerFactory createEntityManagerFactory(DataSource dataSource) {
        EntityManagerFactory factory =
                AccountRepository.HibernateAccountRepository.createEntityManagerFactory(dataSource);
        resources.push(factory);
        return factory;
    }

    private DataSource createPool(Pool pool, String url) throws SQLException {
        String driverClassName = DriverManager.getDriver(url).getClass().getName();
        return switch (pool) {
            case HIKARI -> {
                HikariDataSource dataSource = new HikariDataSource();
                dataSource.setJdbcUrl(url);
                dataSource.setMinimumIdle(0);
                resources.push(dataSource);
                yield dataSource;
            }
            case DRUID -> {
                DruidDataSource dataSource = new DruidDataSource();
                dataSource.setUrl(url);
                dataSource.setDriverClassName(driverClassName);
                resources.push(dataSource);
                yield dataSource;
            }
            case TOMCAT -> {
                org.apache.tomcat.jdbc.pool.DataSource dataSource = new org.apache.tomcat.jdbc.pool.DataSource();
                dataSource.setUrl(url);
                dataSource.setDriverClassName(driverClassName);
                dataSource.setInitialSize(1);
                resources.push(dataSource::close);
                yield dataSource;
            }
        };
    }

    private static JdbcTemplate createDirectJdbc(DatabaseServer server) {
        return new JdbcTemplate(new DriverManagerDataSource(server.getJdbcUrl()));
    }

    private void insertAccount() {
        jdbc.update("insert into account (id) values (?)", accountId);
    }

    private int countAccounts() {
        return directJdbc.queryForObject("select count(*) from account where id = ?", Integer.class, accountId);
    }
}
