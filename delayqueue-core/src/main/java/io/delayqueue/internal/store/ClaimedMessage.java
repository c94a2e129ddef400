package io.delayqueue.internal.store;

import java.time.Duration;
import lombok.With;
import org.jspecify.annotations.Nullable;

/**
 * A message that a consumer has claimed under a lease.
 *
 * @param position the message's 1-based index within the lease
 * @param dueMillis when this attempt became due, in epoch milliseconds
 * @param scheduledForMillis the due time that the producer requested, which retries do not change
 */
@With
public record ClaimedMessage(
        String leaseId,
        int position,
        MessageKey key,
        long dueMillis,
        long scheduledForMillis,
        AttemptHistory attemptHistory,
        MessageBody body) {

    /** Returns the id that the message was scheduled under. */
    public String id() {
        return key.id();
    }

    /** Returns the size of this message: see {@link MessageSize}. */
    public int estimateSizeBytes() {
        return MessageSize.estimateBytes(id(), body, attemptHistory.error());
    }

    /** Returns the group whose order and limits apply, or null. A dead-letter callback has no group. */
    public @Nullable String group() {
        return key.getKind().appliesMessageOptions() ? body.options().group() : null;
    }

    /**
     * Returns the message's own expiry, else {@code defaultExpiry}. A dead-letter callback, a replayed occurrence
     * or an extra run never expires.
     */
    public @Nullable Duration resolveExpiry(@Nullable Duration defaultExpiry) {
        Duration messageExpiry = body.options().expireAfter();
        return !key.getKind().appliesMessageOptions() || key.isOneOffRun()
                ? null
                : messageExpiry != null ? messageExpiry : defaultExpiry;
    }

    /** Returns the message's own timeout, else {@code defaultTimeout}. A dead-letter callback has the latter. */
    public Duration resolveTimeout(Duration defaultTimeout) {
        Duration messageTimeout = body.options().timeout();
        return messageTimeout != null && key.getKind().appliesMessageOptions() ? messageTimeout : defaultTimeout;
    }

    /** Returns whether {@code nowMillis} is past {@code scheduledForMillis} plus the expiry. */
    public boolean isExpired(@Nullable Duration defaultExpiry, long nowMillis) {
        Duration expiry = resolveExpiry(defaultExpiry);
        return expiry != null && nowMillis > scheduledForMillis + expiry.toMillis();
    }
}
