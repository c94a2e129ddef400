package io.delayqueue.chaos;

/** The kinds of guarantee violation that the harness reports. */
enum Violation {
    LOST,
    EARLY,
    DELIVERED_AFTER_CANCEL,
    CONCURRENT_DELIVERY,
    UNEXPECTED_REDELIVERY,
    /** An attempt for a write that was never requested or was rejected, or for a fire time outside the rule. */
    DELIVERED_AFTER_REJECT,
    /** A transaction's message started before the commit or without one, and was not flagged as in doubt. */
    DELIVERED_BEFORE_COMMIT,
    /** A message was in doubt although no fault affected its producer or Redis. */
    UNEXPECTED_IN_DOUBT,
    DELIVERED_AFTER_EXPIRY,
    EXPIRED_EARLY,
    MAX_WAIT_IGNORED,
    GROUP_OUT_OF_ORDER,
    GROUP_OVER_LIMIT,
    /** A poison message never started, or crashed more than {@link PoisonMessageScenario#MAX_CRASH_COUNT} JVMs. */
    POISON_NOT_DETECTED,
    /** Redis's memory grew by more than {@link MemoryMonitor} allows. */
    MEMORY_LIMIT_EXCEEDED,
    ORPHANED_KEY
}
