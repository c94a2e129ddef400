package io.delayqueue.internal.spring.telemetry;

import io.delayqueue.internal.support.JobStatus;
import io.delayqueue.internal.support.JobStatusRegistry;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.TimeGauge;
import java.time.Instant;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/** Registers the gauges of the {@code @Recurring} jobs. Reading them sends no request to Redis. */
final class JobGauges {

    private JobGauges() {}

    static void registerAll(MeterRegistry meterRegistry, JobStatusRegistry statusRegistry) {
        for (String queueCode : statusRegistry.getStatuses().keySet()) {
            Supplier<JobStatus> status =
                    () -> Objects.requireNonNull(statusRegistry.getStatuses().get(queueCode));
            TimeGauge.builder("delayqueue.job.last.success", () -> toEpochMillis(status.get()), TimeUnit.MILLISECONDS)
                    .description("When a run of the job last succeeded, since the epoch")
                    .tag(MicrometerDelayQueueMeter.QUEUE_TAG, queueCode)
                    .register(meterRegistry);
            TimeGauge.builder(
                            "delayqueue.job.overdue",
                            () -> status.get().overdue().toMillis(),
                            TimeUnit.MILLISECONDS)
                    .description("How long a run of the job has been due without starting")
                    .tag(MicrometerDelayQueueMeter.QUEUE_TAG, queueCode)
                    .register(meterRegistry);
            Gauge.builder("delayqueue.job.failing", () -> status.get().state() == JobStatus.State.FAILING ? 1 : 0)
                    .description("1 while the job's latest run has not succeeded, or its changed rule is not valid")
                    .tag(MicrometerDelayQueueMeter.QUEUE_TAG, queueCode)
                    .register(meterRegistry);
        }
    }

    private static double toEpochMillis(JobStatus status) {
        Instant lastSuccessAt = status.lastSuccessAt();
        return lastSuccessAt == null ? Double.NaN : (double) lastSuccessAt.toEpochMilli();
    }
}
