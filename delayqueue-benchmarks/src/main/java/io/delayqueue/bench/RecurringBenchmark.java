package io.delayqueue.bench;

import static io.delayqueue.bench.Comparisons.MESSAGE;
import static io.delayqueue.bench.Comparisons.MILLION;
import static io.delayqueue.bench.ResultRow.Target.atLeast;
import static io.delayqueue.bench.ResultRow.Target.atMost;

import io.delayqueue.DelayedMessage;
import io.delayqueue.Repeat;
import java.time.Instant;
import java.time.LocalTime;
import java.time.ZoneId;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.stream.IntStream;

/** Measures recurring messages with daily cron rules. */
final class RecurringBenchmark {

    static final ZoneId ZONE = ZoneId.of("Europe/Berlin");
    private static final MessageSet RECURRING_MESSAGES = MessageSet.of(100_000);

    private RecurringBenchmark() {}

    static String toDailyCron(Instant time) {
        LocalTime localTime = LocalTime.ofInstant(time, ZONE);
        return "%d %d %d * * *".formatted(localTime.getSecond(), localTime.getMinute(), localTime.getHour());
    }

    private static DelayedMessage createDailyMessage(Instant time) {
        return MESSAGE.repeat(Repeat.cron(toDailyCron(time), ZONE));
    }

    static List<ResultRow> measureDrain(BenchmarkContext context) {
        try (DbSchedulerBaseline baseline = new DbSchedulerBaseline(RECURRING_MESSAGES)) {
            return List.of(Comparisons.compareWithBaseline(
                    context,
                    "Run 100,000 cron schedules and store their next times, 16 workers, per second",
                    3,
                    () -> measureDrainRate(context),
                    "of db-scheduler",
                    () -> Measurement.of(RECURRING_MESSAGES.count()
                            * 1e9
                            / baseline.timeDrain().toNanos()),
                    atLeast(4)));
        }
    }

    private static Measurement measureDrainRate(BenchmarkContext context) {
        for (int leadTimeSeconds = 3; ; leadTimeSeconds *= 2) {
            Instant dueTime = Instant.now().truncatedTo(ChronoUnit.SECONDS).plusSeconds(leadTimeSeconds);
            DelayedMessage message = createDailyMessage(dueTime);
            context.delayQueue.scheduleAll(RECURRING_MESSAGES, i -> message);
            if (Instant.now().isBefore(dueTime)) {
                LoadGenerator.waitUntil(() -> Instant.now().isAfter(dueTime));
                Measurement rate = context.measureRate(
                        RECURRING_MESSAGES.count(),
                        () -> context.delayQueue.timeDrain(RECURRING_MESSAGES.count(), 16, 0));
                Comparisons.requireTrue(
                        context.delayQueue
                                        .getEngine()
                                        .count(DelayQueueAdapter.QUEUE)
                                        .waiting()
                                == RECURRING_MESSAGES.count(),
                        "all " + RECURRING_MESSAGES.count()
                                + " recurring messages are waiting for their next occurrence");
                return rate;
            }
        }
    }

    static List<ResultRow> measureMemory(BenchmarkContext context) {
        DelayedMessage recurringMessage = createDailyMessage(Instant.now());
        double extraBytes = Comparisons.measureBytesPerMessage(context, i -> recurringMessage)
                        .value()
                - Comparisons.measureBytesPerMessage(context, i -> MESSAGE).value();
        return List.of(new ResultRow(
                        "Redis bytes that a waiting schedule takes more than a message", Measurement.of(extraBytes))
                .checkTarget(atMost(80)));
    }

    static List<ResultRow> measureLateness(BenchmarkContext context) {
        context.flushRedis();
        Instant firstFireTime = Instant.now().plus(DelayQueueAdapter.HOUR.multipliedBy(2));
        List<DelayedMessage> recurringMessages = IntStream.range(0, 3600)
                .mapToObj(i -> createDailyMessage(firstFireTime.plusSeconds(i)))
                .toList();
        context.delayQueue.scheduleAll(
                MessageSet.of(MILLION),
                i -> recurringMessages.get(MessageSet.permuteIndex(i, recurringMessages.size())));
        return List.of(new ResultRow(
                        "Lateness p99 at 500 per second, 1,000,000 schedules waiting, ms",
                        context.measureMedian(
                                roundIndex -> Measurement.of(context.delayQueue.measureLatenessP99Millis(500))))
                .checkTarget(atMost(5)));
    }
}
