package io.delayqueue.internal.spring.transaction.log;

import io.delayqueue.testbed.DatabaseServer;
import io.r2dbc.spi.ConnectionFactories;
import io.r2dbc.spi.ConnectionFactory;
import jakarta.persistence.EntityManagerFactory;
import java.util.List;
import java.util.UUID;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.orm.jpa.LocalContainerEntityManagerFactoryBean;
import org.springframework.orm.jpa.persistenceunit.PersistenceManagedTypes;
import org.springframework.orm.jpa.vendor.HibernateJpaVendorAdapter;

/** A database with an {@code account} table. {@code server} is null for H2. */
record LogDatabase(
        SqlDialect dialect,
        String jdbcUrl,
        String r2dbcUrl,
        @Nullable DatabaseServer server) implements AutoCloseable {

    LogDatabase {
        new JdbcTemplate(new DriverManagerDataSource(jdbcUrl))
                .execute("create table account (id varchar(50) primary key)");
    }

    static LogDatabase startH2() {
        String name = UUID.randomUUID().toString();
        return new LogDatabase(
                SqlDialect.H2,
                "jdbc:h2:mem:" + name + ";DB_CLOSE_DELAY=-1;LOCK_TIMEOUT=60000",
                "r2dbc:h2:mem:///" + name,
                null);
    }

    static LogDatabase connect(SqlDialect dialect, DatabaseServer server) {
        String url = server.getJdbcUrl();
        return new LogDatabase(dialect, url, toR2dbcUrl(url), server);
    }

    static String toR2dbcUrl(String url) {
        return url.replaceFirst("jdbc:(.*://)(.*)\\?user=(.*)&password=(.*)", "r2dbc:$1$3:$4@$2");
    }

    static EntityManagerFactory createEntityManagerFactory(DataSource dataSource) {
        LocalContainerEntityManagerFactoryBean factoryBean = new LocalContainerEntityManagerFactoryBean();
        factoryBean.setDataSource(dataSource);
        factoryBean.setJpaVendorAdapter(new HibernateJpaVendorAdapter());
        factoryBean.setManagedTypes(PersistenceManagedTypes.of());
        factoryBean.afterPropertiesSet();
        return factoryBean.getObject();
    }

    /** Returns the URL for each JDBC driver that supports the database. */
    List<String> convertForEachDriver(String url) {
        // CommitReplyProxy must be able to read the statements.
        return dialect == SqlDialect.MYSQL
                ? List.of(url, url.replace("jdbc:mariadb:", "jdbc:mysql:") + "&sslMode=DISABLED")
                : List.of(url);
    }

    DataSource createDataSource() {
        return new DriverManagerDataSource(jdbcUrl);
    }

    ConnectionFactory createConnectionFactory() {
        return ConnectionFactories.get(r2dbcUrl);
    }

    JdbcTemplate createJdbc() {
        return new JdbcTemplate(createDataSource());
    }

    static String createUniqueName() {
        return "t" + UUID.randomUUID().toString().replace("-", "");
    }

    /** Creates a log table from the shipped DDL, and returns {@code tableName}. */
    String createLogTable(String tableName) {
        for (String statement :
                dialect.createDdl(LogTableName.parse(tableName)).strip().split(";")) {
            createJdbc().execute(statement);
        }
        return tableName;
    }

    /** Does not count the identity row. */
    int countLogRows(String tableName) {
        return createJdbc()
                .queryForObject(
                        "select count(*) from " + tableName + " where transaction_id <> 'identity'", Integer.class);
    }

    @Override
    public void close() {
        if (server != null) {
            server.close();
        } else {
            createJdbc().execute("shutdown");
        }
    }
}
