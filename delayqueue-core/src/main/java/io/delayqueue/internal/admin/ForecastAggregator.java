package io.delayqueue.internal.admin;

import io.delayqueue.Forecast;
import io.delayqueue.internal.store.AdminPartition;
import io.delayqueue.internal.store.AdminStore;
import io.delayqueue.internal.store.DueTime;
import io.delayqueue.internal.support.Validation;
import io.delayqueue.internal.support.retry.Futures;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.stream.IntStream;

/** Validates the intervals of a {@link Forecast}, and sums the forecasts of partitions. */
public final class ForecastAggregator {

    private static final int MAX_INTERVAL_COUNT = 200;

    private ForecastAggregator() {}

    /** Returns the ends of {@code intervalCount} equal intervals, relative to the store's current time. */
    public static List<DueTime> toIntervalEnds(Duration interval, int intervalCount) {
        if (Validation.requireNonNull(interval, "interval").toSeconds() < 1
                || interval.compareTo(Duration.ofDays(366)) > 0) {
            throw new IllegalArgumentException("The interval must be 1 second to 366 days, but is " + interval);
        }
        return IntStream.rangeClosed(1, checkIntervalCount(intervalCount))
                .mapToObj(i -> DueTime.after(interval.multipliedBy(i)))
                .toList();
    }

    /** Validates and converts explicit interval ends. */
    public static List<DueTime> toIntervalEnds(List<Instant> intervalEnds) {
        checkIntervalCount(
                Validation.requireNonNull(intervalEnds, "intervalEnds").size());
        if (!intervalEnds.stream()
                .map(end -> Validation.requireNonNull(end, "end"))
                .sorted()
                .toList()
                .equals(intervalEnds)) {
            throw new IllegalArgumentException("The intervalEnds must be in order of time, but are " + intervalEnds);
        }
        return intervalEnds.stream().map(DueTime::atOrNow).toList();
    }

    private static int checkIntervalCount(int intervalCount) {
        if (intervalCount < 1 || intervalCount > MAX_INTERVAL_COUNT) {
            throw new IllegalArgumentException(
                    "The number of intervals must be 1 to " + MAX_INTERVAL_COUNT + ", but is " + intervalCount);
        }
        return intervalCount;
    }

    /** Returns the sum over all queues, with the errors of those that cannot be read. */
    public static Forecast forecastAllQueues(AdminStore store, List<DueTime> intervalEnds) {
        ScatterGatherResult<Forecast> queryResult =
                new ScatterGatherQuery<>(store, partition -> partition.countByDueTime(intervalEnds)).queryAllQueues();
        return sumForecasts(queryResult.getReplies(), intervalEnds.size(), queryResult.getErrorMessages());
    }

    /** Returns the sum over {@code partitions}, or throws if one cannot be read. */
    public static Forecast forecastQueue(List<DueTime> intervalEnds, List<AdminPartition> partitions) {
        return sumForecasts(
                Futures.awaitResult(
                        TimedReads.readAll(partitions, partition -> partition.countByDueTime(intervalEnds))),
                intervalEnds.size(),
                List.of());
    }

    private static Forecast sumForecasts(List<Forecast> partitionForecasts, int intervalCount, List<String> errors) {
        return new Forecast(
                partitionForecasts.isEmpty()
                        ? Instant.now()
                        : partitionForecasts.get(0).from(),
                partitionForecasts.stream().mapToLong(Forecast::overdue).sum(),
                IntStream.range(0, intervalCount)
                        .mapToObj(i -> partitionForecasts.stream()
                                .mapToLong(forecast -> forecast.counts().get(i))
                                .sum())
                        .toList(),
                partitionForecasts.stream().mapToLong(Forecast::later).sum(),
                errors);
    }
}
