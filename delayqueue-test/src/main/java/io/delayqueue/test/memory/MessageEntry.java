package io.delayqueue.test.memory;

import io.delayqueue.MessageSummary;
import io.delayqueue.MessageSummary.Note;
import io.delayqueue.MessageSummary.State;
import io.delayqueue.internal.store.AttemptHistory;
import io.delayqueue.internal.store.SerializedRecurrence;
import io.delayqueue.internal.support.SerializedError;
import java.time.Instant;
import java.util.Objects;
import lombok.With;
import org.jspecify.annotations.Nullable;

/**
 * A message with the state in which a query finds it.
 *
 * @param ref the {@link MessageSummary#ref()}, which must equal that of the Redis store
 * @param note null unless it overrides the note that follows from {@code message}
 */
@With
record MessageEntry(
        MessageRecord message,
        String ref,
        State state,
        @Nullable Note note,
        @Nullable Instant dueAt) {

    static MessageEntry ofWaiting(MessageRecord message) {
        return new MessageEntry(
                message,
                message.key().toRef(),
                State.WAITING,
                null,
                Instant.ofEpochMilli(message.getOriginalDueMillis()));
    }

    static MessageEntry ofPendingReplacement(MessageRecord message) {
        return ofWaiting(message).withRef("successor").withNote(Note.AFTER_RUN);
    }

    static MessageEntry ofDeadLetter(MessageRecord deadLetter) {
        return new MessageEntry(
                deadLetter, Objects.requireNonNull(deadLetter.key().suffix()), State.DEAD, null, null);
    }

    MessageSummary toSummary(String queueCode, HeldChangeTable heldChangeTable) {
        AttemptHistory history = message.attemptHistory();
        Note defaultNote = history.inDoubt() ? Note.IN_DOUBT : null;
        if (defaultNote == null && state == State.WAITING && message.blockedDueMillis() != null) {
            defaultNote = heldChangeTable.blocksClaim(message.key()) ? Note.AFTER_TRANSACTION : Note.AFTER_RUN;
        }
        SerializedRecurrence series = message.body().options().series();
        return new MessageSummary(
                queueCode,
                state == State.DEAD ? message.key().id() : message.key().toSummaryId(),
                ref,
                state,
                message.key().resolveNote(note != null ? note : defaultNote),
                series != null && state == State.WAITING && message.key().isPrimary()
                        ? series.resolveDueAt(dueAt)
                        : dueAt,
                message.body().payload().length
                        + message.body().headers().entrySet().stream()
                                .mapToInt(header -> header.getKey().length()
                                        + header.getValue().length())
                                .sum(),
                history.attemptCount(),
                history.failedAtMillis() == 0 ? null : Instant.ofEpochMilli(history.failedAtMillis()),
                SerializedError.getFirstLine(history.error()),
                series != null && message.key().isPrimary() ? series.toSummary(dueAt, message.isPaused()) : null,
                message.body().options().group(),
                message.onDeadError() == null
                        ? null
                        : new MessageSummary.OnDeadFailure(
                                SerializedError.formatStackTrace(message.onDeadError(), "")));
    }
}
