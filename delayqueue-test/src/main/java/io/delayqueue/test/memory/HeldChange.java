package io.delayqueue.test.memory;

import io.delayqueue.MessageSummary.Note;
import io.delayqueue.MessageSummary.State;
import io.delayqueue.internal.store.LoggedHold;
import io.delayqueue.internal.store.MessageBody;
import io.delayqueue.internal.store.MessageKey;
import io.delayqueue.internal.store.WriteCommand.Kind;
import java.time.Instant;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import lombok.With;
import org.jspecify.annotations.Nullable;

/**
 * An uncommitted write of a transaction or a move. A null {@code kind} marks that the id has an in-doubt copy, so that
 * a later schedule or cancel removes it.
 *
 * @param movedMessage the whole message, if a move holds it
 * @param timedOutChange the change of a transaction that this in-doubt entry replaces
 * @param sequenceKey the position that a transaction's change has taken in its group
 * @param keepsOneOffRuns whether a cancel was held as CANCEL_PRIMARY
 * @param superseded whether a later schedule has stored the message of a cancel's id, which exists after either outcome
 * @param awaitsLateOutcome whether this in-doubt change of a series is never released, and is held only for a late outcome
 * @param logWaitMillis the total by which its deadline was extended to await the resolver of its transaction log
 */
@With
record HeldChange(
        String transactionId,
        @Nullable Kind kind,
        DueTimes dueTimes,
        long deadlineMillis,
        @Nullable MessageBody body,
        @Nullable MessageRecord movedMessage,
        @Nullable HeldChange timedOutChange,
        @Nullable SequenceKey sequenceKey,
        boolean keepsOneOffRuns,
        boolean superseded,
        boolean awaitsLateOutcome,
        long logWaitMillis) {

    /** The transaction id of entries that recovery creates for in-doubt messages. */
    static final String NO_TRANSACTION = "";

    HeldChange(
            String transactionId,
            @Nullable Kind kind,
            DueTimes dueTimes,
            long deadlineMillis,
            @Nullable MessageBody body) {
        this(transactionId, kind, dueTimes, deadlineMillis, body, null, null, null, false, false, false, 0);
    }

    MessageRecord toMessage(MessageKey key) {
        return movedMessage != null
                ? movedMessage.withKey(key)
                : MessageRecord.of(key, dueTimes, body != null ? body : new MessageBody(Map.of(), new byte[0]))
                        .withSequenceKey(sequenceKey);
    }

    /** Returns the entry that points to an id's in-doubt copy. Recovery checks every 10 s whether that still exists. */
    static HeldChange createCopyMarker(long nowMillis) {
        return new HeldChange(NO_TRANSACTION, null, DueTimes.at(0), nowMillis + 10_000, null);
    }

    /** Returns whether a timeout leaves this change to the resolver of its transaction log. */
    boolean canAwaitLogResolver() {
        return LoggedHold.hasLog(transactionId) && logWaitMillis < LoggedHold.MAX_WAIT.toMillis();
    }

    /** Returns the in-doubt entry that replaces this change of the transaction of {@code originalChange}, if any. */
    HeldChange retainInDoubt(@Nullable HeldChange originalChange, long newDeadlineMillis) {
        return withTransactionId(NO_TRANSACTION)
                .withKind(Kind.SCHEDULE)
                .withDeadlineMillis(newDeadlineMillis)
                .withTimedOutChange(originalChange);
    }

    HeldChange extendLogWait(long nowMillis) {
        long stepMillis = LoggedHold.WAIT_STEP.toMillis();
        return withDeadlineMillis(nowMillis + stepMillis).withLogWaitMillis(logWaitMillis + stepMillis);
    }

    boolean isCopyMarker() {
        return kind == null;
    }

    boolean isMoveHold() {
        return movedMessage != null && !transactionId.equals(NO_TRANSACTION);
    }

    /** Returns whether this change belongs to a transaction that has not timed out. */
    boolean isTransactionHold() {
        return !transactionId.equals(NO_TRANSACTION) && !isMoveHold();
    }

    boolean isSchedule() {
        return kind != null && kind.isSchedule();
    }

    boolean cancelsOneOffRuns() {
        return kind == Kind.CANCEL && !keepsOneOffRuns;
    }

    /** Returns whether this change, which is held for {@code heldId}, would affect the message of {@code key}. */
    boolean targets(String heldId, MessageKey key, boolean running) {
        if (!isTransactionHold()) {
            return false;
        }
        if (!heldId.equals(key.id())) {
            return !isSchedule();
        }
        if (key.isPrimary() || key.equals(MessageKey.ofInDoubtCopy(heldId))) {
            return kind != Kind.IF_ABSENT && (running || kind != Kind.IF_ABSENT_OR_RUNNING);
        }
        return key.isOneOffRun() && cancelsOneOffRuns();
    }

    /** For a reschedule, replaces the copy of its message that is delivered if its transaction ends in doubt. */
    HeldChange withRescheduledMessage(@Nullable MessageRecord message) {
        if ((timedOutChange != null ? timedOutChange.kind() : kind) != Kind.RESCHEDULE) {
            return this;
        }
        boolean sameGroup = message != null
                && body != null
                && Objects.equals(message.getGroup(), body.options().group());
        return withBody(message == null ? null : message.body()).withSequenceKey(sameGroup ? sequenceKey : null);
    }

    boolean isInGroup(String group) {
        return body != null && group.equals(body.options().group());
    }

    /** Returns what remains held once its message is cancelled. A schedule would still replace the id's message. */
    Optional<HeldChange> withoutMessage() {
        if (!isTransactionHold() || (kind != Kind.SCHEDULE && kind != Kind.RESCHEDULE)) {
            return Optional.empty();
        }
        return Optional.of(withCommand(kind == Kind.SCHEDULE ? Kind.CANCEL : kind, dueTimes, null)
                .withKeepsOneOffRuns(true));
    }

    MessageEntry toEntry(String id, String ref) {
        MessageRecord message = toMessage(MessageKey.of(id));
        return kind == Kind.CANCEL
                ? new MessageEntry(message, ref, State.HELD, Note.CANCELS, null)
                : new MessageEntry(
                        message,
                        ref,
                        State.HELD,
                        kind == Kind.RESCHEDULE ? Note.RESCHEDULES : null,
                        Instant.ofEpochMilli(dueTimes.dueMillis()));
    }

    HeldChange withCommand(@Nullable Kind newKind, DueTimes newDueTimes, @Nullable MessageBody newBody) {
        return new HeldChange(
                transactionId,
                newKind,
                newDueTimes,
                deadlineMillis,
                newBody,
                movedMessage == null ? null : movedMessage.withNewDueTimes(newDueTimes, false),
                timedOutChange,
                null,
                false,
                false,
                awaitsLateOutcome,
                logWaitMillis);
    }
}
