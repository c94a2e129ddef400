package io.delayqueue.bench;

import static io.delayqueue.bench.ResultRow.Target.NONE;

import io.delayqueue.DelayedMessage;
import io.delayqueue.testbed.DatabaseServer;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.UUID;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.redisson.api.RDelayedQueue;
import org.springframework.jdbc.core.simple.JdbcClient;

/** Measures the SQL and queue calls of the sample's order service, on PostgreSQL and with 1 ms latency to Redis. */
@SuppressWarnings("deprecation") // The deprecated class is what is measured.
final class OrderServiceBenchmark {

    private static final String QUEUE = "order-timeout";
    private static final int THREAD_COUNT = 8;

    private final BenchmarkContext context;
    private final LatencyFixture fixture;
    private final JdbcClient jdbc;

    record OrderTimeout(String orderId) {}

    /** One library's operations on order timeouts. */
    private record TimeoutOperations(
            Consumer<String> schedule, Consumer<List<String>> scheduleAll, Consumer<String> cancel) {}

    private OrderServiceBenchmark(BenchmarkContext context, LatencyFixture fixture) {
        this.context = context;
        this.fixture = fixture;
        this.jdbc = fixture.application.applicationContext.getBean(JdbcClient.class);
        jdbc.sql("create table orders (id varchar(36) primary key, status varchar(16) not null)")
                .update();
    }

    static List<ResultRow> measureOrderService(BenchmarkContext context) {
        try (DatabaseServer postgres = DatabaseServer.startPostgres();
                LatencyFixture fixture = new LatencyFixture(
                        context, Duration.ofMillis(1), "--spring.datasource.url=" + postgres.getJdbcUrl())) {
            OrderServiceBenchmark benchmark = new OrderServiceBenchmark(context, fixture);
            return List.of(
                    benchmark.measureRow("32 unpaid orders", 0, 3000),
                    benchmark.measureRow("10,000 unpaid orders", 10_000, 200));
        }
    }

    private ResultRow measureRow(String backlogLabel, int unpaidOrderCount, int orderCount) {
        RDelayedQueue<String> baseline = RDelayedQueueAdapter.createOfferOnlyQueue(fixture.baselineClient, QUEUE);
        TimeoutOperations delayQueueOperations = new TimeoutOperations(
                id -> fixture.application.service.schedule(QUEUE, createTimeoutMessage(id)),
                ids -> fixture.application.service.scheduleAll(
                        QUEUE,
                        ids.stream()
                                .map(OrderServiceBenchmark::createTimeoutMessage)
                                .toList()),
                id -> fixture.application.service.cancel(QUEUE, id));
        TimeoutOperations baselineOperations = new TimeoutOperations(
                id -> baseline.offer(id, 30, TimeUnit.MINUTES),
                ids -> LoadGenerator.runPipelined(
                        ids.size(), 256, i -> baseline.offerAsync(ids.get(i), 30, TimeUnit.MINUTES)),
                baseline::remove);
        Map<String, Supplier<Measurement>> benchmarksByName = new LinkedHashMap<>();
        benchmarksByName.put(
                DelayQueueAdapter.NAME, () -> measureRound(delayQueueOperations, unpaidOrderCount, orderCount));
        benchmarksByName.put(
                RDelayedQueueAdapter.NAME, () -> measureRound(baselineOperations, unpaidOrderCount, orderCount));
        String label =
                "Create and pay an order on PostgreSQL, 1 ms round trip, 8 threads, " + backlogLabel + ", per second";
        return context.measureInterleaved(label, benchmarksByName, BenchmarkContext.ROUND_COUNT)
                .compareWith(RDelayedQueueAdapter.NAME, NONE);
    }

    private static DelayedMessage createTimeoutMessage(String id) {
        return DelayedMessage.of(new OrderTimeout(id)).id(id).after(Duration.ofMinutes(30));
    }

    private Measurement measureRound(TimeoutOperations operations, int unpaidOrderCount, int orderCount) {
        jdbc.sql("truncate orders").update();
        operations
                .scheduleAll()
                .accept(Stream.generate(OrderServiceBenchmark::generateOrderId)
                        .limit(unpaidOrderCount)
                        .toList());
        Queue<String> unpaidOrderIds = new ConcurrentLinkedQueue<>();
        Runnable createOrderTask = () -> {
            String id = generateOrderId();
            fixture.application.transactionTemplate.executeWithoutResult(status -> createOrder(operations, id));
            unpaidOrderIds.add(id);
        };
        // Each step pays an order from an earlier step, since no real customer pays within a millisecond.
        LoadGenerator.runInParallel(4 * THREAD_COUNT, THREAD_COUNT, i -> createOrderTask.run());
        return context.measureCalls(orderCount, THREAD_COUNT, i -> {
            createOrderTask.run();
            fixture.application.transactionTemplate.executeWithoutResult(
                    status -> payOrder(operations, unpaidOrderIds.remove()));
        });
    }

    private static String generateOrderId() {
        return UUID.randomUUID().toString();
    }

    private void createOrder(TimeoutOperations operations, String id) {
        jdbc.sql("insert into orders (id, status) values (?, 'UNPAID')")
                .param(id)
                .update();
        operations.schedule().accept(id);
    }

    private void payOrder(TimeoutOperations operations, String id) {
        String markPaidSql = "update orders set status = 'PAID' where id = ? and status = 'UNPAID'";
        if (jdbc.sql(markPaidSql).param(id).update() == 1) {
            operations.cancel().accept(id);
        }
        jdbc.sql("select id, status from orders where id = ?").param(id).query().singleRow();
    }
}
