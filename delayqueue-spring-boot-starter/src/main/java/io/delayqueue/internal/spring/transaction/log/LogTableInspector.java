package io.delayqueue.internal.spring.transaction.log;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.delayqueue.DelayQueueSetupException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.UUID;
import lombok.RequiredArgsConstructor;
import lombok.extern.slf4j.Slf4j;
import org.jspecify.annotations.Nullable;

/** Finds and verifies the log table in each database at start-up, and records why a database has none. */
@Slf4j
@RequiredArgsConstructor
final class LogTableInspector {

    private final LogTableName tableName;
    private final List<SqlTransactionLog> logs = new ArrayList<>();
    private final List<String> absenceReasons = new ArrayList<>();
    private final Set<SqlDialect> dialectsWithoutTable = new LinkedHashSet<>();

    /**
     * Returns the log of a database, or null if it has no table, is read-only, unsupported or unreachable.
     *
     * @param sourceName names the database in messages
     * @throws DelayQueueSetupException if the table exists, but cannot serve as a log
     */
    @Nullable
    SqlTransactionLog inspect(String sourceName, SqlSession.Factory sessionFactory) {
        try (SqlSession session = sessionFactory.openSession()) {
            SqlDialect dialect = SqlDialect.findByProductName(session.getProductName());
            if (dialect == null) {
                absenceReasons.add(sourceName + " uses " + session.getProductName()
                        + ", but the log needs PostgreSQL, MySQL, MariaDB or H2");
            } else if (session.isReadOnly()
                    || !session.executeQuery(dialect.getReadOnlyQuery()).isEmpty()) {
                absenceReasons.add(sourceName + " is read-only");
            } else if (hasTable(sourceName, session, dialect)) {
                verifyTable(sourceName, session, dialect);
                SqlTransactionLog transactionLog = createLog(sessionFactory, session, dialect);
                logs.add(transactionLog);
                return transactionLog;
            }
        } catch (DelayQueueSetupException e) {
            throw e;
        } catch (SQLException | RuntimeException e) {
            recordFailure(sourceName, e);
        }
        return null;
    }

    void recordFailure(String sourceName, Exception failure) {
        log.warn("Cannot look for the transaction log {} in {}", tableName, sourceName, failure);
        absenceReasons.add(sourceName + " failed with " + failure);
    }

    List<String> getAbsenceReasons() {
        return absenceReasons;
    }

    /**
     * Returns the logs that were found, in order.
     *
     * @throws DelayQueueSetupException if there is none
     */
    List<SqlTransactionLog> requireLogs() {
        if (!logs.isEmpty()) {
            return logs;
        }
        throw new DelayQueueSetupException(
                LogTableName.PROPERTY + " is '" + tableName + "', but no database has that table: "
                        + (absenceReasons.isEmpty()
                                ? "the application has no DataSource or R2DBC ConnectionFactory"
                                : String.join("; ", absenceReasons))
                        + ".",
                dialectsWithoutTable.isEmpty()
                        ? "Configure a writable database, or remove the property."
                        : "Create the table with this DDL:\n\n"
                                + String.join(
                                        "\n",
                                        dialectsWithoutTable.stream()
                                                .map(dialect -> dialect.createDdl(tableName))
                                                .toList()));
    }

    private boolean hasTable(String sourceName, SqlSession session, SqlDialect dialect) throws SQLException {
        try {
            session.executeQuery("select 1 from " + tableName + " where 1 = 0");
            return true;
        } catch (SQLException e) {
            if (!dialect.isMissingTable(e)) {
                throw e;
            }
            absenceReasons.add(sourceName + " reports " + getFirstLine(e));
            dialectsWithoutTable.add(dialect);
            return false;
        }
    }

    /** Tests what the log relies on with a row that it rolls back, which also covers privileges and storage engines. */
    private void verifyTable(String sourceName, SqlSession session, SqlDialect dialect) {
        String defect;
        try {
            defect = findDefect(session, dialect);
        } catch (SQLException e) {
            defect = getFirstLine(e);
        }
        if (defect != null) {
            throw new DelayQueueSetupException(
                    LogTableName.PROPERTY + " is '" + tableName + "', but that table of " + sourceName
                            + " cannot be used: " + defect + ".",
                    "The application must be able to select, insert, update and delete in a table with this DDL:\n\n"
                            + dialect.createDdl(tableName));
        }
    }

    private @Nullable String findDefect(SqlSession session, SqlDialect dialect) throws SQLException {
        String table = tableName.toString();
        String insertSql = SqlTransactionLog.createInsertSql(table);
        String rowId = "start-up-check-" + UUID.randomUUID();
        String storeId = "s".repeat(64);
        session.executeUpdate(insertSql, rowId, storeId);
        session.executeUpdate(dialect.createReleaseSql(table, Long.MAX_VALUE, 1), rowId);
        if (!SqlTransactionLog.findStoreId(session, table, rowId).contains(storeId)) {
            return "its columns truncate values";
        }
        boolean hasPrimaryKey = !tryInsert(session, dialect, rowId, "other");
        session.rollback();
        long remainingRowCount = session.executeUpdate(dialect.createDeleteSql(table, 1), rowId);
        if (!hasPrimaryKey) {
            return "transaction_id is not its primary key";
        }
        return remainingRowCount > 0 ? "a rollback does not undo an insert" : null;
    }

    /** Returns false if the key exists. The session must then be rolled back. */
    private boolean tryInsert(SqlSession session, SqlDialect dialect, String rowId, String storeId)
            throws SQLException {
        try {
            String sql = dialect.ignoreDuplicateKey(SqlTransactionLog.createInsertSql(tableName.toString()));
            return session.executeUpdate(sql, rowId, storeId) > 0;
        } catch (SQLException e) {
            if (dialect.isDuplicateKey(e)) {
                return false;
            }
            throw e;
        }
    }

    private SqlTransactionLog createLog(SqlSession.Factory sessionFactory, SqlSession session, SqlDialect dialect)
            throws SQLException {
        String schema = tableName.schema();
        String qualifiedName = tableName.toString();
        if (schema == null) {
            schema = session.executeQuery(dialect.getSchemaQuery(tableName.table()))
                    .get(0);
            qualifiedName = dialect.quoteIdentifier(schema) + "." + tableName.table();
        }
        String database = session.executeQuery(dialect.getDatabaseQuery()).get(0);
        String identity = getOrCreateIdentity(session, dialect);
        // A copy of the table, as in a database created from a template, has the same identity row.
        String location =
                String.join("/", identity, database, schema, tableName.table()).toLowerCase(Locale.ROOT);
        // Each held change stores the name, so it is shortened to 62 bits.
        String name = Long.toUnsignedString(
                UUID.nameUUIDFromBytes(location.getBytes(UTF_8)).getLeastSignificantBits(), Character.MAX_RADIX);
        return new SqlTransactionLog(sessionFactory, dialect, qualifiedName, identity, name);
    }

    private String getOrCreateIdentity(SqlSession session, SqlDialect dialect) throws SQLException {
        String rowId = SqlTransactionLog.IDENTITY_ROW_ID;
        if (SqlTransactionLog.findStoreId(session, tableName.toString(), rowId).isEmpty()) {
            if (tryInsert(session, dialect, rowId, UUID.randomUUID().toString())) {
                session.commit();
            } else {
                // Another instance has just inserted it.
                session.rollback();
            }
        }
        return SqlTransactionLog.findStoreId(session, tableName.toString(), rowId)
                .get(0);
    }

    private static String getFirstLine(SQLException error) {
        return String.valueOf(error.getMessage()).lines().findFirst().orElse("").replace("; SQL statement:", "");
    }
}
