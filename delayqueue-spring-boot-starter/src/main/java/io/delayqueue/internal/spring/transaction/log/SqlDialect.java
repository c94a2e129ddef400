package io.delayqueue.internal.spring.transaction.log;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.sql.SQLException;
import java.util.Collections;
import java.util.Locale;
import org.jspecify.annotations.Nullable;
import org.springframework.core.io.ClassPathResource;

/** The SQL that differs between the supported databases. */
enum SqlDialect {
    POSTGRESQL,
    /** Includes MariaDB. */
    MYSQL,
    H2;

    private static final String DDL_PATH_FORMAT = "io/delayqueue/spring/transaction/log-table-%s.sql";

    /** Returns null for an unsupported database. R2DBC drivers may report a server's whole version comment. */
    static @Nullable SqlDialect findByProductName(String productName) {
        String name = productName.toLowerCase(Locale.ROOT);
        if (name.contains("postgresql")) {
            return POSTGRESQL;
        }
        if (name.contains("mysql") || name.contains("mariadb")) {
            return MYSQL;
        }
        return name.equals("h2") ? H2 : null;
    }

    String createDdl(LogTableName name) {
        String path = DDL_PATH_FORMAT.formatted(name().toLowerCase(Locale.ROOT));
        try {
            return new ClassPathResource(path, SqlDialect.class.getClassLoader())
                    .getContentAsString(UTF_8)
                    .replace("delayqueue_log_released", name.table() + "_released")
                    .replace(" delayqueue_log (", " " + name + " (");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Returns the query for the database's name, which is empty on MySQL, where a schema is a database. */
    String getDatabaseQuery() {
        return switch (this) {
            case POSTGRESQL -> "select cast(current_database() as text)";
            case MYSQL -> "select ''";
            case H2 -> "select database()";
        };
    }

    /** Returns the query for the schema in which the session finds the unqualified {@code table}. */
    String getSchemaQuery(String table) {
        return switch (this) {
            case POSTGRESQL ->
                "select cast(nspname as text) from pg_class c join pg_namespace n on n.oid = c.relnamespace where c.oid = to_regclass('"
                        + table + "')";
            case MYSQL -> "select database()";
            case H2 -> "select current_schema";
        };
    }

    /** Returns a query that has a row if the server is a replica, or is read-only for another reason. */
    String getReadOnlyQuery() {
        return switch (this) {
            case POSTGRESQL -> "select 1 where current_setting('transaction_read_only') = 'on'";
            case MYSQL -> "select 1 from dual where concat(@@read_only) not in ('0', 'OFF')";
            case H2 -> "select 1 where readonly()";
        };
    }

    String quoteIdentifier(String identifier) {
        String quote = this == MYSQL ? "`" : "\"";
        return quote + identifier.replace(quote, quote + quote) + quote;
    }

    /** Returns a where clause with {@code idCount} transaction ids as parameters. */
    static String createIdCondition(int idCount) {
        return " where transaction_id in (" + String.join(", ", Collections.nCopies(idCount, "?")) + ")";
    }

    /** Makes {@code insertSql} skip a duplicate key, since servers and drivers log the error. H2 still throws. */
    String ignoreDuplicateKey(String insertSql) {
        return switch (this) {
            case POSTGRESQL -> insertSql + " on conflict do nothing";
            case MYSQL -> insertSql.replaceFirst("insert", "insert ignore");
            case H2 -> insertSql;
        };
    }

    /** Without the hint, MySQL may scan a small table, and would then wait for the rows of open transactions. */
    String createReleaseSql(String table, long epochMillis, int idCount) {
        return "update " + table + (this == MYSQL ? " force index (primary)" : "") + " set released_at = " + epochMillis
                + createIdCondition(idCount);
    }

    /** On MySQL only a join prevents a scan here, since an IN list scans despite an index hint. */
    String createDeleteSql(String table, int idCount) {
        if (this != MYSQL) {
            return "delete from " + table + createIdCondition(idCount);
        }
        String ids = String.join(" union all ", Collections.nCopies(idCount, "select ? as id"));
        return "delete " + table + " from (" + ids + ") ids straight_join " + table
                + " force index (primary) on transaction_id = convert(ids.id using ascii)";
    }

    /** Makes the session's lock waits short, and returns the statement that restores them after a rollback, if needed. */
    @Nullable
    String shortenLockTimeout(SqlSession session) throws SQLException {
        return switch (this) {
            case POSTGRESQL -> {
                session.executeUpdate("set local lock_timeout = '50ms'");
                yield null;
            }
            // One second is MySQL's minimum.
            case MYSQL ->
                replaceSetting(session, "select @@innodb_lock_wait_timeout", "set innodb_lock_wait_timeout = ", 1);
            case H2 -> replaceSetting(session, "select lock_timeout()", "set lock_timeout ", 50);
        };
    }

    private static String replaceSetting(SqlSession session, String query, String statementPrefix, int value)
            throws SQLException {
        long originalValue = Long.parseLong(session.executeQuery(query).get(0));
        session.executeUpdate(statementPrefix + value);
        return statementPrefix + originalValue;
    }

    /** Returns whether {@code error} is a lock timeout or a deadlock. */
    boolean isLockFailure(SQLException error) {
        return hasSqlState(error, "40")
                || switch (this) {
                    case POSTGRESQL -> hasSqlState(error, "55P03");
                    case MYSQL -> error.getErrorCode() == 1205;
                    case H2 -> error.getErrorCode() == 50200 || error.getErrorCode() == 90131;
                };
    }

    boolean isDuplicateKey(SQLException error) {
        return this == MYSQL ? error.getErrorCode() == 1062 : hasSqlState(error, "23505");
    }

    /** Returns whether a valid query failed because its table or schema is missing or not accessible. */
    boolean isMissingTable(SQLException error) {
        return hasSqlState(error, "42")
                || hasSqlState(error, "3F")
                || hasSqlState(error, "3D")
                || hasSqlState(error, "90079");
    }

    private static boolean hasSqlState(SQLException error, String prefix) {
        return error.getSQLState() != null && error.getSQLState().startsWith(prefix);
    }
}
