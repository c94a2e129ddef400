package io.delayqueue.bench;

import static io.delayqueue.bench.ResultRow.Target.atLeast;

import com.zaxxer.hikari.HikariDataSource;
import io.delayqueue.Batch;
import io.delayqueue.DelayQueueBatchHandler;
import io.delayqueue.engine.EngineBuilder;
import io.delayqueue.testbed.DatabaseServer;
import io.delayqueue.testbed.LatencyProxy;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.springframework.jdbc.core.JdbcTemplate;

/** Compares batch handlers with single-message handlers. */
final class BatchHandlerBenchmark {

    private static final String BASELINE_LABEL = "of a single-message handler";
    private static final String UPDATE_SQL = "update orders set runs = runs + 1 where id = ?";

    private BatchHandlerBenchmark() {}

    private record CountingBatchHandler(String queueCode, LongAdder handledCount, Consumer<Batch<String>> action)
            implements DelayQueueBatchHandler<String> {

        @Override
        public void execute(Batch<String> batch) {
            action.accept(batch);
            handledCount.add(batch.payloads().size());
        }
    }

    static List<ResultRow> measureEmptyHandler(BenchmarkContext context) {
        MessageSet messageSet = MessageSet.of(100_000);
        return List.of(Comparisons.compareWithBaseline(
                context,
                "Drain, 4 workers, empty batch handler, per second",
                BenchmarkContext.ROUND_COUNT,
                () -> measureDrainRate(
                        context,
                        messageSet,
                        handledCount -> createBatchEngineBuilder(context, handledCount, batch -> {})),
                BASELINE_LABEL,
                () -> context.measureDrainRate(context.delayQueue, messageSet, 4, 0),
                atLeast(1)));
    }

    static List<ResultRow> measureSqlHandler(BenchmarkContext context) {
        try (DatabaseServer postgres = DatabaseServer.startPostgres();
                LatencyProxy proxy = LatencyProxy.start(postgres, Duration.ofMillis(1));
                HikariDataSource dataSource = new HikariDataSource()) {
            dataSource.setJdbcUrl(postgres.getJdbcUrl(proxy.getPort()));
            JdbcTemplate jdbc = new JdbcTemplate(dataSource);
            jdbc.execute("create table orders (id varchar(36) primary key, runs int not null)");
            return List.of(Comparisons.compareWithBaseline(
                    context,
                    "Update a row for each message, PostgreSQL 1 ms away, 4 workers, batch handler, per second",
                    3,
                    () -> measureUpdateRate(
                            context,
                            jdbc,
                            MessageSet.of(40_000),
                            handledCount ->
                                    createBatchEngineBuilder(context, handledCount, batch -> updateRows(jdbc, batch))),
                    BASELINE_LABEL,
                    () -> measureUpdateRate(
                            context,
                            jdbc,
                            MessageSet.of(4000),
                            handledCount -> context.delayQueue
                                    .createEngineBuilder(4)
                                    .handler(
                                            String.class,
                                            new CountingHandler(
                                                    DelayQueueAdapter.QUEUE,
                                                    handledCount,
                                                    (payload, delivery) -> jdbc.update(UPDATE_SQL, delivery.id())))),
                    atLeast(10)));
        }
    }

    private static void updateRows(JdbcTemplate jdbc, Batch<String> batch) {
        jdbc.batchUpdate(
                UPDATE_SQL,
                IntStream.range(0, batch.payloads().size())
                        .mapToObj(i -> new Object[] {batch.delivery(i).id()})
                        .toList());
    }

    private static EngineBuilder createBatchEngineBuilder(
            BenchmarkContext context, LongAdder handledCount, Consumer<Batch<String>> action) {
        return context.delayQueue
                .createEngineBuilder(4)
                .handler(String.class, new CountingBatchHandler(DelayQueueAdapter.QUEUE, handledCount, action));
    }

    private static Measurement measureUpdateRate(
            BenchmarkContext context,
            JdbcTemplate jdbc,
            MessageSet messageSet,
            Function<LongAdder, EngineBuilder> builderFactory) {
        jdbc.execute("truncate orders");
        jdbc.execute("insert into orders select 'order-' || lpad(n::text, 9, '0'), 0 from generate_series(0, 39999) n");
        jdbc.execute("analyze orders");
        Measurement rate = measureDrainRate(context, messageSet, builderFactory);
        Integer updatedRowCount = jdbc.queryForObject("select count(*) from orders where runs = 1", Integer.class);
        Comparisons.requireTrue(
                updatedRowCount != null && updatedRowCount == messageSet.count(),
                messageSet.count() + " rows are updated once, but updatedRowCount is " + updatedRowCount);
        return rate;
    }

    private static Measurement measureDrainRate(
            BenchmarkContext context, MessageSet messageSet, Function<LongAdder, EngineBuilder> builderFactory) {
        context.delayQueue.createDueBacklog(messageSet);
        LongAdder handledCount = new LongAdder();
        return context.measureRate(
                messageSet.count(),
                () -> DelayQueueAdapter.timeDrain(
                        List.of(builderFactory.apply(handledCount).build()),
                        () -> handledCount.sum() >= messageSet.count()));
    }
}
