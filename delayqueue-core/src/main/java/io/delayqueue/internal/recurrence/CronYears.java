package io.delayqueue.internal.recurrence;

import java.math.BigInteger;
import java.util.stream.IntStream;

/**
 * The years that a cron expression matches: bit n for the year 1970 + n, or no bit for every year.
 *
 * <p>The years from {@link #END_YEAR} on always match. So the search for a fire time always ends, and after the last
 * year it finds one beyond {@link RecurrenceRule#NO_END}, which ends the series.
 */
record CronYears(BigInteger bits) {

    static final CronYears ALL = new CronYears(BigInteger.ZERO);

    /** The first year that begins after {@link RecurrenceRule#NO_END} in every time zone. */
    static final int END_YEAR = 10_001;

    /** Returns the set of {@code years}, which must not be empty. */
    static CronYears of(IntStream years) {
        BigInteger bits = years.mapToObj(year -> BigInteger.ONE.shiftLeft(year - CronField.YEAR.min))
                .reduce(BigInteger.ZERO, BigInteger::or);
        return bits.bitCount() == CronField.YEAR.countValues() ? ALL : new CronYears(bits);
    }

    boolean isRestricted() {
        return bits.signum() != 0;
    }

    boolean contains(int year) {
        return findNextYear(year) == year;
    }

    /** Returns the first matching year that is at least {@code year}. */
    int findNextYear(int year) {
        if (!isRestricted()) {
            return year;
        }
        int distance = bits.shiftRight(year - CronField.YEAR.min).getLowestSetBit();
        return distance < 0 ? Math.max(year, END_YEAR) : year + distance;
    }
}
