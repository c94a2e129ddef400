package io.delayqueue.internal.spring.transaction;

import com.zaxxer.hikari.HikariDataSource;
import io.delayqueue.testbed.DatabaseServer;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.UUID;
import javax.sql.DataSource;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DelegatingDataSource;
import org.springframework.jdbc.datasource.DriverManagerDataSource;

/** Provides a database with an {@code account} table, and a pool whose connections a test can kill. */
final class DatabaseFixture implements AutoCloseable {

    private final Product product;
    private final DatabaseServer server;
    private final HikariDataSource pool = new HikariDataSource();
    private final JdbcTemplate directJdbc;
    private volatile KillPhase nextCommitKillPhase = KillPhase.NEVER;

    enum Product {
        H2("select session_id()", "call abort_session(%d)"),
        POSTGRESQL("select pg_backend_pid()", "select pg_terminate_backend(%d, 60000)"),
        MARIADB("select connection_id()", "kill %d");

        private final String sessionIdSql;
        private final String killSessionSql;

        Product(String sessionIdSql, String killSessionSql) {
            this.sessionIdSql = sessionIdSql;
            this.killSessionSql = killSessionSql;
        }
    }

    enum KillPhase {
        NEVER,
        BEFORE_COMMIT,
        /** The commit succeeds, but the caller receives the driver's connection-lost exception. */
        AFTER_COMMIT
    }

    DatabaseFixture(Product product) {
        this.product = product;
        server = switch (product) {
            case H2 -> null;
            case POSTGRESQL -> DatabaseServer.startPostgres("fsync=off", "deadlock_timeout=50ms");
            case MARIADB -> DatabaseServer.startMariaDb();
        };
        String url = server != null
                ? server.getJdbcUrl()
                : "jdbc:h2:mem:" + UUID.randomUUID() + ";DB_CLOSE_DELAY=-1;LOCK_TIMEOUT=2000";
        DataSource directDataSource = new DriverManagerDataSource(url);
        directJdbc = new JdbcTemplate(directDataSource);
        directJdbc.execute("create table account (id varchar(50) primary key, email varchar(50))");
        if (product == Product.MARIADB) {
            directJdbc.execute("set global innodb_snapshot_isolation = on");
        }
        pool.setMinimumIdle(0);
        pool.setDataSource(new DelegatingDataSource(directDataSource) {
            @Override
            public Connection getConnection() throws SQLException {
                return createKillableConnection(super.getConnection());
            }
        });
    }

    Product getProduct() {
        return product;
    }

    DataSource getDataSource() {
        return pool;
    }

    /** Returns a template that bypasses the pool, and therefore the application's transactions. */
    JdbcTemplate getDirectJdbc() {
        return directJdbc;
    }

    void killConnectionAtNextCommit(KillPhase killPhase) {
        nextCommitKillPhase = killPhase;
    }

    /** Terminates the connection's session on the server. The client detects this only on its next statement. */
    void killConnection(Connection connection) throws SQLException {
        try (ResultSet sessionIdResult = connection.createStatement().executeQuery(product.sessionIdSql)) {
            sessionIdResult.next();
            directJdbc.execute(product.killSessionSql.formatted(sessionIdResult.getLong(1)));
        }
    }

    /** Evicts the pooled connections, so that the next test does not borrow a killed one. */
    void evictConnections() {
        if (pool.isRunning()) {
            pool.getHikariPoolMXBean().softEvictConnections();
        }
    }

    private Connection createKillableConnection(Connection delegate) {
        return (Connection) Proxy.newProxyInstance(
                getClass().getClassLoader(), new Class<?>[] {Connection.class}, (proxy, method, arguments) -> {
                    if (method.getName().equals("commit")) {
                        commitOrKillConnection(delegate);
                        return null;
                    }
                    try {
                        return method.invoke(delegate, arguments);
                    } catch (InvocationTargetException e) {
                        throw e.getCause();
                    }
                });
    }

    private void commitOrKillConnection(Connection delegate) throws SQLException {
        KillPhase killPhase = nextCommitKillPhase;
        nextCommitKillPhase = KillPhase.NEVER;
        if (killPhase == KillPhase.AFTER_COMMIT) {
            delegate.commit();
        }
        if (killPhase != KillPhase.NEVER) {
            killConnection(delegate);
            delegate.createStatement().execute("select 1");
        }
        delegate.commit();
    }

    @Override
    public void close() {
        pool.close();
        if (server != null) {
            server.close();
        }
    }
}
