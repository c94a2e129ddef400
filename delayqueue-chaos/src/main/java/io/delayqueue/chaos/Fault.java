package io.delayqueue.chaos;

import java.time.Duration;

/** The faults that the harness injects. {@code scripts/chaos --only} takes these names in kebab case. */
enum Fault {
    KILL_CONSUMER,
    KILL_PRODUCER,
    /** Halts a producer between a transaction's hold (prepare) and its release (commit) or discard (rollback). */
    KILL_IN_TRANSACTION,
    /** Suspends a consumer for longer than the lease. */
    FREEZE_CONSUMER,
    FREEZE_PRODUCER,
    /** Replaces a producer and a consumer with JVMs whose clocks are skewed by one minute, in opposite directions. */
    SKEW_CLOCKS,
    /** Kills one consumer after another, each while it runs the same slow messages. */
    CRASH_LOOP,
    /** Schedules a poison message, which halts each JVM that handles it, together with slow healthy messages. */
    KILLER_MESSAGE,
    INTERRUPTS,
    /** Briefly exhausts the heaps of a producer and a consumer. */
    OUT_OF_MEMORY,
    /** A downstream outage: a backlog fails twice and becomes dead letters while Redis is close to maxmemory. */
    PARTNER_OUTAGE,
    RESTART_REDIS,
    /** Redis's clock steps ahead, and then back. */
    STEP_REDIS_CLOCK,
    DROP_REPLIES,
    /** Discards all traffic on the open connections. New connections are unaffected. */
    BLACK_HOLE,
    /** A master and its replica swap roles behind one address. Open connections stay with the former master. */
    FORWARDER_FAILOVER,
    SENTINEL_FAILOVER,
    CLUSTER_FAILOVER,
    MOVE_SLOT;

    /** Returns the maximum time from Redis accepting writes again until delivery resumes. */
    Duration getMaxRecoveryTime() {
        return Duration.ofSeconds(this == BLACK_HOLE ? 6 : 5);
    }
}
