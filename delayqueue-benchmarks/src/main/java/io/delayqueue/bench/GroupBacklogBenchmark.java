package io.delayqueue.bench;

import static io.delayqueue.bench.Comparisons.MESSAGE;
import static io.delayqueue.bench.DelayQueueAdapter.HOUR;
import static io.delayqueue.bench.DelayQueueAdapter.QUEUE;
import static io.delayqueue.bench.ResultRow.Target.atLeast;
import static io.delayqueue.bench.ResultRow.Target.atMost;

import io.delayqueue.DelayedMessage;
import io.delayqueue.Delivery;
import io.delayqueue.PostponeException;
import io.delayqueue.QueueSettings;
import io.delayqueue.engine.DelayQueueEngine;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** Measures whether Redis's time depends on the messages that wait behind the ones that run, in ordered groups. */
final class GroupBacklogBenchmark {

    private static final int BACKLOG_SIZE = 255;
    private static final int GROUP_COUNT = 500;
    private static final int FAILING_GROUP_COUNT = GROUP_COUNT / 5;
    private static final MessageSet DRAINED_MESSAGES = MessageSet.of(100 * GROUP_COUNT);
    private static final String FAILING_GROUP_PREFIX = "failing-";

    private final BenchmarkContext context;

    private GroupBacklogBenchmark(BenchmarkContext context) {
        this.context = context;
    }

    static List<ResultRow> measureBacklogCost(BenchmarkContext context) {
        GroupBacklogBenchmark benchmark = new GroupBacklogBenchmark(context);
        return List.of(
                benchmark.compareBacklogs(
                        "Claim and acknowledge with 255 future messages behind, script µs",
                        benchmark::measureClaim,
                        atMost(2)),
                benchmark.compareBacklogs(
                        "First postponement with 255 due messages behind, after 255 successes, script µs",
                        benchmark::measureFirstPostponement,
                        atMost(2)),
                benchmark.compareBacklogs(
                        "Repeated postponement with 255 due messages behind, script µs",
                        benchmark::measureRepeatedPostponement,
                        atMost(2)),
                benchmark.compareBacklogs(
                        "Outage: 100 failing groups with 255 due messages each, script µs per failed attempt",
                        benchmark::measureFailedAttempt,
                        atMost(2)),
                benchmark.compareBacklogs(
                        "Outage: drain 50,000 in 500 healthy groups beside those, per second",
                        benchmark::measureHealthyDrain,
                        atLeast(0.5)),
                benchmark.measureDrain("Drain one ordered group of 50,000, per second", 1),
                benchmark.measureDrain("Drain 200 ordered groups of 250, per second", 2 * GROUP_COUNT / 5));
    }

    /** {@code benchmark} receives the number of messages behind the first one of each group. */
    private ResultRow compareBacklogs(String label, IntFunction<Measurement> benchmark, ResultRow.Target target) {
        context.flushRedis();
        double baselineValue = benchmark.apply(0).value();
        context.flushRedis();
        return new ResultRow(label, benchmark.apply(BACKLOG_SIZE))
                .compareWith("that with no backlog", baselineValue, target);
    }

    private Measurement measureClaim(int backlogSize) {
        scheduleGroups("group-", GROUP_COUNT, backlogSize, MESSAGE.after(HOUR));
        return context.measureMedian(roundIndex -> {
            scheduleGroups("group-", GROUP_COUNT, 1, MESSAGE);
            long initialMicros = context.getScriptMicros();
            context.delayQueue.timeDrain(GROUP_COUNT, 16, 0);
            return Measurement.of((double) (context.getScriptMicros() - initialMicros) / GROUP_COUNT);
        });
    }

    /** The worst case: the consumer has seen only successes, so it prefetches behind the message that postpones. */
    private Measurement measureFirstPostponement(int backlogSize) {
        LongAdder handledCount = new LongAdder();
        LongAdder postponedCount = new LongAdder();
        List<Measurement> samples = new ArrayList<>();
        try (DelayQueueEngine consumer = createConsumer(handledCount, delivery -> {
            postponedCount.increment();
            throw new PostponeException(HOUR);
        })) {
            consumer.start();
            while (samples.size() < GROUP_COUNT / 20) {
                int sampleCount = samples.size() + 1;
                scheduleGroups("group-", 1, BACKLOG_SIZE, MESSAGE);
                LoadGenerator.waitUntil(() -> handledCount.sum() >= (long) BACKLOG_SIZE * sampleCount);
                // The delay separates the scripts that schedule from those that claim and postpone.
                scheduleGroups(
                        FAILING_GROUP_PREFIX + sampleCount, 1, 1 + backlogSize, MESSAGE.after(Duration.ofMillis(60)));
                LoadGenerator.sleepMillis(20);
                long initialMicros = context.getScriptMicros();
                LoadGenerator.waitUntil(() -> postponedCount.sum() >= sampleCount);
                LoadGenerator.sleepMillis(20);
                samples.add(Measurement.of((double) (context.getScriptMicros() - initialMicros)));
            }
        }
        return Measurement.computeMedian(samples);
    }

    private Measurement measureRepeatedPostponement(int backlogSize) {
        scheduleGroups(FAILING_GROUP_PREFIX, 1, 1 + backlogSize, MESSAGE);
        return measureMicrosPerFailure(GROUP_COUNT / 2, delivery -> {
            throw new PostponeException(Duration.ofMillis(1));
        });
    }

    private Measurement measureFailedAttempt(int backlogSize) {
        scheduleGroups(FAILING_GROUP_PREFIX, FAILING_GROUP_COUNT, 1 + backlogSize, MESSAGE);
        return measureMicrosPerFailure(5 * FAILING_GROUP_COUNT, GroupBacklogBenchmark::failAttempt);
    }

    private Measurement measureMicrosPerFailure(int failuresPerRound, Consumer<Delivery> failureAction) {
        LongAdder failureCount = new LongAdder();
        try (DelayQueueEngine consumer = createConsumer(new LongAdder(), delivery -> {
            failureCount.increment();
            failureAction.accept(delivery);
        })) {
            consumer.start();
            return context.measureMedian(roundIndex -> {
                long initialMicros = context.getScriptMicros();
                long initialCount = failureCount.sum();
                LoadGenerator.waitUntil(() -> failureCount.sum() >= initialCount + failuresPerRound);
                return Measurement.of(
                        (double) (context.getScriptMicros() - initialMicros) / (failureCount.sum() - initialCount));
            });
        }
    }

    private Measurement measureHealthyDrain(int backlogSize) {
        scheduleGroups(FAILING_GROUP_PREFIX, FAILING_GROUP_COUNT, 1 + backlogSize, MESSAGE);
        int messageCount = DRAINED_MESSAGES.count();
        return context.measureMedian(roundIndex -> {
            scheduleGroups("group-", GROUP_COUNT, messageCount / GROUP_COUNT, MESSAGE);
            LongAdder handledCount = new LongAdder();
            return context.measureRate(
                    messageCount,
                    () -> DelayQueueAdapter.timeDrain(
                            List.of(createConsumer(handledCount, GroupBacklogBenchmark::failAttempt)),
                            () -> handledCount.sum() >= messageCount));
        });
    }

    private ResultRow measureDrain(String label, int groupCount) {
        return context.measureSingleAdapter(
                label,
                context.delayQueue,
                adapter -> GroupBenchmark.measureDrainRate(context, adapter, DRAINED_MESSAGES, groupCount));
    }

    private static void failAttempt(Delivery delivery) {
        throw new IllegalStateException("503 for " + delivery.id());
    }

    /** Creates a consumer that runs {@code failureAction} for the failing groups, and retries after 50 ms. */
    private DelayQueueEngine createConsumer(LongAdder handledCount, Consumer<Delivery> failureAction) {
        return context.delayQueue
                .createEngineBuilder(16)
                .defaults(QueueSettings.DEFAULTS.toBuilder()
                        .concurrency(16)
                        .retryDelays(Collections.nCopies(1000, Duration.ofMillis(50)))
                        .build())
                .handler(String.class, new CountingHandler(QUEUE, handledCount, (payload, delivery) -> {
                    if (delivery.group().orElseThrow().startsWith(FAILING_GROUP_PREFIX)) {
                        failureAction.accept(delivery);
                    }
                }))
                .build();
    }

    private void scheduleGroups(String groupPrefix, int groupCount, int groupSize, DelayedMessage message) {
        context.delayQueue
                .getService()
                .scheduleAll(
                        QUEUE,
                        IntStream.range(0, groupCount * groupSize)
                                .mapToObj(i -> message.group(groupPrefix + i / groupSize))
                                .toList());
    }
}
