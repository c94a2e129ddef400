package io.delayqueue.internal.spring.transaction.log;

import io.r2dbc.spi.Connection;
import io.r2dbc.spi.ConnectionFactory;
import io.r2dbc.spi.IsolationLevel;
import io.r2dbc.spi.R2dbcException;
import io.r2dbc.spi.Result;
import io.r2dbc.spi.Statement;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import lombok.AccessLevel;
import lombok.RequiredArgsConstructor;
import org.reactivestreams.Publisher;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** A {@link SqlSession} on an R2DBC connection. It blocks, so it must not be used on an event loop. */
@RequiredArgsConstructor(access = AccessLevel.PRIVATE)
final class R2dbcSession implements SqlSession {

    private static final Duration TIMEOUT = Duration.ofSeconds(30);

    private final Connection connection;
    private boolean transactionActive;

    static R2dbcSession open(ConnectionFactory connectionFactory) throws SQLException {
        return new R2dbcSession(awaitAll(connectionFactory.create()).get(0));
    }

    /** Emits the number of changed rows, without blocking. */
    static Mono<Long> executeUpdate(Connection connection, String sql, Object... parameters) {
        return executeStatement(connection, sql, parameters)
                .concatMap(Result::getRowsUpdated)
                .reduce(0L, Long::sum);
    }

    private static Flux<Result> executeStatement(Connection connection, String sql, Object... parameters) {
        return Flux.defer(() -> {
            boolean hasNumberedMarkers =
                    SqlDialect.findByProductName(connection.getMetadata().getDatabaseProductName()) != SqlDialect.MYSQL;
            Statement statement = connection.createStatement(hasNumberedMarkers ? numberMarkers(sql) : sql);
            for (int i = 0; i < parameters.length; i++) {
                statement.bind(i, parameters[i]);
            }
            return Flux.<Result>from(statement.execute());
        });
    }

    /** Replaces each {@code ?} with {@code $1}, {@code $2} and so on. */
    private static String numberMarkers(String sql) {
        StringBuilder numberedSql = new StringBuilder();
        int markerCount = 0;
        for (int i = 0; i < sql.length(); i++) {
            if (sql.charAt(i) == '?') {
                numberedSql.append('$').append(++markerCount);
            } else {
                numberedSql.append(sql.charAt(i));
            }
        }
        return numberedSql.toString();
    }

    private static <T> List<T> awaitAll(Publisher<T> publisher) throws SQLException {
        try {
            return Flux.from(publisher).collectList().blockOptional(TIMEOUT).orElseThrow();
        } catch (R2dbcException e) {
            throw new SQLException(e.getMessage(), e.getSqlState(), e.getErrorCode(), e);
        }
    }

    @Override
    public String getProductName() {
        return connection.getMetadata().getDatabaseProductName();
    }

    @Override
    public boolean isReadOnly() {
        return false;
    }

    @Override
    public long executeUpdate(String sql, Object... parameters) throws SQLException {
        beginIfInactive();
        return awaitAll(executeUpdate(connection, sql, parameters)).get(0);
    }

    @Override
    public List<String> executeQuery(String sql, Object... parameters) throws SQLException {
        beginIfInactive();
        return awaitAll(executeStatement(connection, sql, parameters)
                .concatMap(result -> result.map(row -> Optional.ofNullable(row.get(0))))
                .flatMapIterable(value -> value.map(String::valueOf).stream().toList()));
    }

    private void beginIfInactive() throws SQLException {
        if (!transactionActive) {
            transactionActive = true;
            // H2's driver would apply the isolation level as the lock mode of the whole database.
            awaitAll(
                    SqlDialect.findByProductName(getProductName()) == SqlDialect.H2
                            ? connection.beginTransaction()
                            : connection.beginTransaction(IsolationLevel.READ_COMMITTED));
        }
    }

    @Override
    public void commit() throws SQLException {
        awaitAll(connection.commitTransaction());
        transactionActive = false;
    }

    @Override
    public void rollback() throws SQLException {
        if (transactionActive) {
            awaitAll(connection.rollbackTransaction());
            transactionActive = false;
        }
    }

    @Override
    public void close() throws SQLException {
        try {
            rollback();
        } finally {
            awaitAll(connection.close());
        }
    }
}
