package io.delayqueue;

import io.delayqueue.internal.recurrence.CalendarIntervalTrigger;
import io.delayqueue.internal.recurrence.CronTrigger;
import io.delayqueue.internal.recurrence.FixedDelayTrigger;
import io.delayqueue.internal.recurrence.FixedRateTrigger;
import io.delayqueue.internal.recurrence.RecurrenceRule;
import io.delayqueue.internal.recurrence.RecurrenceState;
import io.delayqueue.internal.recurrence.RuleHolder;
import io.delayqueue.internal.support.Validation;
import java.time.Duration;
import java.time.Instant;
import java.time.Period;
import java.time.ZoneId;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The rule of a recurring message. The occurrences of one message form a series, and never overlap, on any number of
 * instances. A rule is immutable: each method that sets a property returns a new rule. A null or invalid argument
 * throws an {@link IllegalArgumentException} that names it.
 *
 * <pre>{@code DelayedMessage.of(digest).id("digest-7").repeat(Repeat.cron("0 30 2 * * *", zone))}</pre>
 *
 * <p>At a daylight saving transition, a local time in a gap is shifted later by the length of the gap, and a local time
 * in an overlap uses its first instant. A cron expression that matches every hour fires by elapsed time.
 */
public final class Repeat extends RuleHolder {

    private static final int MAX_PREVIEW_COUNT = 1_000_000;
    private static final Instant NO_END = Instant.ofEpochMilli(RecurrenceRule.NO_END);

    private Repeat(RecurrenceRule rule) {
        super(rule);
    }

    /**
     * Returns a rule that fires at the message's due time, and then at each multiple of {@code interval} (10 ms to 100
     * years) after it.
     */
    public static Repeat every(Duration interval) {
        return new Repeat(RecurrenceRule.of(FixedRateTrigger.of(interval)));
    }

    /**
     * Returns a rule that fires at the message's due time, and then at the same local time after each multiple of
     * {@code period} (1 day to 100 years). Fire times are computed from the first, so a period of one month gives 31
     * January, 28 February and 31 March.
     */
    public static Repeat every(Period period, ZoneId zone) {
        return new Repeat(RecurrenceRule.of(CalendarIntervalTrigger.of(period, zone)));
    }

    /**
     * Returns a rule that fires at the message's due time, and then {@code delay} (10 ms to 100 years) after each
     * occurrence has ended: after its last attempt, or when it expires or is skipped.
     *
     * <p>An outage or a pause makes one occurrence late, and no others accumulate. It runs once, unless
     * {@link Missed#SKIP} skips it. A retry that would wait for {@code delay} or longer is skipped in favor of the next
     * occurrence, unless the policy is {@link Missed#ALL}.
     */
    public static Repeat fixedDelay(Duration delay) {
        return new Repeat(RecurrenceRule.of(FixedDelayTrigger.of(delay)));
    }

    /**
     * Returns a rule that fires at each match of {@code expression} at or after the message's due time. An expression
     * that never matches is rejected. So is an ambiguous one, with both readings: {@code ?} with days of the week that
     * Spring and Quartz number differently, {@code ?} in five fields, or a step that exceeds its field's range.
     *
     * @param expression Spring's six fields (second, minute, hour, day of month, month, day of week), a macro such as
     *     {@code @daily}, or Unix's five fields. If both day of month and day of week are restricted, a six-field
     *     expression requires both to match, and a five-field expression requires either. Seven fields are read as by {@link #quartzCron}.
     */
    public static Repeat cron(String expression, ZoneId zone) {
        return new Repeat(RecurrenceRule.of(CronTrigger.of(expression, zone)));
    }

    /**
     * Like {@link #cron}, in Quartz's dialect: Sunday is 1, a range such as {@code 22-2} wraps around, and exactly one
     * of the day fields is {@code ?}. The rule ends with its last year. It equals the {@link #cron} rule with the same
     * fire times, and handles daylight saving transitions like that rule and not like Quartz.
     *
     * @param expression second, minute, hour, day of month, month, day of week, and optionally the year (1970 to 2199)
     */
    public static Repeat quartzCron(String expression, ZoneId zone) {
        return new Repeat(RecurrenceRule.of(CronTrigger.ofQuartz(expression, zone)));
    }

    /**
     * Sets the misfire policy, which applies to occurrences that could not start on time. The default is
     * {@link Missed#ONCE}.
     */
    public Repeat missed(Missed missed) {
        return new Repeat(rule.withMisfirePolicy(RecurrenceRule.MisfirePolicy.valueOf(
                Validation.requireNonNull(missed, "missed policy").name())));
    }

    /** Ends the series with the last occurrence whose fire time is at or before {@code end}. */
    public Repeat until(Instant end) {
        if (Validation.requireNonNull(end, "end").isBefore(Instant.EPOCH)) {
            throw new IllegalArgumentException("The end must not be before 1970, but is " + end);
        }
        return new Repeat(rule.withUntilMillis(end.isAfter(NO_END) ? RecurrenceRule.NO_END : end.toEpochMilli()));
    }

    /** Ends the series after {@code count} occurrences. Failed and expired occurrences count; skipped ones do not. */
    public Repeat times(int count) {
        if (count < 1) {
            throw new IllegalArgumentException("The number of times must be at least 1, but is " + count);
        }
        return new Repeat(rule.withMaxOccurrences(count));
    }

    /**
     * Returns the first {@code count} (0 to 1,000,000) fire times of a message that is due at {@code start}, or fewer
     * if the series ends earlier. For {@link #fixedDelay} these are the earliest times: those of runs that take no time.
     */
    public List<Instant> preview(Instant start, int count) {
        if (Validation.requireNonNull(start, "start").isBefore(Instant.EPOCH) || start.isAfter(NO_END)) {
            throw new IllegalArgumentException("The start must be in the years 1970 to 9999, but is " + start);
        }
        if (count < 0 || count > MAX_PREVIEW_COUNT) {
            throw new IllegalArgumentException("The count must be 0 to " + MAX_PREVIEW_COUNT + ", but is " + count);
        }
        return RecurrenceState.create(rule, start.plusNanos(999_999).toEpochMilli(), true)
                .previewFireTimes(count);
    }

    /** Compares rules by meaning and not by notation: {@code @daily} equals {@code 0 0 0 * * ?}. */
    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Repeat repeat && rule.equals(repeat.rule);
    }

    @Override
    public int hashCode() {
        return rule.hashCode();
    }

    /** Returns an English description, such as "every day at 02:30 (Europe/Berlin)". */
    @Override
    public String toString() {
        return rule.describe();
    }

    /**
     * The misfire policy: what happens to occurrences whose fire time has passed, for example while no instance was up
     * or an earlier occurrence was still running.
     */
    public enum Missed {
        /** The missed occurrences run as one, whose {@link Delivery#scheduledFor()} is the latest missed fire time. */
        ONCE,
        /** Like {@link #ONCE}, but that occurrence is skipped too if it would start more than one minute late. */
        SKIP,
        /** Every missed occurrence runs, in order. */
        ALL
    }
}
