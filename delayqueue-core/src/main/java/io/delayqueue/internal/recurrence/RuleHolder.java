package io.delayqueue.internal.recurrence;

/** Superclass of {@code Repeat} that exposes its rule to {@link RecurrenceRule#of} without a public accessor. */
public abstract class RuleHolder {

    /** The wrapped rule. */
    protected final RecurrenceRule rule;

    /** Wraps {@code rule}. */
    protected RuleHolder(RecurrenceRule rule) {
        this.rule = rule;
    }
}
