package io.delayqueue.chaos;

import io.delayqueue.testbed.DatabaseServer;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.springframework.core.io.ClassPathResource;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.jdbc.datasource.init.ResourceDatabasePopulator;

/**
 * The producers' database. Its table {@code calls} has a row for each queue call, inserted in the call's transaction,
 * so it records which calls committed. Commits are not flushed to disk, since the server is never killed.
 */
final class TestDatabase implements AutoCloseable {

    static final String LOG_TABLE = "delayqueue_log";

    enum Product {
        POSTGRES,
        MARIADB
    }

    /** Identifies a write of a {@link MessageTrace}. */
    record CallKey(long messageId, int revision) {}

    final DatabaseServer server;

    private final Product product;
    private final JdbcTemplate jdbc;

    TestDatabase(Product product) {
        this.product = product;
        server =
                product == Product.POSTGRES ? DatabaseServer.startPostgres("fsync=off") : DatabaseServer.startMariaDb();
        jdbc = new JdbcTemplate(new DriverManagerDataSource(server.getJdbcUrl()));
    }

    void createSchema() {
        if (product == Product.MARIADB) {
            jdbc.execute("set global innodb_flush_log_at_trx_commit = 0");
        }
        jdbc.execute("create table calls (message_id bigint not null, revision int not null,"
                + " group_id int, group_sequence bigint)");
        jdbc.execute("create table counters (group_id int primary key, commit_count bigint not null)");
        for (int groupId = 0; groupId < DatabaseWorkload.GROUP_COUNT; groupId++) {
            jdbc.update("insert into counters values (?, 0)", groupId);
        }
    }

    /** Creates {@link #LOG_TABLE} with the DDL that the starter ships. */
    void createLogTable() {
        String scriptPath = "io/delayqueue/spring/transaction/log-table-%s.sql"
                .formatted(product == Product.POSTGRES ? "postgresql" : "mysql");
        new ResourceDatabasePopulator(new ClassPathResource(scriptPath))
                .execute(Objects.requireNonNull(jdbc.getDataSource()));
    }

    /** Returns a URL with which the proxy can recognize every COMMIT. By default, pgjdbc sends its text only once. */
    String getProxyJdbcUrl(int proxyPort) {
        return server.getJdbcUrl(proxyPort) + (product == Product.POSTGRES ? "&prepareThreshold=0" : "");
    }

    Set<CallKey> readCommittedCalls() {
        return new HashSet<>(jdbc.query(
                "select message_id, revision from calls",
                (row, rowIndex) -> new CallKey(row.getLong(1), row.getInt(2))));
    }

    /** Returns each group's message ids in the order of their commits. */
    Collection<List<Long>> readGroupOrders() {
        Map<Integer, List<Long>> messageIdsByGroup = new HashMap<>();
        jdbc.query("select group_id, message_id from calls where group_id is not null order by group_sequence", row -> {
            messageIdsByGroup
                    .computeIfAbsent(row.getInt(1), groupId -> new ArrayList<>())
                    .add(row.getLong(2));
        });
        return messageIdsByGroup.values();
    }

    @Override
    public void close() {
        server.close();
    }
}
