package io.delayqueue.internal.recurrence;

import java.time.Instant;
import lombok.With;

/**
 * The immutable definition of a recurring message: its trigger, its misfire policy and its end conditions.
 *
 * @param untilMillis the latest allowed fire time in epoch milliseconds, inclusive; {@link #NO_END} for no limit
 * @param maxOccurrences the maximum number of occurrences, not counting skipped ones; 0 for no limit
 */
@With
public record RecurrenceRule(Trigger trigger, MisfirePolicy misfirePolicy, long untilMillis, int maxOccurrences) {

    /** The {@code untilMillis} of a rule without an end time: the last millisecond of the year 9999. */
    public static final long NO_END = 253_402_300_799_999L;

    /** Creates a rule with {@link MisfirePolicy#ONCE} and no end condition. */
    public static RecurrenceRule of(Trigger trigger) {
        return new RecurrenceRule(trigger, MisfirePolicy.ONCE, NO_END, 0);
    }

    /** Returns the rule that a {@code Repeat} wraps. */
    public static RecurrenceRule of(RuleHolder repeat) {
        return repeat.rule;
    }

    /** Describes the rule in English. The text is stored in Redis and compared, so its wording must not change. */
    public String describe() {
        return trigger.describe()
                + (maxOccurrences == 0 ? "" : ", " + new DescriptionFormatter.Amount(maxOccurrences, "time"))
                + (untilMillis == NO_END ? "" : ", until " + Instant.ofEpochMilli(untilMillis))
                + switch (misfirePolicy) {
                    case ONCE -> "";
                    case SKIP -> ", skipping missed runs";
                    case ALL -> ", making up every missed run";
                };
    }

    /**
     * Selects how fire times that have passed without an occurrence are handled. The names must equal those of
     * {@code Repeat.Missed}, which documents them. The ordinals are stored in Redis, so the order must not change.
     */
    public enum MisfirePolicy {
        ONCE,
        SKIP,
        ALL
    }
}
