package io.delayqueue.internal.spring.transaction.log;

import io.delayqueue.DelayQueueSetupException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The configured name of the log table. Its parts are unquoted SQL identifiers, so they are safe in SQL text. */
record LogTableName(@Nullable String schema, String table) {

    static final String PROPERTY = "delayqueue.transactions.log-table";

    /** PostgreSQL truncates an identifier after 63 bytes. */
    private static final String IDENTIFIER = "([A-Za-z_][A-Za-z0-9_]{0,62})";

    private static final Pattern PATTERN = Pattern.compile("(?:" + IDENTIFIER + "\\.)?" + IDENTIFIER);

    static LogTableName parse(String name) {
        Matcher matcher = PATTERN.matcher(name);
        if (!matcher.matches()) {
            throw new DelayQueueSetupException(
                    PROPERTY + " is '" + name + "', which is not a valid table name.",
                    "Use 'table' or 'schema.table'. Each part has 1 to 63 ASCII letters, digits and underscores, and"
                            + " does not start with a digit.");
        }
        return new LogTableName(matcher.group(1), matcher.group(2));
    }

    @Override
    public String toString() {
        return schema == null ? table : schema + "." + table;
    }
}
