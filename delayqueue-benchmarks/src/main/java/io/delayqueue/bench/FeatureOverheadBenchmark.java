package io.delayqueue.bench;

import static io.delayqueue.bench.ResultRow.Target.atLeast;

import io.delayqueue.DelayedMessage;
import io.delayqueue.Outcome;
import io.delayqueue.QueueSettings;
import io.delayqueue.internal.spring.telemetry.MicrometerDelayQueueMeter;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;

/** Measures multi-message transactions, and the overhead of metrics and retries. */
final class FeatureOverheadBenchmark {

    private FeatureOverheadBenchmark() {}

    /** The transactions are on H2 and run no SQL. {@link WriteBenchmark} covers single-message transactions. */
    static List<ResultRow> measureTransactions(BenchmarkContext context) {
        ProducerApplication application = context.application;
        MessageSet messageSet = MessageSet.of(50_000);
        DelayedMessage message = DelayedMessage.of(messageSet.createPayload()).after(DelayQueueAdapter.HOUR);
        IntConsumer deferredSchedule = i -> DelayQueueAdapter.requireOutcome(
                Outcome.DEFERRED,
                application
                        .service
                        .schedule(DelayQueueAdapter.QUEUE, message.id(messageSet.getId(i)))
                        .outcome());
        IntConsumer transaction = i -> application.transactionTemplate.executeWithoutResult(
                status -> IntStream.range(10 * i, 10 * i + 10).forEach(deferredSchedule));
        return List.of(context.measureSingleAdapter(
                "`schedule`, 10 in each transaction, 32 threads, per second",
                context.delayQueue,
                delayQueue -> context.measureRate(
                        messageSet.count(),
                        () -> LoadGenerator.runInParallel(messageSet.count() / 10, 32, transaction))));
    }

    /** Alternates drains with and without metrics, since the difference is smaller than the drift between rows. */
    static List<ResultRow> measureTelemetry(BenchmarkContext context) {
        MicrometerDelayQueueMeter meter =
                new MicrometerDelayQueueMeter(new PrometheusMeterRegistry(PrometheusConfig.DEFAULT));
        MessageSet messageSet = MessageSet.of(100_000);
        List<Measurement> unmeteredRates = new ArrayList<>();
        DelayQueueAdapter meteredAdapter = new DelayQueueAdapter(
                context.application,
                context.client,
                List.of(DelayQueueAdapter.QUEUE),
                QueueSettings.DEFAULTS,
                builder -> builder.meter(meter));
        ResultRow meteredRow = context.measureInterleaved(
                "Drain, 16 workers, with Prometheus metrics, per second", List.of(meteredAdapter), 5, delayQueue -> {
                    unmeteredRates.add(context.measureDrainRate(context.delayQueue, messageSet, 16, 0));
                    return context.measureDrainRate(delayQueue, messageSet, 16, 0);
                });
        return List.of(meteredRow.compareWith(
                "the rate without",
                Measurement.computeMedian(unmeteredRates.subList(1, unmeteredRates.size()))
                        .value(),
                atLeast(0.85)));
    }

    static List<ResultRow> measureRetries(BenchmarkContext context) {
        QueueSettings settings = QueueSettings.DEFAULTS.toBuilder()
                .retryDelays(List.of(Duration.ZERO))
                .build();
        MessageSet messageSet = MessageSet.of(50_000);
        DelayQueueAdapter retryingAdapter = Comparisons.createAdapter(context, settings);
        return List.of(context.measureSingleAdapter(
                "Drain, 16 workers, each message failing once, per second", retryingAdapter, delayQueue -> {
                    delayQueue.createDueBacklog(messageSet);
                    LongAdder handledCount = new LongAdder();
                    CountingHandler failOnceHandler =
                            new CountingHandler(DelayQueueAdapter.QUEUE, handledCount, (payload, delivery) -> {
                                if (delivery.attempt() == 1) {
                                    throw new IllegalStateException("Injected failure of the first attempt");
                                }
                            });
                    var engines = List.of(delayQueue
                            .createEngineBuilder(16)
                            .handler(String.class, failOnceHandler)
                            .build());
                    return context.measureRate(
                            messageSet.count(),
                            () -> DelayQueueAdapter.timeDrain(engines, () -> handledCount.sum() >= messageSet.count()));
                }));
    }
}
