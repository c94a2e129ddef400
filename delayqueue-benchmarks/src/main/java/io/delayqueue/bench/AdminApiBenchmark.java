package io.delayqueue.bench;

import static io.delayqueue.bench.ResultRow.Target.atMost;

import io.delayqueue.DeadFilter;
import io.delayqueue.DelayQueueAdmin;
import io.delayqueue.GiveUpException;
import io.delayqueue.admin.StoreAdmin;
import io.delayqueue.redis.RedisStore;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Measures the admin API with 1,000,000 waiting messages and 100,000 dead letters. */
final class AdminApiBenchmark {

    private static final String QUEUE = DelayQueueAdapter.QUEUE;

    private AdminApiBenchmark() {}

    static List<ResultRow> measureAdminApi(BenchmarkContext context) {
        context.flushRedis();
        createDeadLetters(context, MessageSet.of(100_000).withFirstNumber(2_000_000));
        context.delayQueue.timeBulkSchedule(MessageSet.of(1_000_000));
        List<ResultRow> rows = new ArrayList<>();
        try (RedisStore store = new RedisStore(context.client)) {
            DelayQueueAdmin admin = new StoreAdmin(store.admin());
            DeadFilter nonMatchingFilter =
                    DeadFilter.ALL.toBuilder().errorText("no match").build();
            double maxScriptMillis = context.measureMaxScriptMillis(() -> {
                rows.add(measureMillis(context, "Admin: overview, ms", admin::overview)
                        .checkTarget(atMost(100)));
                rows.add(measureMillis(
                                context, "Admin: find by id, ms", () -> admin.find(MessageSet.formatId(2_050_000)))
                        .checkTarget(atMost(100)));
                rows.add(measureMillis(
                        context,
                        "Admin: forecast of 60 intervals, ms",
                        () -> admin.forecast(Duration.ofMinutes(2), 60)));
                rows.add(measureSlowestPage(
                        "waiting", cursor -> admin.waiting(QUEUE, cursor, 100).next()));
                rows.add(measureSlowestPage(
                        "dead letters",
                        cursor -> admin.dead(QUEUE, DeadFilter.ALL, cursor, 100).next()));
                rows.add(measureSlowestPage(
                        "a search by error text",
                        cursor -> admin.dead(QUEUE, nonMatchingFilter, cursor, 100)
                                .next()));
                rows.add(new ResultRow(
                        "Admin: replay 100,000 dead letters, per second",
                        context.measureRate(
                                100_000,
                                () -> LoadGenerator.measureDuration(() -> admin.replay(
                                        admin.selectDead(QUEUE, DeadFilter.ALL), DelayQueueAdapter.HOUR)))));
            });
            rows.add(new ResultRow("Admin: longest script, ms", Measurement.of(maxScriptMillis))
                    .checkTarget(atMost(10)));
        }
        return rows;
    }

    private static void createDeadLetters(BenchmarkContext context, MessageSet messageSet) {
        context.delayQueue.createDueBacklog(messageSet);
        CountingHandler failingHandler = new CountingHandler(QUEUE, new LongAdder(), (payload, delivery) -> {
            throw new GiveUpException("Downstream service rejected " + delivery.id());
        });
        DelayQueueAdapter.timeDrain(
                List.of(context.delayQueue
                        .createEngineBuilder(16)
                        .handler(String.class, failingHandler)
                        .build()),
                () -> context.delayQueue.getEngine().count(QUEUE).dead() >= messageSet.count());
    }

    private static ResultRow measureMillis(BenchmarkContext context, String label, Runnable operation) {
        return new ResultRow(
                label,
                context.measureMedian(roundIndex ->
                        Measurement.of(LoadGenerator.measureDuration(operation).toNanos() / 1e6)));
    }

    private static ResultRow measureSlowestPage(
            String listingName, Function<@Nullable String, @Nullable String> pageReader) {
        List<Measurement> pageDurations = new ArrayList<>();
        String cursor = null;
        do {
            long startNanos = System.nanoTime();
            cursor = pageReader.apply(cursor);
            pageDurations.add(Measurement.of((System.nanoTime() - startNanos) / 1e6));
        } while (cursor != null);
        return new ResultRow(
                        "Admin: slowest of all pages of " + listingName + ", ms", Measurement.computeMax(pageDurations))
                .checkTarget(atMost(100));
    }
}
