package io.delayqueue.test.memory;

import io.delayqueue.internal.store.ClaimRequest;
import java.time.Duration;
import lombok.RequiredArgsConstructor;

/**
 * Makes the messages that block their groups due no later than their expiry, once the default expiry has been
 * shortened. It mirrors {@code include/cap-blocking-due-times.lua}, but in a single step.
 */
@RequiredArgsConstructor
final class BlockingExpiryCap {

    private final MessageTable messageTable;
    private final GroupScheduler groupScheduler;
    private final VirtualClock clock;
    private long appliedExpiryMillis = Long.MAX_VALUE;

    /** Call it after a message has begun to block its group in {@code request}. */
    void invalidateCap(ClaimRequest request) {
        if (request.expireAfter() == null || request.expireAfter().toMillis() > appliedExpiryMillis) {
            appliedExpiryMillis = Long.MAX_VALUE;
        }
    }

    void capDueTimes(ClaimRequest request) {
        Duration expiry = request.expireAfter();
        if (expiry == null
                || expiry.toMillis() >= appliedExpiryMillis
                || !request.groupOptions().strictOrder()
                || Double.isInfinite(groupScheduler.getNextPollTimeMillis(
                        request.groupOptions().rateLimit()))) {
            return;
        }
        appliedExpiryMillis = expiry.toMillis();
        for (MessageRecord message : groupScheduler.orderTable.findBlockingMessages(Integer.MAX_VALUE)) {
            long cappedDueMillis = Math.max(clock.millis(), message.getScheduledForMillis() + appliedExpiryMillis + 1);
            if (cappedDueMillis < message.dueMillis()
                    && message.body().options().expireAfter() == null
                    && !message.key().isOneOffRun()) {
                messageTable.resequenceWaiting(
                        message.withDueTimes(new DueTimes(cappedDueMillis, message.getScheduledForMillis())));
            }
        }
        groupScheduler.flush();
    }
}
