package io.delayqueue.internal.store;

import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * One write operation on one message id. A transaction's commands use a two-phase commit: they are first held
 * (prepared: stored without effect), and then applied by {@link Kind#RELEASE} (commit) or dropped by
 * {@link Kind#DISCARD} (rollback). {@link Kind#RENEW} extends the timeout of the held commands.
 *
 * @param body present if {@code kind} creates a message or dead letter. RELEASE and DISCARD keep it only for its size.
 * @param transactionRef present if the command is to be held, and for RELEASE, DISCARD and RENEW
 * @param error for DEAD_LETTER, why the item cannot be parsed
 * @param deadlineMillis the time on the store's clock from which the command has no effect and returns KEPT
 */
public record WriteCommand(
        Kind kind,
        String id,
        DueTime dueTime,
        @Nullable MessageBody body,
        @Nullable TransactionRef transactionRef,
        @Nullable String error,
        long deadlineMillis) {

    /** The {@code deadlineMillis} of a command without a deadline. */
    public static final long NO_DEADLINE = Long.MAX_VALUE;

    /** Creates a command of any kind except DEAD_LETTER, without a deadline. */
    public WriteCommand(
            Kind kind,
            String id,
            DueTime dueTime,
            @Nullable MessageBody body,
            @Nullable TransactionRef transactionRef) {
        this(kind, id, dueTime, body, transactionRef, null, NO_DEADLINE);
    }

    /**
     * Returns a command that stores an item that a feed could not parse as a dead letter. It does not affect an
     * existing message with that id, and its outcome is CREATED.
     */
    public static WriteCommand deadLetter(String id, MessageBody body, String error) {
        return new WriteCommand(Kind.DEAD_LETTER, id, DueTime.NOW, body, null, error, NO_DEADLINE);
    }

    /** Returns a command that schedules a message, replacing any with the same id. */
    public static WriteCommand schedule(String id, DueTime dueTime, MessageBody body) {
        return new WriteCommand(Kind.SCHEDULE, id, dueTime, body, null);
    }

    /** Returns a command that changes a message's due time. */
    public static WriteCommand reschedule(String id, DueTime dueTime) {
        return new WriteCommand(Kind.RESCHEDULE, id, dueTime, null, null);
    }

    /** Returns a command that cancels a message. */
    public static WriteCommand cancel(String id) {
        return new WriteCommand(Kind.CANCEL, id, DueTime.NOW, null, null);
    }

    /**
     * Returns a command that restarts the timeout of all of a transaction's held commands in one partition. {@code id}
     * only selects the partition.
     */
    public static WriteCommand renewHold(String id, TransactionRef transactionRef) {
        return new WriteCommand(Kind.RENEW, id, DueTime.NOW, null, transactionRef);
    }

    /** Returns a copy of kind {@code newKind}, without error and deadline. */
    public WriteCommand withKind(Kind newKind) {
        return new WriteCommand(newKind, id, dueTime, body, transactionRef);
    }

    /** Returns a copy with {@code newBody}. */
    public WriteCommand withBody(MessageBody newBody) {
        return new WriteCommand(kind, id, dueTime, newBody, transactionRef, error, deadlineMillis);
    }

    /** Returns a copy that belongs to {@code transaction}, without error and deadline. */
    public WriteCommand withTransaction(TransactionRef transaction) {
        return new WriteCommand(kind, id, dueTime, body, transaction);
    }

    /** Returns a copy with a deadline. Deadlines are not supported for DEAD_LETTER or in a transaction. */
    public WriteCommand withDeadline(long epochMillis) {
        return new WriteCommand(kind, id, dueTime, body, transactionRef, error, epochMillis);
    }

    /** Returns the group of {@code body}, or null. */
    public @Nullable String group() {
        return body == null ? null : body.options().group();
    }

    /** Returns the size of this command: see {@link MessageSize}. */
    public int estimateSizeBytes() {
        return MessageSize.estimateBytes(id, body, error);
    }

    /** The operation of a command. */
    public enum Kind {
        SCHEDULE,
        IF_ABSENT,
        /**
         * IF_ABSENT from the handler of the same id: a running message without a pending replacement counts as absent.
         */
        IF_ABSENT_OR_RUNNING,
        RESCHEDULE,
        CANCEL,
        /** As CANCEL, but leaves the replays of the id. A transaction uses it to clear the id before a schedule. */
        CANCEL_PRIMARY,
        /** Commits: applies the transaction's held commands for the id. */
        RELEASE,
        /** Rolls back: drops the transaction's held commands for the id. */
        DISCARD,
        /** Extends the transaction's timeout; see {@link #renewHold}. */
        RENEW,
        /** See {@link #deadLetter}. This kind is never held. */
        DEAD_LETTER;

        /** Returns whether this kind schedules a new message. */
        public boolean isSchedule() {
            return this == SCHEDULE || this == IF_ABSENT || this == IF_ABSENT_OR_RUNNING;
        }
    }

    /** A transaction's ASCII id, and how long its commands stay held before their outcome counts as in doubt. */
    public record TransactionRef(String transactionId, Duration timeout) {}
}
