package io.delayqueue.internal.recurrence;

import io.delayqueue.internal.support.Validation;
import java.time.Instant;
import java.time.ZoneId;
import java.time.zone.ZoneOffsetTransition;
import java.time.zone.ZoneRules;
import org.jspecify.annotations.Nullable;

/**
 * Fires at the matches of a cron expression in a time zone.
 *
 * <p>At a DST transition, an expression that matches all 24 hours follows elapsed time: it fires in both passes of an
 * overlap, and not for the local times in a gap. Any other expression fires once per matching local time: a time in a
 * gap is shifted forward by the gap's length, and a time in an overlap fires only in the first pass.
 *
 * <p>Private methods take and return epoch seconds.
 */
public record CronTrigger(CronExpression cron, ZoneId zone) implements Trigger {

    /** The difference between the highest and the lowest {@link java.time.ZoneOffset}. */
    private static final long MAX_OFFSET_CHANGE_SECONDS = 36 * 3600;

    /**
     * Parses {@code expression} in the dialect that its number of fields selects, and creates its trigger.
     *
     * @throws IllegalArgumentException if {@code expression} is invalid, is ambiguous or matches no date
     */
    public static CronTrigger of(String expression, ZoneId zone) {
        return parseTrigger(expression, false, zone);
    }

    /** Like {@link #of}, but always in Quartz's dialect. */
    public static CronTrigger ofQuartz(String expression, ZoneId zone) {
        return parseTrigger(expression, true, zone);
    }

    private static CronTrigger parseTrigger(String expression, boolean isQuartz, ZoneId zone) {
        return new CronTrigger(
                CronParser.parse(Validation.requireNonNull(expression, "cron expression"), isQuartz),
                Validation.requireNonNull(zone, "zone").normalized());
    }

    @Override
    public long getFirstFireTime(long startMillis) {
        return getNextFireTime(startMillis, startMillis - 1);
    }

    @Override
    public long getNextFireTime(long startMillis, long timeMillis) {
        return findNextFireSecond(Math.floorDiv(timeMillis, 1000) + 1) * 1000;
    }

    @Override
    public long countFireTimes(long startMillis, long fireTimeMillis, long timeMillis) {
        long endSecond = Math.floorDiv(timeMillis, 1000) + 1;
        long fireCount = 0;
        long currentSecond = findNextFireSecond(Math.floorDiv(fireTimeMillis, 1000) + 1);
        while (currentSecond < endSecond) {
            ZoneOffsetTransition gap = findRecentTransition(currentSecond);
            long segmentEndSecond = Math.min(endSecond, findNextTransitionSecond(currentSecond));
            int offsetSeconds = getOffsetSeconds(currentSecond);
            if (gap == null) {
                fireCount += cron.countMatches(currentSecond + offsetSeconds, segmentEndSecond + offsetSeconds);
            } else {
                // Nothing fires in the second pass of an overlap, so this is a gap, whose matches fire after it.
                long gapSeconds = gap.getDuration().toSeconds();
                segmentEndSecond = Math.min(segmentEndSecond, gap.toEpochSecond() + gapSeconds);
                fireCount += cron.countMatchesWithShift(
                        currentSecond + offsetSeconds, segmentEndSecond + offsetSeconds, -gapSeconds);
            }
            currentSecond = findNextFireSecond(segmentEndSecond);
        }
        return fireCount;
    }

    @Override
    public String describe() {
        return CronDescriber.describe(cron) + DescriptionFormatter.formatZone(zone);
    }

    private long findNextFireSecond(long epochSecond) {
        long currentSecond = epochSecond;
        while (true) {
            long fireSecond = findNextFireSecondAtFixedOffset(currentSecond);
            long transitionSecond = findNextTransitionSecond(currentSecond);
            if (fireSecond < transitionSecond) {
                return fireSecond;
            }
            // No local time before that of fireSecond matches, so only the transitions near either end have an effect.
            currentSecond = transitionSecond - currentSecond > MAX_OFFSET_CHANGE_SECONDS
                    ? Math.max(transitionSecond, fireSecond - MAX_OFFSET_CHANGE_SECONDS)
                    : transitionSecond;
        }
    }

    private long findNextFireSecondAtFixedOffset(long epochSecond) {
        int offsetSeconds = getOffsetSeconds(epochSecond);
        ZoneOffsetTransition transition = findRecentTransition(epochSecond);
        if (transition == null) {
            return cron.findNextMatch(epochSecond + offsetSeconds) - offsetSeconds;
        }
        int offsetBeforeSeconds = transition.getOffsetBefore().getTotalSeconds();
        if (transition.isOverlap()) {
            return cron.findNextMatch(transition.toEpochSecond() + offsetBeforeSeconds) - offsetSeconds;
        }
        long regularFireSecond = cron.findNextMatch(epochSecond + offsetSeconds) - offsetSeconds;
        long matchAtOldOffset = cron.findNextMatch(epochSecond + offsetBeforeSeconds);
        boolean inGap = matchAtOldOffset < transition.toEpochSecond() + offsetSeconds;
        return inGap ? Math.min(regularFireSecond, matchAtOldOffset - offsetBeforeSeconds) : regularFireSecond;
    }

    /**
     * Returns the transition that affects fire times at {@code epochSecond}, or null. A gap or overlap affects them for
     * its own duration after it occurs, unless the expression matches all 24 hours.
     */
    private @Nullable ZoneOffsetTransition findRecentTransition(long epochSecond) {
        if (cron.hours() == CronExpression.ALL_HOURS) {
            return null;
        }
        ZoneOffsetTransition transition = zone.getRules().previousTransition(Instant.ofEpochSecond(epochSecond + 1));
        if (transition == null) {
            return null;
        }
        return epochSecond - transition.toEpochSecond()
                        < transition.getDuration().abs().toSeconds()
                ? transition
                : null;
    }

    private long findNextTransitionSecond(long epochSecond) {
        ZoneRules rules = zone.getRules();
        ZoneOffsetTransition transition = rules.nextTransition(Instant.ofEpochSecond(epochSecond));
        return transition == null ? Long.MAX_VALUE : transition.toEpochSecond();
    }

    private int getOffsetSeconds(long epochSecond) {
        return zone.getRules().getOffset(Instant.ofEpochSecond(epochSecond)).getTotalSeconds();
    }
}
