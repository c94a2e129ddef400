package io.delayqueue.internal.consumer;

import io.delayqueue.internal.store.ConsumerReport;
import io.delayqueue.internal.store.Settlement;
import io.delayqueue.internal.store.Settlement.Disposition;
import io.delayqueue.internal.store.StuckHandlerReport;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Builds the {@link ConsumerReport}s that the admin API shows: every 2 seconds while the consumer is active, and about
 * every 30 seconds while it is idle. Accessed only by the event loop.
 */
final class ConsumerStatsCollector {

    private static final long REPORT_INTERVAL_NANOS = TimeUnit.SECONDS.toNanos(2);
    private static final long IDLE_REPORT_INTERVAL_NANOS = TimeUnit.SECONDS.toNanos(28);

    private final String consumerName;
    private final Supplier<StuckHandlerReport> stuckHandlerFinder;
    /** A job runs too rarely for a failure rate, and on any instance, so its stored status is reported as well. */
    private final Supplier<@Nullable String> jobProblemFinder;

    private final FailureRateWindow failureRateWindow = new FailureRateWindow();
    private long lastCheckAtNanos;
    private long lastReportAtNanos;
    private long reportedAttemptCount;
    private long lastPollAtNanos;
    private long busyNanos;
    private boolean busy;
    private boolean reportedStuckHandlers;
    private @Nullable String reportedJobProblem;

    ConsumerStatsCollector(
            String consumerName,
            Supplier<StuckHandlerReport> stuckHandlerFinder,
            Supplier<@Nullable String> jobProblemFinder,
            long nowNanos) {
        this.jobProblemFinder = jobProblemFinder;
        this.stuckHandlerFinder = stuckHandlerFinder;
        this.consumerName = consumerName;
        this.lastPollAtNanos = nowNanos;
        this.lastCheckAtNanos = nowNanos - REPORT_INTERVAL_NANOS;
        this.lastReportAtNanos = nowNanos - IDLE_REPORT_INTERVAL_NANOS;
    }

    void onSettled(Settlement settlement, long nowNanos) {
        if (settlement.disposition() == Disposition.DONE || settlement.failure() != null) {
            failureRateWindow.recordResult(settlement.failure(), nowNanos);
        }
    }

    /**
     * Records whether all workers are busy from now on, and returns a report if one is due. The report counts the
     * workers as busy if all were busy for more than 75% of the last interval.
     */
    @Nullable
    ConsumerReport pollReport(boolean allWorkersBusy, long nowNanos) {
        busyNanos += busy ? nowNanos - lastPollAtNanos : 0;
        busy = allWorkersBusy;
        lastPollAtNanos = nowNanos;
        if (nowNanos - lastCheckAtNanos < REPORT_INTERVAL_NANOS) {
            return null;
        }
        boolean mostlyBusy = busyNanos > (nowNanos - lastCheckAtNanos) * 3 / 4;
        busyNanos = 0;
        lastCheckAtNanos = nowNanos;
        StuckHandlerReport stuckHandlers = stuckHandlerFinder.get();
        String jobProblem = jobProblemFinder.get();
        if (!mostlyBusy
                && Objects.equals(jobProblem, reportedJobProblem)
                && stuckHandlers.count() == 0
                && !reportedStuckHandlers
                && failureRateWindow.getTotalCount() == reportedAttemptCount
                && nowNanos - lastReportAtNanos < IDLE_REPORT_INTERVAL_NANOS) {
            return null;
        }
        lastReportAtNanos = nowNanos;
        reportedStuckHandlers = stuckHandlers.count() > 0;
        reportedAttemptCount = failureRateWindow.getTotalCount();
        reportedJobProblem = jobProblem;
        String commonError = failureRateWindow.findMostCommonError(nowNanos);
        return new ConsumerReport(
                consumerName, mostlyBusy, commonError != null ? commonError : jobProblem, stuckHandlers);
    }
}
