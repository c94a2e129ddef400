package io.delayqueue.internal.spring.transaction.log;

import java.sql.SQLException;
import java.util.List;

/**
 * A blocking JDBC or R2DBC connection without auto-commit, outside the application's transactions. It uses READ
 * COMMITTED, so that its reads neither lock rows nor cause serialization failures. SQL text has {@code ?} markers.
 * Not thread-safe.
 */
interface SqlSession extends AutoCloseable {

    String getProductName() throws SQLException;

    /** Returns whether the connection itself is marked as read-only. */
    boolean isReadOnly() throws SQLException;

    /** Returns the number of changed rows. */
    long executeUpdate(String sql, Object... parameters) throws SQLException;

    /** Returns the non-null values of the first column as text. */
    List<String> executeQuery(String sql, Object... parameters) throws SQLException;

    void commit() throws SQLException;

    void rollback() throws SQLException;

    /** Rolls back uncommitted changes, and returns the connection to its pool. */
    @Override
    void close() throws SQLException;

    /** Opens sessions on one data source or connection factory. */
    interface Factory {
        SqlSession openSession() throws SQLException;
    }
}
