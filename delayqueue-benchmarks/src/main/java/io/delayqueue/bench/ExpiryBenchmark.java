package io.delayqueue.bench;

import static io.delayqueue.bench.Comparisons.MESSAGE;
import static io.delayqueue.bench.Comparisons.MILLION;
import static io.delayqueue.bench.ResultRow.Target.atMost;

import io.delayqueue.DelayedMessage;
import io.delayqueue.QueueSettings;
import io.delayqueue.RateLimit;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.LongAdder;

/** Measures how long a backlog of expired messages delays an unexpired message. */
final class ExpiryBenchmark {

    private ExpiryBenchmark() {}

    static List<ResultRow> measureMillionExpired(BenchmarkContext context) {
        QueueSettings rateLimitedSettings = QueueSettings.DEFAULTS.toBuilder()
                .rateLimit(new RateLimit(100, Duration.ofSeconds(1)))
                .build();
        DelayQueueAdapter delayQueue = Comparisons.createAdapter(context, rateLimitedSettings);
        measureWaitBehindExpired(context, delayQueue, MILLION / 10);
        List<Measurement> expiredBacklogWaits = new ArrayList<>();
        double maxScriptMillis = context.measureMaxScriptMillis(
                () -> expiredBacklogWaits.add(measureWaitBehindExpired(context, delayQueue, MILLION)));
        measureWaitBehindUnexpired(context, MILLION / 10);
        Measurement unexpiredBacklogWait = measureWaitBehindUnexpired(context, MILLION);
        return List.of(
                new ResultRow(
                                "Wait of an unexpired message behind 1,000,000 expired, rate limit 100 per second, s",
                                expiredBacklogWaits.get(0))
                        .compareWith(
                                "the " + unexpiredBacklogWait.toText() + " of draining as many",
                                unexpiredBacklogWait.value(),
                                atMost(1)),
                new ResultRow(
                                "Longest script while storing and expiring 1,000,000, ms",
                                Measurement.of(maxScriptMillis))
                        .checkTarget(atMost(10)));
    }

    private static Measurement measureWaitBehindExpired(
            BenchmarkContext context, DelayQueueAdapter delayQueue, int messageCount) {
        context.flushRedis();
        DelayedMessage expiringMessage = MESSAGE.expireAfter(Duration.ofMillis(1));
        context.delayQueue.scheduleAll(MessageSet.of(messageCount), i -> expiringMessage);
        LoadGenerator.sleepMillis(5);
        context.delayQueue.getService().schedule(DelayQueueAdapter.QUEUE, MESSAGE);
        LongAdder handledCount = new LongAdder();
        var engines = List.of(delayQueue
                .createEngineBuilder(16)
                .handler(String.class, CountingHandler.of(DelayQueueAdapter.QUEUE, handledCount, 0))
                .build());
        Measurement rate = context.measureRate(
                messageCount, () -> DelayQueueAdapter.timeDrain(engines, () -> handledCount.sum() > 0));
        Comparisons.requireTrue(
                handledCount.sum() == 1
                        && context.delayQueue
                                        .getEngine()
                                        .count(DelayQueueAdapter.QUEUE)
                                        .waiting()
                                == 0,
                "only the unexpired message was handled and none is waiting; handledCount is " + handledCount);
        return toSeconds(messageCount, rate);
    }

    private static Measurement measureWaitBehindUnexpired(BenchmarkContext context, int messageCount) {
        context.flushRedis();
        context.delayQueue.scheduleAll(MessageSet.of(messageCount), i -> MESSAGE);
        return toSeconds(
                messageCount,
                context.measureRate(messageCount, () -> context.delayQueue.timeDrain(messageCount, 16, 0)));
    }

    private static Measurement toSeconds(int messageCount, Measurement rate) {
        return new Measurement(messageCount / rate.value(), 0, rate.cpuMicros());
    }
}
