package io.delayqueue.internal.spring.transaction.log;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.zaxxer.hikari.HikariDataSource;
import io.delayqueue.DelayQueueSetupException;
import io.delayqueue.internal.support.TransactionLog.Status;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.jdbc.datasource.SingleConnectionDataSource;

/** Tests the SQL of the log table on one database, through each JDBC driver and through R2DBC. */
@Timeout(45)
abstract class LogTableContract {

    private final LogDatabase database;
    private final String table = LogDatabase.createUniqueName();

    LogTableContract(LogDatabase database) {
        this.database = database;
    }

    @Test
    void probeReportsStatusWithoutWaitingForOpenTransaction() throws SQLException {
        database.createLogTable(table);
        for (SqlSession.Factory factory : createSessionFactories()) {
            assertProbeReportsEachStatus(inspect(table, factory));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"READ_UNCOMMITTED", "READ_COMMITTED", "REPEATABLE_READ", "SERIALIZABLE"})
    void probeWorksInPoolWithoutAutoCommit(String isolation) throws SQLException {
        database.createLogTable(table);
        try (HikariDataSource pool = new HikariDataSource()) {
            pool.setJdbcUrl(database.jdbcUrl());
            pool.setMaximumPoolSize(1);
            pool.setAutoCommit(false);
            pool.setTransactionIsolation("TRANSACTION_" + isolation);

            assertProbeReportsEachStatus(inspect(table, () -> JdbcSession.open(pool)));
        }
    }

    @Test
    void probeRestoresConnectionSettings() throws SQLException {
        database.createLogTable(table);
        String lockTimeoutQuery = switch (database.dialect()) {
            case POSTGRESQL -> "show lock_timeout";
            case MYSQL -> "select @@innodb_lock_wait_timeout";
            case H2 -> "select lock_timeout()";
        };
        try (SingleConnectionDataSource dataSource = new SingleConnectionDataSource(database.jdbcUrl(), true)) {
            Connection connection = dataSource.getConnection();
            connection.setTransactionIsolation(Connection.TRANSACTION_SERIALIZABLE);

            inspect(table, () -> JdbcSession.open(dataSource)).probe("a");

            assertThat(connection.getAutoCommit()).isTrue();
            assertThat(connection.getTransactionIsolation()).isEqualTo(Connection.TRANSACTION_SERIALIZABLE);
            assertThat(JdbcSession.open(dataSource).executeQuery(lockTimeoutQuery))
                    .containsExactly(database.createJdbc().queryForObject(lockTimeoutQuery, String.class));
        }
    }

    @Test
    void cleanUpStatementsDoNotWaitForOpenTransaction() throws SQLException {
        database.createLogTable(table);
        List<String> ids = IntStream.range(1000, 1600).mapToObj(i -> "a" + i).toList();
        for (SqlSession.Factory factory : createSessionFactories()) {
            SqlTransactionLog log = inspect(table, factory);
            try (SqlSession writer = openJdbcSession()) {
                for (String id : ids) {
                    writer.executeUpdate(log.getInsertSql(), id, "store");
                }
                writer.commit();
                writer.executeUpdate(log.getInsertSql(), "a1300open", "store");

                log.setReleaseTime(ids.subList(1, 600), 1L << 40);

                assertThat(log.findCommitted(ids)).hasSize(600);
                assertThat(log.findByReleaseTime("store", 0, 0, 10)).containsExactly("a1000");
                assertThat(log.findByReleaseTime("store", 1, 1L << 40, 10)).hasSize(10);
                assertThat(log.findByReleaseTime("other", 0, 1L << 40, 10)).isEmpty();
                assertThat(log.findOfOtherStores("other", "a1002", 10)).containsExactlyInAnyOrder("a1000", "a1001");
                assertThat(log.findOfOtherStores("store", "z", 10)).isEmpty();
                log.delete(ids);
                assertThat(database.countLogRows(table)).isZero();
            }
        }
    }

    @Test
    void deletionWatermarkIsSharedAndNeverDecreases() {
        database.createLogTable(table);
        long expectedMillis = 0;
        for (SqlSession.Factory factory : createSessionFactories()) {
            SqlTransactionLog log = inspect(table, factory);
            assertThat(log.getDeletionWatermark()).isEqualTo(expectedMillis);
            expectedMillis += 1L << 40;

            log.advanceDeletionWatermark(expectedMillis);
            log.advanceDeletionWatermark(1);

            assertThat(log.getDeletionWatermark()).isEqualTo(expectedMillis);
        }
    }

    @Test
    void nameIsEqualForAllDriversAndSpellings() {
        String schema = createSchema();
        database.createLogTable(schema + "." + table);
        database.createLogTable(table);
        String currentSchema = database.dialect() == SqlDialect.MYSQL ? "test" : "public";

        List<String> names = createSessionFactories().stream()
                .flatMap(factory ->
                        List.of(inspect(table, factory), inspect(currentSchema + "." + table, factory)).stream())
                .map(SqlTransactionLog::getName)
                .distinct()
                .toList();

        assertThat(names)
                .hasSize(1)
                .doesNotContain(
                        inspect(schema + "." + table, this::openJdbcSession).getName());
    }

    @Test
    void copyOfTableHasAnotherName() {
        String name =
                inspect(database.createLogTable(table), this::openJdbcSession).getName();
        String copy = database.createLogTable(createSchema() + "." + table);
        database.createJdbc().update("insert into " + copy + " select * from " + table);

        assertThat(inspect(copy, this::openJdbcSession).getName()).isNotEqualTo(name);
    }

    @Test
    void emptiedTableProvesNoRollback() {
        SqlTransactionLog log = inspect(database.createLogTable(table), this::openJdbcSession);
        database.createJdbc().update("delete from " + table);

        assertThatIllegalStateException()
                .isThrownBy(() -> log.probe("a"))
                .withMessageContaining("cannot prove a rollback");
        assertThat(inspect(table, this::openJdbcSession).getName()).isNotEqualTo(log.getName());
    }

    @Test
    void missingTableIsReportedWithItsDdl() {
        for (SqlSession.Factory factory : createSessionFactories()) {
            for (String name : List.of(table, "absent." + table)) {
                assertThatThrownBy(() -> inspect(name, factory))
                        .isInstanceOf(DelayQueueSetupException.class)
                        .hasMessageContaining("create table if not exists " + name + " (")
                        .hasMessageEndingWith(database.dialect().createDdl(LogTableName.parse(name)));
            }
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "(transaction_id varchar(64) primary key, store_id varchar(64))",
                "(transaction_id varchar(64), store_id varchar(64), released_at bigint)",
                "(transaction_id varchar(64) primary key, store_id varchar(8), released_at bigint)",
                "(transaction_id varchar(64) primary key, store_id varchar(64), released_at int)"
            })
    void wrongDefinitionIsReportedWithDdl(String definition) {
        database.createJdbc().execute("create table " + table + definition);

        assertThatThrownBy(() -> inspect(table, this::openJdbcSession))
                .isInstanceOf(DelayQueueSetupException.class)
                .hasMessageContainingAll("cannot be used", "create table if not exists " + table);
        assertThat(database.countLogRows(table)).isZero();
    }

    private void assertProbeReportsEachStatus(SqlTransactionLog log) throws SQLException {
        String id = LogDatabase.createUniqueName();
        try (SqlSession writer = openJdbcSession()) {
            writer.executeUpdate(log.getInsertSql(), id, "store");
            assertThat(log.findCommitted(List.of(id))).isEmpty();
            assertThat(log.probe(id)).isEqualTo(Status.OPEN);

            writer.rollback();
            assertThat(log.probe(id)).isEqualTo(Status.ROLLED_BACK);
            assertThat(log.findCommitted(List.of(id))).isEmpty();

            writer.executeUpdate(log.getInsertSql(), id, "store");
            writer.commit();
            assertThat(log.probe(id)).isEqualTo(Status.COMMITTED);
            assertThat(log.findCommitted(List.of(id))).containsExactly(id);
        }
    }

    private String createSchema() {
        String schema = LogDatabase.createUniqueName();
        database.createJdbc().execute("create schema " + schema);
        return schema;
    }

    SqlSession openJdbcSession() throws SQLException {
        return JdbcSession.open(database.createDataSource());
    }

    private List<SqlSession.Factory> createSessionFactories() {
        List<SqlSession.Factory> factories = new ArrayList<>();
        for (String url : database.convertForEachDriver(database.jdbcUrl())) {
            factories.add(() -> JdbcSession.open(new DriverManagerDataSource(url)));
        }
        factories.add(() -> R2dbcSession.open(database.createConnectionFactory()));
        return factories;
    }

    static SqlTransactionLog inspect(String tableName, SqlSession.Factory factory) {
        LogTableInspector inspector = new LogTableInspector(LogTableName.parse(tableName));
        inspector.inspect("the database", factory);
        return inspector.requireLogs().get(0);
    }
}
