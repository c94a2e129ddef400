package io.delayqueue.internal.recurrence;

import java.time.LocalDate;

/**
 * A parsed cron expression, independent of any time zone. {@code seconds}, {@code minutes} and {@code hours} are bit
 * sets of the matching values. Times are in local seconds: the epoch second plus the zone offset.
 */
record CronExpression(long seconds, long minutes, long hours, CronDateMatcher dateMatcher) {

    static final long ALL_SECONDS_OR_MINUTES = BitSets.ofRange(0, 59);
    static final long ALL_HOURS = BitSets.ofRange(0, 23);
    private static final int SECONDS_PER_DAY = 86_400;

    /** Returns the first matching time at or after {@code fromLocalSeconds}. */
    long findNextMatch(long fromLocalSeconds) {
        LocalDate date = toDate(fromLocalSeconds);
        int second = dateMatcher.matches(date)
                ? findNextSecondOfDay(Math.floorMod(fromLocalSeconds, SECONDS_PER_DAY))
                : SECONDS_PER_DAY;
        if (second < SECONDS_PER_DAY) {
            return date.toEpochDay() * SECONDS_PER_DAY + second;
        }
        return dateMatcher.findNextDate(date.plusDays(1)).toEpochDay() * SECONDS_PER_DAY + findNextSecondOfDay(0);
    }

    /** Counts the matching times from {@code fromLocalSeconds} (inclusive) to {@code endLocalSeconds} (exclusive). */
    long countMatches(long fromLocalSeconds, long endLocalSeconds) {
        return dateMatcher.countDates(toDate(fromLocalSeconds), toDate(endLocalSeconds))
                        * countMatchesBefore(SECONDS_PER_DAY)
                - countMatchesSinceMidnight(fromLocalSeconds)
                + countMatchesSinceMidnight(endLocalSeconds);
    }

    /**
     * Counts the times t from {@code fromLocalSeconds} (inclusive) to {@code endLocalSeconds} (exclusive) for which t
     * or t + {@code shiftSeconds} matches. It takes one step per minute, so the range must be short.
     */
    long countMatchesWithShift(long fromLocalSeconds, long endLocalSeconds, long shiftSeconds) {
        long matchCount = 0;
        for (long localSeconds = fromLocalSeconds; localSeconds < endLocalSeconds; localSeconds += 60) {
            long matches = getMatchesFrom(localSeconds) | getMatchesFrom(localSeconds + shiftSeconds);
            matchCount += BitSets.countBelow(matches, (int) Math.min(60, endLocalSeconds - localSeconds));
        }
        return matchCount;
    }

    /** Returns a bit set in which bit n, for n below 60, is set if {@code localSeconds + n} matches. */
    private long getMatchesFrom(long localSeconds) {
        int second = Math.floorMod(localSeconds, 60);
        return (matchesMinute(localSeconds) ? seconds >>> second : 0)
                | (second > 0 && matchesMinute(localSeconds + 60) ? seconds << (60 - second) : 0);
    }

    private boolean matchesMinute(long localSeconds) {
        int secondOfDay = Math.floorMod(localSeconds, SECONDS_PER_DAY);
        return BitSets.contains(hours, secondOfDay / 3600)
                && BitSets.contains(minutes, secondOfDay / 60 % 60)
                && dateMatcher.matches(toDate(localSeconds));
    }

    private int countMatchesSinceMidnight(long localSeconds) {
        return dateMatcher.matches(toDate(localSeconds))
                ? countMatchesBefore(Math.floorMod(localSeconds, SECONDS_PER_DAY))
                : 0;
    }

    private static LocalDate toDate(long localSeconds) {
        return LocalDate.ofEpochDay(Math.floorDiv(localSeconds, SECONDS_PER_DAY));
    }

    /** Returns the first match at or after {@code secondOfDay}, or {@link #SECONDS_PER_DAY} if there is none. */
    private int findNextSecondOfDay(int secondOfDay) {
        int hour = secondOfDay / 3600;
        int minute = secondOfDay / 60 % 60;
        if (BitSets.contains(hours, hour)) {
            int second = BitSets.nextSetBit(seconds, secondOfDay % 60);
            if (BitSets.contains(minutes, minute) && second < 60) {
                return hour * 3600 + minute * 60 + second;
            }
            int nextMinute = BitSets.nextSetBit(minutes, minute + 1);
            if (nextMinute < 60) {
                return hour * 3600 + nextMinute * 60 + BitSets.nextSetBit(seconds, 0);
            }
        }
        int nextHour = BitSets.nextSetBit(hours, hour + 1);
        return nextHour < 24
                ? nextHour * 3600 + BitSets.nextSetBit(minutes, 0) * 60 + BitSets.nextSetBit(seconds, 0)
                : SECONDS_PER_DAY;
    }

    /** Counts the matches before {@code secondOfDay} on a matching date. */
    private int countMatchesBefore(int secondOfDay) {
        int hour = secondOfDay / 3600;
        int minute = secondOfDay / 60 % 60;
        int matchesInMinute = BitSets.contains(minutes, minute) ? BitSets.countBelow(seconds, secondOfDay % 60) : 0;
        int matchesInHour = BitSets.contains(hours, hour)
                ? BitSets.countBelow(minutes, minute) * Long.bitCount(seconds) + matchesInMinute
                : 0;
        return BitSets.countBelow(hours, hour) * Long.bitCount(minutes) * Long.bitCount(seconds) + matchesInHour;
    }
}
