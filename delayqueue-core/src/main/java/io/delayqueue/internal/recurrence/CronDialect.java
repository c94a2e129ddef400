package io.delayqueue.internal.recurrence;

/** A notation of cron expressions. The same text can have a different meaning in each. */
enum CronDialect {
    /** Five fields. Sunday is 0 or 7, and a date must match only one of two restricted day fields. */
    UNIX,
    /** Six fields, or a macro. Sunday is 0 or 7. */
    SPRING,
    /** Six fields and an optional year. Sunday is 1, a range can wrap around, and one day field is {@code ?}. */
    QUARTZ
}
