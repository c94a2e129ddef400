package io.delayqueue.test.memory;

import static io.delayqueue.test.memory.HeldChange.NO_TRANSACTION;

import io.delayqueue.internal.store.MessageKey;
import io.delayqueue.internal.store.SerializedRecurrence;
import io.delayqueue.internal.store.WriteCommand.Kind;
import io.delayqueue.test.memory.TransactionMark.Effect;
import java.util.List;
import java.util.Objects;
import lombok.RequiredArgsConstructor;

/** Ends the held changes that have timed out, and applies the outcome of their transaction if it arrives later. */
@RequiredArgsConstructor
final class InDoubtResolver {

    static final long RELEASE_RETRY_MILLIS = 1000;

    /** How long an in-doubt change of a series stays held for a late outcome, once it is due. */
    private static final long LATE_OUTCOME_MILLIS = 600_000;

    /** As in Redis, a late outcome reads at most this many one-off runs of an id. Any others stay in doubt. */
    private static final int MAX_RESOLVED_ONE_OFF_RUNS = 100;

    private final MessageTable messageTable;
    private final GroupScheduler groupScheduler;
    private final VirtualClock clock;

    /**
     * Releases one change in doubt, which may add a message but never removes or replaces one. Returns whether a
     * message was added. Entries that must stay held are appended to {@code remainingChanges}.
     */
    boolean releaseInDoubt(String id, HeldChange heldChange, List<HeldChange> remainingChanges) {
        long nowMillis = clock.millis();
        HeldChange inDoubtCopyEntry = HeldChange.createCopyMarker(nowMillis);
        if (heldChange.isCopyMarker() && messageTable.contains(flushAndGetCopyKey(id))) {
            remainingChanges.add(inDoubtCopyEntry);
        }
        long dueMillis = heldChange.dueTimes().dueMillis();
        MessageKey key = heldChange.movedMessage() == null
                ? MessageKey.of(id)
                : heldChange.movedMessage().key();
        boolean idInUse = messageTable.findActive(key) != null;
        if (heldChange.awaitsLateOutcome()) {
            // A commit that finds a mark but no change would cancel the series.
            if (idInUse) {
                messageTable.dropMarks(key);
            }
            return false;
        }
        HeldChange timedOutChange = heldChange.timedOutChange();
        if (!heldChange.transactionId().equals(NO_TRANSACTION) && !heldChange.isMoveHold()) {
            timedOutChange = heldChange;
            MessageKey targetKey = heldChange.kind() == Kind.CANCEL ? messageTable.resolveKey(id) : key;
            if (messageTable.findActive(targetKey) != null && !heldChange.superseded()) {
                markTarget(targetKey, heldChange);
            }
        }
        if (heldChange.body() == null || (idInUse && heldChange.kind() == Kind.IF_ABSENT)) {
            return false;
        }
        HeldChange seriesChange = null;
        MessageRecord oldMessage = messageTable.findActive(key);
        SerializedRecurrence newSeries = heldChange.body().options().series();
        if (dueMillis <= nowMillis
                && timedOutChange != null
                && newSeries != null
                && oldMessage != null
                && oldMessage.isSeries()) {
            seriesChange = heldChange
                    .retainInDoubt(timedOutChange, nowMillis + LATE_OUTCOME_MILLIS)
                    .withAwaitsLateOutcome(true);
            if (timedOutChange.kind() == Kind.RESCHEDULE
                    || !SeriesContinuation.needsSeriesCopy(newSeries, oldMessage, nowMillis)) {
                remainingChanges.add(seriesChange);
                return false;
            }
        }
        if (idInUse
                && (dueMillis > nowMillis
                        || !key.isPrimary()
                        || messageTable.findActive(flushAndGetCopyKey(id)) != null)) {
            remainingChanges.add(heldChange.retainInDoubt(
                    timedOutChange, dueMillis > nowMillis ? dueMillis : nowMillis + RELEASE_RETRY_MILLIS));
            return false;
        }
        MessageRecord message = heldChange.toMessage(idInUse ? MessageKey.ofInDoubtCopy(id) : key);
        messageTable.put(
                timedOutChange == null
                        ? message.withInDoubt(true)
                        : messageTable
                                .getSeriesScheduler()
                                .continueFinishedSeries(message)
                                .withMark(new TransactionMark(Effect.CREATED, timedOutChange.transactionId())));
        if (idInUse) {
            remainingChanges.add(inDoubtCopyEntry);
        }
        if (seriesChange != null) {
            remainingChanges.add(seriesChange);
        }
        return true;
    }

    /** Marks the one-off runs that the timed-out {@code cancel} would have cancelled. */
    void markReplays(String id, HeldChange cancel) {
        flushAndFindOneOffKeys(id, Integer.MAX_VALUE).stream()
                .filter(key -> messageTable.findActive(key) != null)
                .forEach(key -> markTarget(key, cancel));
    }

    /** Marks the existing message of {@code key}, if {@code heldChange} would have cancelled or replaced it. */
    private void markTarget(MessageKey key, HeldChange heldChange) {
        Kind kind = heldChange.kind();
        if (kind == Kind.IF_ABSENT) {
            messageTable.dropMarks(key);
        } else if (kind == Kind.CANCEL || (kind != Kind.IF_ABSENT_OR_RUNNING && heldChange.body() != null)) {
            TransactionMark mark = new TransactionMark(
                    kind == Kind.CANCEL ? Effect.CANCELLED : Effect.REPLACED, heldChange.transactionId());
            messageTable.updateActive(key, message -> message.withMark(mark));
        }
    }

    /**
     * Restores a transaction's timed-out changes in {@code heldChanges}, so that the caller can release or discard them
     * as usual. For a message that they have already enqueued, it applies the outcome itself.
     */
    void restoreTimedOutChanges(String id, List<HeldChange> heldChanges, String transactionId, boolean committed) {
        if (containsTransaction(heldChanges, transactionId)) {
            return;
        }
        heldChanges.replaceAll(heldChange -> {
            HeldChange timedOutChange = heldChange.timedOutChange();
            return timedOutChange != null && timedOutChange.transactionId().equals(transactionId)
                    ? heldChange
                            .withTransactionId(transactionId)
                            .withKind(timedOutChange.kind())
                            .withTimedOutChange(null)
                    : heldChange;
        });
        for (MessageKey key : flushAndFindOneOffKeys(id, MAX_RESOLVED_ONE_OFF_RUNS)) {
            if (resolveMarks(key, transactionId, committed, false)) {
                messageTable.cancel(key);
            }
        }
        MessageRecord copy = null;
        if (heldChanges.stream().anyMatch(HeldChange::isCopyMarker)) {
            copy = messageTable.findWaiting(flushAndGetCopyKey(id));
            resolveMarks(MessageKey.ofInDoubtCopy(id), transactionId, committed, false);
        }
        boolean cancelled = resolveMarks(
                messageTable.resolveKey(id), transactionId, committed, containsTransaction(heldChanges, transactionId));
        if (copy != null
                && committed
                && copy.marks().contains(new TransactionMark(Effect.CREATED, transactionId))
                && (cancelled || messageTable.findActive(MessageKey.of(id)) == null)) {
            heldChanges.add(0, convertCopyToChange(copy.key(), transactionId));
        }
        if (cancelled) {
            heldChanges.add(
                    0, new HeldChange(transactionId, Kind.CANCEL, DueTimes.at(clock.millis()), clock.millis(), null));
        }
    }

    /** Removes a waiting in-doubt copy, and returns a held change that schedules it under its id. */
    private HeldChange convertCopyToChange(MessageKey copyKey, String transactionId) {
        // Unblocking restores the copy's due time and position.
        messageTable.getIdLockTable().releaseWaitingMessage(copyKey);
        MessageRecord copy = Objects.requireNonNull(messageTable.findWaiting(copyKey));
        messageTable.removeWaiting(copyKey);
        DueTimes dueTimes = new DueTimes(copy.dueMillis(), copy.getScheduledForMillis());
        return new HeldChange(transactionId, Kind.SCHEDULE, dueTimes, clock.millis(), copy.body())
                .withSequenceKey(copy.sequenceKey());
    }

    /** Redis flushes its buffered writes before it reads the replays, which can change the order of groups. */
    List<MessageKey> flushAndFindOneOffKeys(String id, int limit) {
        List<MessageKey> keys = messageTable.findOneOffKeys(id, limit);
        if (!keys.isEmpty()) {
            groupScheduler.flush();
        }
        return keys;
    }

    private static boolean containsTransaction(List<HeldChange> heldChanges, String transactionId) {
        return heldChanges.stream()
                .anyMatch(heldChange -> heldChange.transactionId().equals(transactionId));
    }

    /**
     * Removes a transaction's marks from the message of {@code key}, and cancels that if the outcome deletes it. Returns
     * true instead if the outcome is a committed cancel.
     */
    private boolean resolveMarks(MessageKey key, String transactionId, boolean committed, boolean hasRestoredChange) {
        MessageRecord message = messageTable.findActive(key);
        if (message == null) {
            return false;
        }
        if (committed && message.marks().contains(new TransactionMark(Effect.CANCELLED, transactionId))) {
            return true;
        }
        if (message.marks().contains(new TransactionMark(committed ? Effect.REPLACED : Effect.CREATED, transactionId))
                && !(committed && hasRestoredChange)) {
            messageTable.cancel(key);
        } else {
            messageTable.updateActive(key, markedMessage -> markedMessage.withoutMarksOf(transactionId));
        }
        return false;
    }

    /** Redis flushes its buffered writes before it reads an in-doubt copy, which can change the order of groups. */
    MessageKey flushAndGetCopyKey(String id) {
        groupScheduler.flush();
        return MessageKey.ofInDoubtCopy(id);
    }
}
