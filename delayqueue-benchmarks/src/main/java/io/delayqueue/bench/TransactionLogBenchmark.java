package io.delayqueue.bench;

import static io.delayqueue.bench.ResultRow.Target.NONE;

import io.delayqueue.DelayedMessage;
import io.delayqueue.Outcome;
import io.delayqueue.testbed.DatabaseServer;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.springframework.core.io.ClassPathResource;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.jdbc.datasource.init.ResourceDatabasePopulator;

/** Measures a transaction that inserts a row and schedules a message on PostgreSQL, with and without the log. */
final class TransactionLogBenchmark {

    private static final String WITHOUT_LOG = "the rate without the log";
    private static final int TRANSACTIONS_PER_THREAD = 1000;
    private static final DelayedMessage MESSAGE =
            DelayedMessage.of(MessageSet.of(1).createPayload()).after(DelayQueueAdapter.HOUR);

    private TransactionLogBenchmark() {}

    static List<ResultRow> measureLogCost(BenchmarkContext context) {
        try (DatabaseServer postgres = DatabaseServer.startPostgres()) {
            DataSource dataSource = new DriverManagerDataSource(postgres.getJdbcUrl());
            new ResourceDatabasePopulator(
                            new ClassPathResource("io/delayqueue/spring/transaction/log-table-postgresql.sql"))
                    .execute(dataSource);
            JdbcClient.create(dataSource)
                    .sql("create table orders (id int primary key)")
                    .update();
            String urlArg = "--spring.datasource.url=" + postgres.getJdbcUrl();
            try (ProducerApplication withoutLog = new ProducerApplication(context.redis.getPort(), urlArg);
                    ProducerApplication withLog = new ProducerApplication(
                            context.redis.getPort(), urlArg, "--delayqueue.transactions.log-table=delayqueue_log")) {
                return Stream.of(1, 8)
                        .flatMap(threadCount -> measureRows(context, withoutLog, withLog, threadCount))
                        .toList();
            }
        }
    }

    private static Stream<ResultRow> measureRows(
            BenchmarkContext context, ProducerApplication withoutLog, ProducerApplication withLog, int threadCount) {
        Map<String, Supplier<Measurement>> benchmarksByName = new LinkedHashMap<>();
        benchmarksByName.put(WITHOUT_LOG, () -> measureRound(context, withoutLog, threadCount));
        benchmarksByName.put(DelayQueueAdapter.NAME, () -> measureRound(context, withLog, threadCount));
        String label = "Insert a row and `schedule` in a transaction on PostgreSQL, %d %s, per second"
                .formatted(threadCount, threadCount == 1 ? "thread" : "threads");
        ResultRow logRow =
                context.measureInterleaved(label + ", with the log", benchmarksByName, BenchmarkContext.ROUND_COUNT);
        return Stream.of(
                new ResultRow(label, logRow.findMeasurement(WITHOUT_LOG).orElseThrow()),
                logRow.compareWith(WITHOUT_LOG, NONE));
    }

    private static Measurement measureRound(
            BenchmarkContext context, ProducerApplication application, int threadCount) {
        JdbcClient jdbc = application.applicationContext.getBean(JdbcClient.class);
        jdbc.sql("truncate orders").update();
        int transactionCount = threadCount * TRANSACTIONS_PER_THREAD;
        Measurement measurement = context.measureCalls(
                transactionCount,
                threadCount,
                i -> application.transactionTemplate.executeWithoutResult(status -> {
                    jdbc.sql("insert into orders (id) values (?)").param(i).update();
                    DelayQueueAdapter.requireOutcome(
                            Outcome.DEFERRED,
                            application
                                    .service
                                    .schedule(DelayQueueAdapter.QUEUE, MESSAGE.id(MessageSet.formatId(i)))
                                    .outcome());
                }));
        // This write is ordered after the commits' asynchronous releases, so none of them runs in the next round.
        application.service.cancel(DelayQueueAdapter.QUEUE, MessageSet.formatId(transactionCount - 1));
        return measurement;
    }
}
