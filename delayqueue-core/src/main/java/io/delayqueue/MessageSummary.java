package io.delayqueue;

import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * A message without its headers and payload.
 *
 * @param id the id by which to cancel, reschedule, run or find the message. A waiting or running
 *     replay of an occurrence, extra run, or call of {@code onDead}, has a <i>qualified id</i> that addresses only it: the id that
 *     its handler sees, {@code #} and its {@code ref}. An in-doubt message that is stored beside another with its id
 *     has the {@code ref} {@code in-doubt} and shows that id; append {@code #in-doubt-copy} to address only it.
 * @param ref distinguishes the message from others with the same id, such as dead letters; see
 *     {@link DelayQueueAdmin#read}
 * @param note a special condition of the message, or null
 * @param dueAt null for a dead letter, a held cancellation, and a running message that was looked up by id
 * @param size the stored size in bytes, including headers and attempt history
 * @param attempts the number of attempts that ended without success; null if the message is too large to read for a
 *     list
 * @param failedAt when the message last failed or was dead-lettered, or null
 * @param error the first line of the last error, or null
 * @param schedule the state of a recurring message; null for other messages, for a dead, replayed or extra run, and if
 *     {@code attempts} is null
 * @param group null if the message has no group or is too large to read for a list
 * @param onDeadFailure the final failure of a dead letter's {@code onDead} callback; null if there is none, while retries
 *     remain, and if {@code attempts} is null
 */
public record MessageSummary(
        String queueCode,
        String id,
        String ref,
        State state,
        @Nullable Note note,
        @Nullable Instant dueAt,
        long size,
        @Nullable Integer attempts,
        @Nullable Instant failedAt,
        @Nullable String error,
        @Nullable ScheduleSummary schedule,
        @Nullable String group,
        @Nullable OnDeadFailure onDeadFailure) {

    /**
     * The failure of a dead-letter callback that has no retry left.
     *
     * @param error the last exception and its causes, without stack traces
     */
    public record OnDeadFailure(String error) {}

    /** The life-cycle state of a message. */
    public enum State {
        /** Stored and not claimed. This includes overdue messages and messages that wait for a retry. */
        WAITING,
        /** Claimed by a consumer; the handler may not have started yet. */
        RUNNING,
        /** A change that is stored for a transaction, and takes effect when that transaction commits. */
        HELD,
        /** A dead letter. */
        DEAD
    }

    /** A special condition of a message. */
    public enum Note {
        /** The message was cancelled while running. The current attempt continues, and is not retried. */
        CANCELLED,
        /** The message was replaced while running. The current attempt continues, and the replacement follows it. */
        REPLACED,
        /** The message does not start before the running attempt of its id has ended, such as one that it replaces. */
        AFTER_RUN,
        /** It is unknown whether the transaction that scheduled the message committed. */
        IN_DOUBT,
        /**
         * The message is a replayed dead occurrence of a series. It does not recur, and never overlaps another run of
         * the series. Cancelling the series also cancels it.
         */
        REPLAYED,
        /** The held change is a cancellation. */
        CANCELS,
        /** The held change is a reschedule. */
        RESCHEDULES,
        /** The message is due, but does not start before a transaction that would change it has ended. */
        AFTER_TRANSACTION,
        /**
         * The message is an extra run of a series, from {@link DelayQueueAdmin#runNow}. It does not recur, and never
         * overlaps another run of the series. Cancelling the series also cancels it.
         */
        EXTRA_RUN
    }
}
