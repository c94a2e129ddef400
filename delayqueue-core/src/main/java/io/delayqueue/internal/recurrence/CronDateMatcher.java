package io.delayqueue.internal.recurrence;

import java.time.DayOfWeek;
import java.time.LocalDate;

/**
 * Matches dates against the day-of-month, month, day-of-week and year fields of a cron expression. Each {@code long} is a
 * bit set.
 *
 * @param daysOfMonth bit n for day n of the month
 * @param lastDayOffsets bit n for {@code L-n}, which is n days before the last day of the month
 * @param nearestWeekdays bit n for {@code nW}, the weekday nearest to day n; bit 0 for {@code LW}, the last weekday;
 *     bit {@link #LAST_DAY_OFFSET_BASE} + n for {@code L-nW}
 * @param months bit n for month n
 * @param daysOfWeek bit {@code 7 * week + day}, where day is 0 (Monday) to 6 (Sunday), and week is 0 for every week,
 *     1 to 5 for {@code #1} to {@code #5}, or {@link #LAST_WEEK} for {@code L}
 * @param matchEitherDayField true if a date must match the day of month or the day of week, as in Unix; false if it
 *     must match both
 */
record CronDateMatcher(
        long daysOfMonth,
        long lastDayOffsets,
        long nearestWeekdays,
        long months,
        long daysOfWeek,
        boolean matchEitherDayField,
        CronYears years) {

    static final long ALL_DAYS = BitSets.ofRange(1, 31);
    static final long ALL_MONTHS = BitSets.ofRange(1, 12);
    static final long ALL_WEEKDAYS = BitSets.ofRange(0, 6);
    static final int LAST_WEEK = 6;
    static final int LAST_DAY_OFFSET_BASE = 31;

    /** The bits 0, 7, 14, 21 and 28. */
    private static final long WEEKLY_BITS = 0x10204081L;

    boolean matches(LocalDate date) {
        return BitSets.contains(getMatchingDays(date.withDayOfMonth(1)), date.getDayOfMonth());
    }

    /** Returns the first matching date on or after {@code date}. Requires {@link #matchesAnyDate()} to be true. */
    LocalDate findNextDate(LocalDate date) {
        LocalDate monthStart = date.withDayOfMonth(1);
        int day = BitSets.nextSetBit(getMatchingDays(monthStart), date.getDayOfMonth());
        while (day == Long.SIZE) {
            // Bit n + 12 is month n of the next year.
            int nextMonth = BitSets.nextSetBit(months | months << 12, monthStart.getMonthValue() + 1);
            monthStart = monthStart.plusMonths(nextMonth - monthStart.getMonthValue());
            if (!years.contains(monthStart.getYear())) {
                monthStart = LocalDate.of(years.findNextYear(monthStart.getYear()), 1, 1);
            }
            day = BitSets.nextSetBit(getMatchingDays(monthStart), 1);
        }
        return monthStart.withDayOfMonth(day);
    }

    /** Counts the matching dates from {@code fromDate} (inclusive) to {@code endDate} (exclusive), month by month. */
    long countDates(LocalDate fromDate, LocalDate endDate) {
        LocalDate monthStart = fromDate.withDayOfMonth(1);
        LocalDate endMonthStart = endDate.withDayOfMonth(1);
        long dateCount = -BitSets.countBelow(getMatchingDays(monthStart), fromDate.getDayOfMonth());
        for (; monthStart.isBefore(endMonthStart); monthStart = monthStart.plusMonths(1)) {
            dateCount += Long.bitCount(getMatchingDays(monthStart));
        }
        return dateCount + BitSets.countBelow(getMatchingDays(endMonthStart), endDate.getDayOfMonth());
    }

    /** Returns whether any date matches. The years 2000 to 2027 contain all 14 possible calendars of a year. */
    boolean matchesAnyDate() {
        if (years.isRestricted()) {
            return countDates(LocalDate.of(CronField.YEAR.min, 1, 1), LocalDate.of(CronField.YEAR.max + 1, 1, 1)) > 0;
        }
        return countDates(LocalDate.of(2000, 1, 1), LocalDate.of(2028, 1, 1)) > 0;
    }

    /** Returns whether it restricts the years or has an {@code L-nW}, neither of which 0.2.0 can read. */
    boolean isExtended() {
        return years.isRestricted() || nearestWeekdays >>> (LAST_DAY_OFFSET_BASE + 1) != 0;
    }

    /** Returns the matching days of the month that begins at {@code monthStart}: bit n for day n. */
    private long getMatchingDays(LocalDate monthStart) {
        if (!BitSets.contains(months, monthStart.getMonthValue()) || !years.contains(monthStart.getYear())) {
            return 0;
        }
        int monthLength = monthStart.lengthOfMonth();
        int firstWeekday = monthStart.getDayOfWeek().getValue() - 1;
        long byDayOfMonth = daysOfMonth
                | Long.reverse(lastDayOffsets) >>> (63 - monthLength)
                | getNearestWeekdays(monthLength, firstWeekday);
        long byDayOfWeek = getDaysByWeekday(monthLength, firstWeekday);
        return (matchEitherDayField ? byDayOfMonth | byDayOfWeek : byDayOfMonth & byDayOfWeek)
                & BitSets.ofRange(1, monthLength);
    }

    /** Returns the days that {@code daysOfWeek} matches, possibly including some after {@code monthLength}. */
    private long getDaysByWeekday(int monthLength, int firstWeekday) {
        long days = 0;
        for (long remainingBits = daysOfWeek; remainingBits != 0; remainingBits &= remainingBits - 1) {
            int index = Long.numberOfTrailingZeros(remainingBits);
            int week = index / 7;
            int firstDay = 1 + Math.floorMod(index - firstWeekday, 7);
            int weekOffset = week == LAST_WEEK ? (monthLength - firstDay) / 7 : week - 1;
            days |= week == 0 ? WEEKLY_BITS << firstDay : 1L << (firstDay + 7 * weekOffset);
        }
        return days;
    }

    /** Returns the days that {@code nW}, {@code LW} and {@code L-nW} match. The nearest weekday is never in another month. */
    private long getNearestWeekdays(int monthLength, int firstWeekday) {
        long days = 0;
        long remainingBits = nearestWeekdays
                & (BitSets.ofRange(0, monthLength)
                        | BitSets.ofRange(LAST_DAY_OFFSET_BASE + 1, LAST_DAY_OFFSET_BASE + monthLength - 1));
        for (; remainingBits != 0; remainingBits &= remainingBits - 1) {
            int index = Long.numberOfTrailingZeros(remainingBits);
            int day = index == 0
                    ? monthLength
                    : index > LAST_DAY_OFFSET_BASE ? monthLength - (index - LAST_DAY_OFFSET_BASE) : index;
            int nearestDay = switch (DayOfWeek.of(1 + (firstWeekday + day - 1) % 7)) {
                case SATURDAY -> day == 1 ? 3 : day - 1;
                case SUNDAY -> day == monthLength ? day - 2 : day + 1;
                default -> day;
            };
            days |= 1L << nearestDay;
        }
        return days;
    }
}
