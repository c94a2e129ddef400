package io.delayqueue.test.memory;

import io.delayqueue.internal.store.AdminPartition.Page;
import io.delayqueue.internal.store.DeliveryKind;
import io.delayqueue.internal.store.IdempotencyToken;
import io.delayqueue.internal.store.MessageKey;
import io.delayqueue.internal.store.MovePartition;
import io.delayqueue.internal.store.PageCursor;
import io.delayqueue.internal.store.WriteCommand;
import io.delayqueue.internal.support.SerializedError;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import lombok.RequiredArgsConstructor;
import org.jspecify.annotations.Nullable;

/** The {@link MovePartition} of a {@link MemoryPartition}. Its snapshot has a single page. */
@RequiredArgsConstructor
final class MemoryMovePartition implements MovePartition {

    private final MemoryPartition partition;
    private final VirtualClock clock;

    private record MemorySnapshot(MessageRecord message, String stackTrace, boolean movable)
            implements MessageSnapshot {

        @Override
        public MessageKey key() {
            return message.key();
        }

        @Override
        public boolean grouped() {
            return message.getGroup() != null;
        }
    }

    @Override
    public CompletableFuture<Page<MessageSnapshot>> snapshotWaiting(@Nullable PageCursor after) {
        return partition.executeRead(state -> {
            Map<String, Integer> leavingCounts = new HashMap<>();
            return new Page<>(
                    Stream.concat(
                                    state.messageTable.getWaitingMessages().stream()
                                            .filter(message -> message.getWaitingGroup() == null),
                                    state.groupScheduler.orderTable.getMessagesByGroup().values().stream()
                                            .flatMap(groupMessages -> groupMessages.values().stream()))
                            .<MessageSnapshot>map(message -> new MemorySnapshot(
                                    message,
                                    state.deadLetterTable.getStackTrace(message),
                                    tryLeaveQueue(state, leavingCounts, message)))
                            .toList(),
                    null);
        });
    }

    @Override
    public CompletableFuture<Optional<List<MessageSnapshot>>> holdMoved(
            IdempotencyToken token, String moveId, Duration timeout, List<MessageSnapshot> snapshots) {
        return partition.executeWrite(token, state -> {
            List<MessageSnapshot> acceptedSnapshots = new ArrayList<>();
            Set<String> rejectedGroups = new HashSet<>();
            for (MessageSnapshot snapshot : snapshots) {
                MessageRecord message = ((MemorySnapshot) snapshot).message();
                MessageRecord unblockedMessage =
                        message.withDueMillis(message.getOriginalDueMillis()).withBlockedDueMillis(null);
                String group = message.getGroup();
                if (!rejectedGroups.contains(group)
                        && holdMessage(state, moveId, clock.millis() + timeout.toMillis(), unblockedMessage)) {
                    acceptedSnapshots.add(snapshot);
                    state.deadLetterTable.putStackTrace(new SerializedError(
                            "",
                            ((MemorySnapshot) snapshot).stackTrace(),
                            message.attemptHistory().stackFingerprint()));
                } else if (group != null) {
                    rejectedGroups.add(group);
                }
            }
            return Optional.of(acceptedSnapshots);
        });
    }

    @Override
    public CompletableFuture<List<MessageSnapshot>> removeIfUnchanged(
            IdempotencyToken token, List<MessageSnapshot> snapshots) {
        return partition.executeWrite(token, state -> {
            Map<String, Integer> leavingCounts = new HashMap<>();
            List<MessageSnapshot> removedSnapshots = new ArrayList<>();
            for (MessageSnapshot snapshot : snapshots) {
                MessageRecord message = ((MemorySnapshot) snapshot).message();
                if (message.equals(state.messageTable.findWaiting(message.key()))
                        && tryLeaveQueue(state, leavingCounts, message)) {
                    removedSnapshots.add(snapshot);
                }
            }
            removedSnapshots.forEach(snapshot -> removeMessage(state, snapshot.key()));
            return removedSnapshots;
        });
    }

    @Override
    public CompletableFuture<Void> completeMove(
            IdempotencyToken token, String moveId, List<MessageSnapshot> snapshots, Set<MessageKey> removedKeys) {
        return partition
                .executeWrite(token, state -> {
                    snapshots.forEach(snapshot ->
                            completeHold(state, moveId, snapshot.key(), removedKeys.contains(snapshot.key())));
                    return true;
                })
                .thenAccept(ignored -> {});
    }

    /** Returns false if the id is in use by a different message. */
    private static boolean holdMessage(
            PartitionState state, String moveId, long deadlineMillis, MessageRecord message) {
        if (state.messageTable.contains(message.key())) {
            MessageRecord waitingMessage = state.messageTable.findWaiting(message.key());
            return waitingMessage != null && waitingMessage.hasSameContentAndDueTime(message);
        }
        String id = message.key().toQualifiedId();
        List<HeldChange> heldChanges = new ArrayList<>(state.heldChangeTable.getHeldChanges(id));
        if (!heldChanges.stream()
                .filter(change -> !change.isCopyMarker())
                .map(change -> change.isMoveHold() ? change.movedMessage() : null)
                .allMatch(heldMessage -> heldMessage != null && heldMessage.hasSameContentAndDueTime(message))) {
            return false;
        }
        MessageRecord heldMessage = message;
        SequenceKey sourceKey = message.sequenceKey();
        if (sourceKey != null) {
            // A serial is unique only within its partition.
            SequenceKey targetKey = state.groupScheduler.orderTable.createSequenceKey(sourceKey.unblockedTimeMillis());
            heldMessage = heldMessage.withSequenceKey(message.blocksGroup() ? targetKey.toBlocking() : targetKey);
        }
        DueTimes dueTimes = new DueTimes(message.dueMillis(), message.getScheduledForMillis());
        heldChanges.add(new HeldChange(
                moveId,
                WriteCommand.Kind.SCHEDULE,
                dueTimes,
                deadlineMillis,
                message.body(),
                heldMessage,
                null,
                null,
                false,
                false,
                false,
                0));
        state.heldChangeTable.putHeldChanges(id, heldChanges);
        return true;
    }

    /** Releases or discards a hold. A release also ends the holds of other moves, which are duplicates. */
    private static void completeHold(PartitionState state, String moveId, MessageKey key, boolean release) {
        List<HeldChange> heldChanges = state.heldChangeTable.getHeldChanges(key.toQualifiedId());
        HeldChange ownHold = heldChanges.stream()
                .filter(change -> change.transactionId().equals(moveId))
                .findFirst()
                .orElse(null);
        // If another in-doubt copy has taken the key, the hold is left to the recovery, which waits until it is free.
        if (ownHold == null || (release && !key.isPrimary() && state.messageTable.contains(key))) {
            return;
        }
        state.heldChangeTable.putHeldChanges(
                key.toQualifiedId(),
                heldChanges.stream()
                        .filter(change -> !change.equals(ownHold) && !(release && change.isMoveHold()))
                        .toList());
        if (release) {
            state.messageTable.put(ownHold.toMessage(key));
            state.heldChangeTable.markMovedCopy(key);
        }
    }

    private static void removeMessage(PartitionState state, MessageKey key) {
        state.messageTable.removeWaiting(key);
        if (key.equals(MessageKey.ofInDoubtCopy(key.id()))) {
            // The only held changes of the id are the markers of this copy.
            state.heldChangeTable.putHeldChanges(key.id(), List.of());
        }
    }

    /** Returns {@link MessageSnapshot#movable()}, given the number of each group's messages that leave before it. */
    private static boolean tryLeaveQueue(
            PartitionState state, Map<String, Integer> leavingCounts, MessageRecord message) {
        if (message.key().getKind() == DeliveryKind.DEAD_LETTER_CALLBACK
                || !state.heldChangeTable.getHeldChanges(message.key().id()).stream()
                        .allMatch(HeldChange::isCopyMarker)
                || !state.heldChangeTable.getHeldChanges(message.key().toQualifiedId()).stream()
                        .allMatch(change -> change.isCopyMarker() || change.movedMessage() != null)) {
            return false;
        }
        String group = message.getWaitingGroup();
        if (group == null) {
            return true;
        }
        // Without strict order a blocked message is listed at its recheck time, so it is not at its own position.
        SequenceKey sequenceKey = message.sequenceKey();
        if (message.blockedDueMillis() != null
                && sequenceKey != null
                && sequenceKey.timeMillis() == message.dueMillis()) {
            return false;
        }
        boolean isNext = state.messageTable.getRunningKeys().stream()
                        .noneMatch(key -> group.equals(
                                state.messageTable.getRunningMessage(key).getGroup()))
                && state.groupScheduler.orderTable.getMessagesBeforeReservations(group).values().stream()
                        .skip(leavingCounts.getOrDefault(group, 0))
                        .limit(1)
                        .anyMatch(message::equals);
        if (isNext) {
            leavingCounts.merge(group, 1, Integer::sum);
        }
        return isNext;
    }
}
