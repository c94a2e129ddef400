package io.delayqueue.internal.spring.transaction.log;

import io.delayqueue.internal.support.TransactionLog;
import java.sql.SQLException;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.IntFunction;

/** The SQL operations on one verified log table, for both JDBC and R2DBC. Thread-safe. */
final class SqlTransactionLog implements TransactionLog {

    /**
     * The {@code transaction_id} of the row whose {@code store_id} is the table's random identity, and whose {@code
     * released_at} is the deletion watermark.
     */
    static final String IDENTITY_ROW_ID = "identity";

    /** MariaDB converts an IN list of 1,000 values or more to a join. */
    private static final int MAX_IDS_PER_STATEMENT = 500;

    private final SqlSession.Factory sessionFactory;
    private final SqlDialect dialect;
    /** Includes the schema, so that a connection with another current schema, such as a tenant's, uses this table. */
    private final String table;

    private final String identity;
    private final String name;
    private final String insertSql;

    SqlTransactionLog(
            SqlSession.Factory sessionFactory, SqlDialect dialect, String table, String identity, String name) {
        this.sessionFactory = sessionFactory;
        this.dialect = dialect;
        this.table = table;
        this.identity = identity;
        this.name = name;
        this.insertSql = createInsertSql(table);
    }

    /** Returns a statement whose parameters are the transaction id and the store id. */
    static String createInsertSql(String table) {
        return "insert into " + table + " (transaction_id, store_id, released_at) values (?, ?, 0)";
    }

    /** Returns the {@code store_id} of a row, or an empty list if the row does not exist. */
    static List<String> findStoreId(SqlSession session, String table, String transactionId) throws SQLException {
        return session.executeQuery("select store_id from " + table + " where transaction_id = ?", transactionId);
    }

    String getInsertSql() {
        return insertSql;
    }

    @Override
    public String getName() {
        return name;
    }

    @Override
    public Set<String> findCommitted(List<String> transactionIds) {
        Set<String> committedIds = new HashSet<>();
        forEachChunk(
                idCount -> "select transaction_id from " + table + SqlDialect.createIdCondition(idCount),
                transactionIds,
                (session, sql, ids) -> committedIds.addAll(session.executeQuery(sql, ids)));
        return committedIds;
    }

    @Override
    public Status probe(String transactionId) {
        return callInSession(session -> {
            String restoringSql = dialect.shortenLockTimeout(session);
            try {
                return probeByInsert(session, transactionId);
            } finally {
                session.rollback();
                if (restoringSql != null) {
                    session.executeUpdate(restoringSql);
                }
            }
        });
    }

    private Status probeByInsert(SqlSession session, String transactionId) throws SQLException {
        try {
            session.executeUpdate(insertSql, transactionId, "probe");
        } catch (SQLException e) {
            if (dialect.isDuplicateKey(e)) {
                return Status.COMMITTED;
            }
            if (dialect.isLockFailure(e)) {
                return Status.OPEN;
            }
            throw e;
        }
        // A replica may lag, and MySQL accepts a privileged user's insert there.
        if (!session.executeQuery(dialect.getReadOnlyQuery()).isEmpty()) {
            throw new IllegalStateException(
                    "The database of the transaction log " + table + " is read-only, so it cannot prove a rollback");
        }
        readDeletionWatermark(session);
        return Status.ROLLED_BACK;
    }

    @Override
    public long getDeletionWatermark() {
        return callInSession(this::readDeletionWatermark);
    }

    /** Throws if the table was emptied, or if the connection now leads to another database. */
    private long readDeletionWatermark(SqlSession session) throws SQLException {
        List<String> values = session.executeQuery(
                "select released_at from " + table + " where transaction_id = ? and store_id = ?",
                IDENTITY_ROW_ID,
                identity);
        if (values.isEmpty()) {
            throw new IllegalStateException(
                    "The transaction log " + table + " no longer has the row '" + IDENTITY_ROW_ID
                            + "' that it had at start-up, so it cannot prove a rollback. Restart the application.");
        }
        return Long.parseLong(values.get(0));
    }

    @Override
    public void advanceDeletionWatermark(long epochMillis) {
        forEachChunk(
                idCount -> dialect.createReleaseSql(table, epochMillis, idCount) + " and released_at < " + epochMillis,
                List.of(IDENTITY_ROW_ID),
                SqlSession::executeUpdate);
    }

    @Override
    public List<String> findByReleaseTime(String storeId, long minEpochMillis, long maxEpochMillis, int limit) {
        return findIds("store_id = ? and released_at between ? and ?", limit, storeId, minEpochMillis, maxEpochMillis);
    }

    @Override
    public List<String> findOfOtherStores(String storeId, String transactionId, int limit) {
        return findIds(
                "store_id <> ? and transaction_id < ? and transaction_id <> ?",
                limit,
                storeId,
                transactionId,
                IDENTITY_ROW_ID);
    }

    private List<String> findIds(String condition, int limit, Object... parameters) {
        return callInSession(session -> session.executeQuery(
                "select transaction_id from " + table + " where " + condition + " limit " + limit, parameters));
    }

    @Override
    public void setReleaseTime(List<String> transactionIds, long epochMillis) {
        forEachChunk(
                idCount -> dialect.createReleaseSql(table, epochMillis, idCount),
                transactionIds,
                SqlSession::executeUpdate);
    }

    @Override
    public void delete(List<String> transactionIds) {
        forEachChunk(idCount -> dialect.createDeleteSql(table, idCount), transactionIds, SqlSession::executeUpdate);
    }

    /** Runs a statement for each chunk of {@code transactionIds}, in a transaction per chunk. */
    private void forEachChunk(IntFunction<String> sqlFactory, List<String> transactionIds, ChunkAction action) {
        for (int start = 0; start < transactionIds.size(); start += MAX_IDS_PER_STATEMENT) {
            List<String> ids =
                    transactionIds.subList(start, Math.min(transactionIds.size(), start + MAX_IDS_PER_STATEMENT));
            String sql = sqlFactory.apply(ids.size());
            callInSession(session -> {
                action.run(session, sql, ids.toArray());
                session.commit();
                return ids;
            });
        }
    }

    private <T> T callInSession(SessionCallback<T> callback) {
        try (SqlSession session = sessionFactory.openSession()) {
            return callback.call(session);
        } catch (SQLException e) {
            throw new IllegalStateException("Cannot access the transaction log " + table + ": " + e.getMessage(), e);
        }
    }

    private interface SessionCallback<T> {
        T call(SqlSession session) throws SQLException;
    }

    private interface ChunkAction {
        void run(SqlSession session, String sql, Object[] transactionIds) throws SQLException;
    }
}
