package io.delayqueue.internal.recurrence;

import io.delayqueue.internal.support.Validation;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.Period;
import java.time.ZoneId;
import java.util.List;

/**
 * Fires every {@code months} months plus {@code days} days, at the same local time in {@code zone}. Each fire time is
 * computed from the start time and not from its predecessor, so short months and DST transitions cause no drift.
 */
public record CalendarIntervalTrigger(int months, int days, ZoneId zone) implements Trigger {

    private static final long MILLIS_PER_DAY = 86_400_000;
    private static final long AVERAGE_MONTH_MILLIS = 2_629_746_000L;

    /**
     * Creates a trigger for {@code period}.
     *
     * @throws IllegalArgumentException if {@code period} has a negative part or is not 1 day to 100 years
     */
    public static CalendarIntervalTrigger of(Period period, ZoneId zone) {
        long months = Validation.requireNonNull(period, "period").getYears() * 12L + period.getMonths();
        int days = period.getDays();
        long approximateDays = months * 365 / 12 + days;
        if (period.isNegative() || approximateDays < 1 || approximateDays > Validation.MAX_DURATION.toDays()) {
            throw new IllegalArgumentException(
                    "The period must be 1 day to 100 years, with no negative part, but is " + period);
        }
        return new CalendarIntervalTrigger(
                (int) months, days, Validation.requireNonNull(zone, "zone").normalized());
    }

    @Override
    public long getNextFireTime(long startMillis, long timeMillis) {
        return computeFireTime(startMillis, findLastIndex(startMillis, timeMillis) + 1);
    }

    @Override
    public long countFireTimes(long startMillis, long fireTimeMillis, long timeMillis) {
        return findLastIndex(startMillis, timeMillis) - findLastIndex(startMillis, fireTimeMillis);
    }

    @Override
    public String describe() {
        List<DescriptionFormatter.Amount> amounts = List.of(
                new DescriptionFormatter.Amount(months / 12, "year"),
                new DescriptionFormatter.Amount(months % 12, "month"),
                days % 7 == 0
                        ? new DescriptionFormatter.Amount(days / 7, "week")
                        : new DescriptionFormatter.Amount(days, "day"));
        return DescriptionFormatter.formatInterval(amounts) + DescriptionFormatter.formatZone(zone);
    }

    /** Returns the zero-based index of the last fire time at or before {@code timeMillis}. */
    private long findLastIndex(long startMillis, long timeMillis) {
        long index = (timeMillis - startMillis) / (months * AVERAGE_MONTH_MILLIS + days * MILLIS_PER_DAY);
        while (computeFireTime(startMillis, index + 1) <= timeMillis) {
            index++;
        }
        while (index > 0 && computeFireTime(startMillis, index) > timeMillis) {
            index--;
        }
        return index;
    }

    private long computeFireTime(long startMillis, long index) {
        if (index == 0) {
            return startMillis;
        }
        // atZone shifts a time in a DST gap forward by the gap's length, and uses the earlier offset in an overlap.
        return LocalDateTime.ofInstant(Instant.ofEpochMilli(startMillis), zone)
                .plusMonths(index * months)
                .plusDays(index * days)
                .atZone(zone)
                .toInstant()
                .toEpochMilli();
    }
}
