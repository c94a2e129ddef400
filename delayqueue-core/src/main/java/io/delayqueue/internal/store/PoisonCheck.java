package io.delayqueue.internal.store;

import lombok.With;

/**
 * An attempt of a poison candidate: a message that has repeatedly lost its lease, and so may be crashing the JVM. It is
 * recorded in the store before the handler starts, so that the record survives a crash.
 *
 * @param crashCount the number of earlier poison checks whose lease expired
 * @param isolatedCrashCount how many of those were {@code isolated}
 * @param isolated whether no other poison candidate runs concurrently with this attempt
 * @param consumerStartedAtMillis when the consumer started, in epoch milliseconds on the store's clock
 * @param leaseExpiredAtMillis when the attempt's lease expired, or 0 if it has not
 */
@With
public record PoisonCheck(
        int crashCount,
        int isolatedCrashCount,
        boolean isolated,
        long consumerStartedAtMillis,
        long leaseExpiredAtMillis) {}
