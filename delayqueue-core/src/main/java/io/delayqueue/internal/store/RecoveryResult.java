package io.delayqueue.internal.store;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The result of {@link Partition#recoverExpired}.
 *
 * @param recoveredMessages the unsettled messages of expired leases
 * @param inDoubtCount the number of uncommitted messages enqueued because their transaction reported no outcome in time
 * @param removedDeadLetterCount the number of dead letters removed after their retention
 * @param waitMillis the time until more recovery is due; -1 if none is pending
 * @param idleState null unless the partition is idle and its wake-ups are reliable
 */
public record RecoveryResult(
        List<RecoveredMessage> recoveredMessages,
        int inDoubtCount,
        int removedDeadLetterCount,
        long waitMillis,
        @Nullable IdleState idleState) {

    /** Creates the result for a partition that its consumers must keep polling. */
    public RecoveryResult(
            List<RecoveredMessage> recoveredMessages, int inDoubtCount, int removedDeadLetterCount, long waitMillis) {
        this(recoveredMessages, inDoubtCount, removedDeadLetterCount, waitMillis, null);
    }

    /** A message whose lease expired during attempt number {@code attempt}. */
    public record RecoveredMessage(String id, int attempt, RecoveryOutcome outcome) {}

    /** The effect of recovery on a message. */
    public enum RecoveryOutcome {
        /** The message is waiting again. */
        REQUEUED,
        /** The message had been cancelled or replaced, and was not requeued. */
        SUPERSEDED,
        /** The message's record had been deleted. */
        MISSING
    }
}
