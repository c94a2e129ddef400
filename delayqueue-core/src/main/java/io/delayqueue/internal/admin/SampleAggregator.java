package io.delayqueue.internal.admin;

import static io.delayqueue.internal.store.AdminPartition.SAMPLE_INTERVAL;
import static io.delayqueue.internal.store.AdminPartition.SAMPLE_RETENTION;

import io.delayqueue.ActivitySample;
import io.delayqueue.internal.store.AdminPartition.SampleSeries;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Sums the activity samples of partitions. */
public final class SampleAggregator {

    private SampleAggregator() {}

    /** Returns one sample for each period of the last hour, starting with the first period that had activity. */
    public static List<ActivitySample> sumSamples(List<SampleSeries> partitionSeries) {
        Instant now = partitionSeries.stream()
                .map(SampleSeries::timestamp)
                .max(Comparator.naturalOrder())
                .orElse(Instant.EPOCH);
        TreeMap<Instant, ActivitySample> totalsByPeriodStart = new TreeMap<>();
        partitionSeries.stream()
                .flatMap(series -> series.samples().stream())
                .filter(sample -> sample.from().isAfter(now.minus(SAMPLE_RETENTION))
                        && !sample.from().isAfter(now))
                .forEach(sample -> totalsByPeriodStart.merge(sample.from(), sample, SampleAggregator::mergeSamples));
        if (totalsByPeriodStart.isEmpty()) {
            return List.of();
        }
        // The current period ends at its last report. Extending it to SAMPLE_INTERVAL would understate its rate.
        return Stream.iterate(
                        totalsByPeriodStart.firstKey(),
                        periodStart -> totalsByPeriodStart.containsKey(periodStart)
                                || periodStart.plus(SAMPLE_INTERVAL).isBefore(now),
                        periodStart -> periodStart.plus(SAMPLE_INTERVAL))
                .map(periodStart -> totalsByPeriodStart.getOrDefault(
                        periodStart,
                        new ActivitySample(periodStart, periodStart.plus(SAMPLE_INTERVAL), 0, 0, Duration.ZERO)))
                .map(sample -> sample.from().plus(SAMPLE_INTERVAL).isBefore(now) ? extendToFullPeriod(sample) : sample)
                .toList();
    }

    private static ActivitySample extendToFullPeriod(ActivitySample sample) {
        return new ActivitySample(
                sample.from(), sample.from().plus(SAMPLE_INTERVAL), sample.done(), sample.failed(), sample.lag());
    }

    private static ActivitySample mergeSamples(ActivitySample first, ActivitySample second) {
        return new ActivitySample(
                first.from(),
                first.until().isAfter(second.until()) ? first.until() : second.until(),
                first.done() + second.done(),
                first.failed() + second.failed(),
                first.lag().compareTo(second.lag()) > 0 ? first.lag() : second.lag());
    }
}
