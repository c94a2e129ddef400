package io.delayqueue.internal.recurrence;

/**
 * Computes the fire times of a recurring message. All times are in epoch milliseconds, and {@code startMillis} is the
 * due time with which the message was scheduled. Implementations are immutable.
 */
public sealed interface Trigger permits FixedRateTrigger, FixedDelayTrigger, CalendarIntervalTrigger, CronTrigger {

    /** Returns the first fire time at or after {@code startMillis}. */
    default long getFirstFireTime(long startMillis) {
        return startMillis;
    }

    /** Returns the first fire time after {@code timeMillis}, which must not be before {@code startMillis}. */
    long getNextFireTime(long startMillis, long timeMillis);

    /** Returns the fire time that follows the occurrence of {@code fireTimeMillis}, which ends at {@code endedAtMillis}. */
    default long getFireTimeAfterOccurrence(long startMillis, long fireTimeMillis, long endedAtMillis) {
        return getNextFireTime(startMillis, fireTimeMillis);
    }

    /** Counts the fire times in {@code (fireTimeMillis, timeMillis]} without iterating over each of them. */
    long countFireTimes(long startMillis, long fireTimeMillis, long timeMillis);

    /** Describes the trigger in English. The text is stored in Redis and compared, so its wording must not change. */
    String describe();

    /** Returns the last fire time in {@code [fireTimeMillis, timeMillis]}, found by binary search. */
    default long findLatestFireTime(long startMillis, long fireTimeMillis, long timeMillis) {
        long latestMillis = fireTimeMillis;
        long upperBoundMillis = timeMillis;
        while (latestMillis < upperBoundMillis) {
            long midpointMillis = latestMillis + (upperBoundMillis - latestMillis) / 2;
            long nextMillis = getNextFireTime(startMillis, midpointMillis);
            if (nextMillis <= upperBoundMillis) {
                latestMillis = nextMillis;
            } else {
                upperBoundMillis = midpointMillis;
            }
        }
        return latestMillis;
    }
}
