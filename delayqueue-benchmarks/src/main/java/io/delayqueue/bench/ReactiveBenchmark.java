package io.delayqueue.bench;

import io.delayqueue.DelayedMessage;
import io.delayqueue.Outcome;
import io.delayqueue.ScheduleResult;
import io.delayqueue.spring.ReactiveDelayQueueService;
import io.delayqueue.testbed.DatabaseServer;
import io.r2dbc.pool.ConnectionPool;
import io.r2dbc.pool.ConnectionPoolConfiguration;
import io.r2dbc.spi.ConnectionFactories;
import java.util.List;
import java.util.function.Function;
import org.springframework.r2dbc.connection.R2dbcTransactionManager;
import org.springframework.r2dbc.core.DatabaseClient;
import org.springframework.transaction.reactive.TransactionalOperator;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Measures {@code schedule} of the {@link ReactiveDelayQueueService} bean, alone and in an R2DBC transaction. */
final class ReactiveBenchmark {

    private static final int MAX_CONCURRENCY = 32;
    private static final DelayedMessage MESSAGE =
            DelayedMessage.of(MessageSet.of(1).createPayload()).after(DelayQueueAdapter.HOUR);

    private ReactiveBenchmark() {}

    static List<ResultRow> measureSchedule(BenchmarkContext context) {
        return measureRows(context, "Reactive `schedule`", 4000, createScheduleOperation(context, Outcome.CREATED));
    }

    static List<ResultRow> measureTransaction(BenchmarkContext context) {
        try (DatabaseServer postgres = DatabaseServer.startPostgres()) {
            // An R2DBC URL has its credentials in the authority.
            String url =
                    postgres.getJdbcUrl().replaceFirst("jdbc:(.*//)(.*)\\?user=(.*)&password=(.*)", "r2dbc:$1$3:$4@$2");
            ConnectionPool pool = new ConnectionPool(ConnectionPoolConfiguration.builder(ConnectionFactories.get(url))
                    .maxSize(MAX_CONCURRENCY)
                    .build());
            try {
                DatabaseClient database = DatabaseClient.create(pool);
                database.sql("create table orders (id serial primary key)")
                        .then()
                        .block();
                TransactionalOperator operator = TransactionalOperator.create(new R2dbcTransactionManager(pool));
                Function<Integer, Mono<ScheduleResult>> schedule = createScheduleOperation(context, Outcome.DEFERRED);
                return measureRows(
                        context,
                        "Insert a row and `schedule` in an R2DBC transaction on PostgreSQL",
                        500,
                        i -> operator.transactional(database.sql("insert into orders default values")
                                .then()
                                .then(schedule.apply(i))));
            } finally {
                pool.dispose();
            }
        }
    }

    private static Function<Integer, Mono<ScheduleResult>> createScheduleOperation(
            BenchmarkContext context, Outcome expected) {
        ReactiveDelayQueueService service =
                context.application.applicationContext.getBean(ReactiveDelayQueueService.class);
        return i -> service.schedule(DelayQueueAdapter.QUEUE, MESSAGE.id(MessageSet.formatId(i)))
                .doOnNext(result -> DelayQueueAdapter.requireOutcome(expected, result.outcome()));
    }

    /** A round at {@link #MAX_CONCURRENCY} makes five times {@code sequentialCallCount} calls, to take about as long. */
    private static List<ResultRow> measureRows(
            BenchmarkContext context,
            String title,
            int sequentialCallCount,
            Function<Integer, Mono<ScheduleResult>> operation) {
        return List.of(
                measureRow(context, title, 1, sequentialCallCount, operation),
                measureRow(context, title, MAX_CONCURRENCY, 5 * sequentialCallCount, operation));
    }

    private static ResultRow measureRow(
            BenchmarkContext context,
            String title,
            int concurrency,
            int callCount,
            Function<Integer, Mono<ScheduleResult>> operation) {
        return context.measureSingleAdapter(
                title + ", concurrency " + concurrency + ", per second",
                context.delayQueue,
                adapter -> context.measureRate(
                        callCount,
                        () -> LoadGenerator.measureDuration(() -> Flux.range(0, callCount)
                                .flatMap(operation, concurrency)
                                .blockLast())));
    }
}
