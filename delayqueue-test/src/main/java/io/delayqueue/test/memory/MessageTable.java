package io.delayqueue.test.memory;

import io.delayqueue.MessageSummary.Note;
import io.delayqueue.MessageSummary.State;
import io.delayqueue.Outcome;
import io.delayqueue.RunResult;
import io.delayqueue.internal.store.MessageBody;
import io.delayqueue.internal.store.MessageKey;
import io.delayqueue.internal.store.Settlement;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Stores the waiting and running messages. A write to a running message is recorded as a pending replacement or
 * cancellation, which takes effect when the attempt ends.
 */
final class MessageTable {

    private final GroupScheduler groupScheduler;
    private final HistoryTable historyTable;
    private final NavigableSet<MessageRecord> ungroupedByDueTime = new TreeSet<>(MessageRecord.CLAIM_ORDER);
    private final Map<MessageKey, MessageRecord> waitingByKey = new HashMap<>();
    private final NavigableSet<MessageRecord> waitingByDueTime = new TreeSet<>(MessageRecord.CLAIM_ORDER);
    private final NavigableSet<MessageRecord> unpausedByDueTime = new TreeSet<>(MessageRecord.CLAIM_ORDER);
    private final Map<MessageKey, MessageRecord> runningByKey = new HashMap<>();
    private final Map<MessageKey, MessageRecord> pendingReplacements = new HashMap<>();
    private final Set<MessageKey> cancelledRunningKeys = new HashSet<>();
    private final NavigableSet<MessageKey> oneOffKeys = new TreeSet<>();
    private final IdLockTable idLockTable;
    private final SeriesScheduler seriesScheduler;
    private final MessageWriter writer;

    MessageTable(VirtualClock clock, GroupScheduler groupScheduler, HistoryTable historyTable) {
        this.groupScheduler = groupScheduler;
        this.historyTable = historyTable;
        this.idLockTable = new IdLockTable(this, new BlockedMessageTable(this, groupScheduler, clock), clock);
        this.seriesScheduler = new SeriesScheduler(this, groupScheduler, clock);
        this.writer = new MessageWriter(this, clock);
    }

    MessageWriter getWriter() {
        return writer;
    }

    SeriesScheduler getSeriesScheduler() {
        return seriesScheduler;
    }

    IdLockTable getIdLockTable() {
        return idLockTable;
    }

    /** Returns the key that a cancel, reschedule or look-up of an id or a qualified id addresses. */
    MessageKey resolveKey(String id) {
        return contains(MessageKey.of(id)) ? MessageKey.of(id) : MessageKey.fromQualifiedId(id);
    }

    /** Returns the keys of an id's waiting and running replays and then of its extra runs, each oldest first. */
    List<MessageKey> findOneOffKeys(String id, int limit) {
        return oneOffKeys.tailSet(MessageKey.ofInDoubtCopy(id), false).stream()
                .takeWhile(key -> key.id().equals(id))
                .limit(limit)
                .toList();
    }

    /** Stores a message unchanged: as waiting, or as the pending replacement if its key is running. */
    Outcome put(MessageRecord message) {
        MessageKey key = message.key();
        if (runningByKey.containsKey(key)) {
            cancelledRunningKeys.remove(key);
            groupScheduler.releasePosition(pendingReplacements.get(key));
            pendingReplacements.put(key, groupScheduler.orderTable.reservePosition(message));
            return Outcome.REPLACED;
        }
        boolean replaced = removeWaiting(key);
        String group = message.getWaitingGroup();
        MessageRecord sequencedMessage = (message.isPaused()
                        ? message.withSequenceKey(null)
                        : groupScheduler.orderTable.assignPosition(message))
                .withBlockedDueMillis(null);
        if (key.isOneOffRun()) {
            oneOffKeys.add(key);
        }
        addToDueTimeIndexes(sequencedMessage);
        if (group != null) {
            groupScheduler.addMessage(group, sequencedMessage);
        }
        return replaced ? Outcome.REPLACED : Outcome.CREATED;
    }

    /** Overwrites the message that {@link #findActive} returns. Its due time and position must be unchanged. */
    void updateActive(MessageKey key, UnaryOperator<MessageRecord> update) {
        MessageRecord message = Objects.requireNonNull(findActive(key));
        if (pendingReplacements.containsKey(key)) {
            pendingReplacements.put(key, update.apply(message));
        } else if (runningByKey.containsKey(key)) {
            updateRunning(update.apply(message));
        } else {
            replaceWaiting(message, update.apply(message));
        }
    }

    /** For an ifAbsent that relies on the message of {@code key}: no late outcome may remove it. It stays in doubt. */
    void dropMarks(MessageKey key) {
        updateActive(key, message -> message.withMarks(Set.of()));
    }

    Outcome cancel(MessageKey key) {
        if (findActive(key) != null) {
            historyTable.recordRemoval(key, RunResult.CANCELLED);
        }
        return cancelWithoutHistory(key);
    }

    Outcome cancelWithoutHistory(MessageKey key) {
        if (runningByKey.containsKey(key)) {
            groupScheduler.releasePosition(pendingReplacements.remove(key));
            cancelledRunningKeys.add(key);
            return Outcome.RUNNING;
        }
        return removeWaiting(key) ? Outcome.CANCELLED : Outcome.NOT_FOUND;
    }

    /** Returns the current message of a key: waiting, a pending replacement, or running and not cancelled. */
    @Nullable
    MessageRecord findActive(MessageKey key) {
        return cancelledRunningKeys.contains(key)
                ? null
                : pendingReplacements.getOrDefault(key, runningByKey.getOrDefault(key, waitingByKey.get(key)));
    }

    boolean contains(MessageKey key) {
        return waitingByKey.containsKey(key) || runningByKey.containsKey(key);
    }

    @Nullable
    MessageRecord findWaiting(MessageKey key) {
        return waitingByKey.get(key);
    }

    /** Returns the waiting or running message of a key. */
    Optional<MessageEntry> findEntry(MessageKey key) {
        MessageRecord runningMessage = runningByKey.get(key);
        if (runningMessage == null) {
            return Optional.ofNullable(waitingByKey.get(key)).map(MessageEntry::ofWaiting);
        }
        Note note = isRunningAndActive(key) ? null : isRunningAndCancelled(key) ? Note.CANCELLED : Note.REPLACED;
        return Optional.of(MessageEntry.ofWaiting(runningMessage)
                .withState(State.RUNNING)
                .withNote(note)
                .withDueAt(null));
    }

    Optional<MessageEntry> findPendingReplacement(MessageKey key) {
        return Optional.ofNullable(pendingReplacements.get(key)).map(MessageEntry::ofPendingReplacement);
    }

    /** Stores a waiting message under its new sequence key. */
    void resequenceWaiting(MessageRecord message) {
        removeFromWaitingIndexes(message.key());
        put(message);
    }

    void markRunning(MessageRecord message) {
        removeFromWaitingIndexes(message.key());
        updateRunning(message);
    }

    MessageRecord getRunningMessage(MessageKey key) {
        return Objects.requireNonNull(runningByKey.get(key));
    }

    /** Returns whether a key is running, and neither cancelled nor replaced. */
    boolean isRunningAndActive(MessageKey key) {
        return runningByKey.containsKey(key)
                && !pendingReplacements.containsKey(key)
                && !cancelledRunningKeys.contains(key);
    }

    boolean isRunningAndCancelled(MessageKey key) {
        return cancelledRunningKeys.contains(key);
    }

    void updateRunning(MessageRecord runningMessage) {
        runningByKey.put(runningMessage.key(), runningMessage);
    }

    /** Returns the pending replacement of a running key, if that changes the rule of its series or reschedules it. */
    @Nullable
    MessageRecord findSeriesChange(MessageKey key) {
        MessageRecord replacement = pendingReplacements.get(key);
        return replacement != null && SeriesContinuation.continuesRunningSeries(replacement, getRunningMessage(key))
                ? replacement
                : null;
    }

    void removePendingReplacement(MessageKey key) {
        groupScheduler.releasePosition(pendingReplacements.remove(key));
    }

    /**
     * Ends the attempt of a running message. Returns false if it had been cancelled or replaced; the pending
     * replacement then becomes waiting. {@code nextOccurrence} is set if the attempt has ended an occurrence.
     */
    boolean removeRunning(MessageKey key, Settlement.@Nullable NextOccurrence nextOccurrence) {
        boolean changesSeries = findSeriesChange(key) != null;
        MessageRecord runningMessage = getRunningMessage(key);
        runningByKey.remove(key);
        oneOffKeys.remove(key);
        idLockTable.onAttemptEnded(key);
        MessageRecord replacement = pendingReplacements.remove(key);
        if (replacement == null) {
            return !cancelledRunningKeys.remove(key);
        }
        groupScheduler.releasePosition(replacement);
        if (changesSeries) {
            seriesScheduler.applySeriesChange(replacement, runningMessage, nextOccurrence);
        } else {
            put(replacement);
        }
        return false;
    }

    NavigableSet<MessageRecord> getWaitingMessages() {
        return Collections.unmodifiableNavigableSet(waitingByDueTime);
    }

    NavigableSet<MessageRecord> getUngroupedMessages() {
        return Collections.unmodifiableNavigableSet(ungroupedByDueTime);
    }

    NavigableSet<MessageRecord> getUnpausedMessages() {
        return Collections.unmodifiableNavigableSet(unpausedByDueTime);
    }

    /** Returns the waiting messages that are due later than {@code timeMillis}, without paused series. */
    NavigableSet<MessageRecord> getMessagesDueAfter(long timeMillis) {
        return getUnpausedMessages()
                .tailSet(
                        MessageRecord.of(
                                MessageKey.of(""), DueTimes.at(timeMillis + 1), new MessageBody(Map.of(), new byte[0])),
                        true);
    }

    Set<MessageKey> getRunningKeys() {
        return Collections.unmodifiableSet(runningByKey.keySet());
    }

    /** Replaces a waiting message by one of the same group, whose poll is unchanged. */
    Outcome replaceWaiting(MessageRecord existingMessage, MessageRecord updatedMessage) {
        removeFromDueTimeIndexes(existingMessage);
        addToDueTimeIndexes(updatedMessage);
        String group = existingMessage.getWaitingGroup();
        if (group != null) {
            groupScheduler.orderTable.replaceMessage(group, existingMessage, updatedMessage);
        }
        return Outcome.REPLACED;
    }

    boolean removeWaiting(MessageKey key) {
        if (waitingByKey.containsKey(key)) {
            idLockTable.releaseWaitingMessage(key);
            oneOffKeys.remove(key);
        }
        return removeFromWaitingIndexes(key);
    }

    private boolean removeFromWaitingIndexes(MessageKey key) {
        MessageRecord message = waitingByKey.remove(key);
        if (message == null) {
            return false;
        }
        String group = message.getWaitingGroup();
        if (group != null) {
            groupScheduler.removeMessage(group, message);
        }
        removeFromDueTimeIndexes(message);
        return true;
    }

    private void addToDueTimeIndexes(MessageRecord message) {
        waitingByKey.put(message.key(), message);
        waitingByDueTime.add(message);
        if (!message.isPaused()) {
            unpausedByDueTime.add(message);
            if (message.getGroup() == null) {
                ungroupedByDueTime.add(message);
            }
        }
    }

    private void removeFromDueTimeIndexes(MessageRecord message) {
        waitingByDueTime.remove(message);
        unpausedByDueTime.remove(message);
        ungroupedByDueTime.remove(message);
    }
}
