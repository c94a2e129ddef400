package io.delayqueue.internal.spring.transaction.log;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import javax.sql.DataSource;
import lombok.AccessLevel;
import lombok.RequiredArgsConstructor;

/** A {@link SqlSession} on a JDBC connection. */
@RequiredArgsConstructor(access = AccessLevel.PRIVATE)
final class JdbcSession implements SqlSession {

    private final Connection connection;
    private final boolean originalAutoCommit;
    private final int originalIsolation;

    static JdbcSession open(DataSource dataSource) throws SQLException {
        Connection connection = dataSource.getConnection();
        try {
            JdbcSession session =
                    new JdbcSession(connection, connection.getAutoCommit(), connection.getTransactionIsolation());
            if (session.originalIsolation != Connection.TRANSACTION_READ_COMMITTED) {
                // With auto-commit off, PostgreSQL rejects the change if the pool's own statements began a transaction.
                connection.setAutoCommit(true);
                connection.setTransactionIsolation(Connection.TRANSACTION_READ_COMMITTED);
            }
            connection.setAutoCommit(false);
            return session;
        } catch (SQLException | RuntimeException e) {
            connection.close();
            throw e;
        }
    }

    static long executeUpdate(Connection connection, String sql, Object... parameters) throws SQLException {
        try (PreparedStatement statement = connection.prepareStatement(sql)) {
            bindParameters(statement, parameters);
            return statement.executeUpdate();
        }
    }

    private static void bindParameters(PreparedStatement statement, Object... parameters) throws SQLException {
        for (int i = 0; i < parameters.length; i++) {
            statement.setObject(i + 1, parameters[i]);
        }
    }

    @Override
    public String getProductName() throws SQLException {
        return connection.getMetaData().getDatabaseProductName();
    }

    @Override
    public boolean isReadOnly() throws SQLException {
        return connection.isReadOnly();
    }

    @Override
    public long executeUpdate(String sql, Object... parameters) throws SQLException {
        return executeUpdate(connection, sql, parameters);
    }

    @Override
    public List<String> executeQuery(String sql, Object... parameters) throws SQLException {
        try (PreparedStatement statement = connection.prepareStatement(sql)) {
            bindParameters(statement, parameters);
            List<String> values = new ArrayList<>();
            try (ResultSet rows = statement.executeQuery()) {
                while (rows.next()) {
                    String value = rows.getString(1);
                    if (value != null) {
                        values.add(value);
                    }
                }
            }
            return values;
        }
    }

    @Override
    public void commit() throws SQLException {
        connection.commit();
    }

    @Override
    public void rollback() throws SQLException {
        connection.rollback();
    }

    @Override
    public void close() throws SQLException {
        try (connection) {
            connection.rollback();
            // Some pools reset neither setting.
            if (originalIsolation != Connection.TRANSACTION_READ_COMMITTED) {
                connection.setTransactionIsolation(originalIsolation);
            }
            connection.setAutoCommit(originalAutoCommit);
        }
    }
}
