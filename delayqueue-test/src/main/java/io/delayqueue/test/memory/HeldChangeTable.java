package io.delayqueue.test.memory;

import io.delayqueue.internal.store.MessageKey;
import io.delayqueue.internal.store.WriteCommand;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** Stores the held changes by id, with their positions in groups, and ends those that are past their deadline. */
final class HeldChangeTable {

    private final MessageTable messageTable;
    private final GroupScheduler groupScheduler;
    private final VirtualClock clock;
    private final InDoubtResolver inDoubtResolver;
    private final Map<String, List<HeldChange>> heldChangesById = new HashMap<>();
    private final Map<String, Long> renewedDeadlineByTransaction = new HashMap<>();
    private long logWaitExtensionCount;

    HeldChangeTable(MessageTable messageTable, GroupScheduler groupScheduler, VirtualClock clock) {
        this.messageTable = messageTable;
        this.groupScheduler = groupScheduler;
        this.clock = clock;
        this.inDoubtResolver = new InDoubtResolver(messageTable, groupScheduler, clock);
    }

    void renewHolds(WriteCommand.TransactionRef transactionRef) {
        renewedDeadlineByTransaction
                .values()
                .removeIf(renewedDeadlineMillis -> renewedDeadlineMillis <= clock.millis());
        renewedDeadlineByTransaction.put(
                transactionRef.transactionId(),
                clock.millis() + transactionRef.timeout().toMillis());
    }

    /** Ends the held changes that are past their deadline, and returns the number of messages released in doubt. */
    int releaseInDoubt() {
        int releasedCount = 0;
        // The same order as in Redis, since it breaks ties within a group.
        Comparator<String> byDeadline =
                Comparator.comparingLong(id -> heldChangesById.getOrDefault(id, List.of()).stream()
                        .mapToLong(HeldChange::deadlineMillis)
                        .min()
                        .orElse(0));
        for (String id : heldChangesById.keySet().stream()
                .filter(heldId ->
                        getHeldChanges(heldId).stream().anyMatch(change -> change.deadlineMillis() <= clock.millis()))
                .sorted(byDeadline.thenComparing(MessageKey::of))
                .toList()) {
            heldChangesById.put(id, refreshDeadlines(getHeldChanges(id)));
            getHeldChanges(id).stream()
                    .filter(change -> change.cancelsOneOffRuns() && change.deadlineMillis() <= clock.millis())
                    .forEach(change -> inDoubtResolver.markReplays(id, change));
            List<HeldChange> remainingChanges = new ArrayList<>();
            boolean moveReleased = false;
            List<HeldChange> heldChanges = removeHeldChanges(id);
            for (int index = 0; index < heldChanges.size(); index++) {
                HeldChange heldChange = heldChanges.get(index);
                if (moveReleased && heldChange.isMoveHold()) {
                    // The holds of several moves are duplicates of one message.
                    continue;
                }
                if (heldChange.deadlineMillis() > clock.millis()) {
                    remainingChanges.add(heldChange);
                } else if (!isSupersededSeries(heldChange, heldChanges.subList(index + 1, heldChanges.size()))
                        && inDoubtResolver.releaseInDoubt(id, heldChange, remainingChanges)) {
                    if (heldChange.movedMessage() != null) {
                        markMovedCopy(heldChange.movedMessage().key());
                    }
                    releasedCount++;
                    moveReleased |= heldChange.isMoveHold();
                }
            }
            putHeldChanges(id, remainingChanges);
        }
        return releasedCount;
    }

    /** Returns whether {@code change} schedules a series that its own transaction schedules again. */
    private static boolean isSupersededSeries(HeldChange change, List<HeldChange> laterChanges) {
        return change.isTransactionHold()
                && change.kind() == WriteCommand.Kind.SCHEDULE
                && change.body() != null
                && change.body().options().series() != null
                && laterChanges.stream()
                        .anyMatch(later -> later.kind() == WriteCommand.Kind.SCHEDULE
                                && later.transactionId().equals(change.transactionId()));
    }

    /** Removes the entries that point to the finished in-doubt copy of {@code id}. */
    void removeCopyMarkers(String id) {
        heldChangesById.computeIfPresent(id, (key, changes) -> {
            List<HeldChange> remainingChanges = new ArrayList<>(changes);
            remainingChanges.removeIf(HeldChange::isCopyMarker);
            return remainingChanges.isEmpty() ? null : remainingChanges;
        });
    }

    long getLogWaitExtensionCount() {
        return logWaitExtensionCount;
    }

    Map<String, List<HeldChange>> getHeldChangesById() {
        return heldChangesById;
    }

    /** Returns whether the transaction of {@code change} has let its timeout elapse without a renewal. */
    boolean isTimedOut(HeldChange change) {
        return (change.deadlineMillis() <= clock.millis() || change.logWaitMillis() > 0)
                && renewedDeadlineByTransaction.getOrDefault(change.transactionId(), 0L) <= clock.millis();
    }

    /** A transaction's change does not time out before an earlier one is resolved, since its effect depends on that. */
    private List<HeldChange> refreshDeadlines(List<HeldChange> heldChanges) {
        List<HeldChange> refreshedChanges = new ArrayList<>();
        boolean anyUnresolved = false;
        for (HeldChange heldChange : heldChanges) {
            HeldChange change = heldChange.deadlineMillis() > clock.millis() ? heldChange : refreshDeadline(heldChange);
            if (change.isTransactionHold()) {
                if (anyUnresolved && change.deadlineMillis() <= clock.millis()) {
                    change = change.withDeadlineMillis(clock.millis() + InDoubtResolver.RELEASE_RETRY_MILLIS);
                }
                anyUnresolved = change.deadlineMillis() > clock.millis();
            }
            refreshedChanges.add(change);
        }
        return refreshedChanges;
    }

    /** Extends a deadline that has passed, if the transaction has renewed it or has a transaction log. */
    private HeldChange refreshDeadline(HeldChange change) {
        long renewedDeadlineMillis = renewedDeadlineByTransaction.getOrDefault(change.transactionId(), 0L);
        if (renewedDeadlineMillis > clock.millis()) {
            return change.withDeadlineMillis(renewedDeadlineMillis).withLogWaitMillis(0);
        }
        if (change.canAwaitLogResolver()) {
            logWaitExtensionCount++;
            return change.extendLogWait(clock.millis());
        }
        return change;
    }

    /** If a move has released an in-doubt copy under {@code key}, adds its marker to the held changes of its id. */
    void markMovedCopy(MessageKey key) {
        if (key.equals(MessageKey.ofInDoubtCopy(key.id()))) {
            List<HeldChange> heldChanges = new ArrayList<>(getHeldChanges(key.id()));
            heldChanges.add(HeldChange.createCopyMarker(clock.millis()));
            heldChangesById.put(key.id(), heldChanges);
        }
    }

    LongStream getDeadlinesMillis() {
        return heldChangesById.values().stream().flatMap(List::stream).mapToLong(HeldChange::deadlineMillis);
    }

    List<HeldChange> getHeldChanges(String id) {
        return heldChangesById.getOrDefault(id, List.of());
    }

    boolean contains(String id) {
        return heldChangesById.containsKey(id);
    }

    /** Returns the held changes of an id, in the order of holding. */
    List<MessageEntry> findEntries(String id) {
        List<HeldChange> heldChanges = heldChangesById.getOrDefault(id, List.of());
        return IntStream.range(0, heldChanges.size())
                .filter(index -> heldChanges.get(index).kind() != null)
                .mapToObj(index -> heldChanges.get(index).toEntry(id, "held-" + (index + 1)))
                .toList();
    }

    int getIdCount() {
        return heldChangesById.size();
    }

    /** Returns the changes of unresolved transactions that would affect the message of {@code key}. */
    List<HeldChange> findBlockingChanges(MessageKey key, boolean running) {
        return Stream.of(key.id(), key.toQualifiedId())
                .distinct()
                .flatMap(id -> getHeldChanges(id).stream().filter(change -> change.targets(id, key, running)))
                .toList();
    }

    boolean blocksClaim(MessageKey key) {
        return !findBlockingChanges(key, false).isEmpty();
    }

    /** Removes and returns the held changes of an id. A claim blocks its messages again if necessary. */
    List<HeldChange> removeHeldChanges(String id) {
        List<HeldChange> heldChanges = new ArrayList<>(getHeldChanges(id));
        if (!heldChanges.isEmpty()) {
            messageTable.getIdLockTable().releaseWaitingMessage(MessageKey.fromQualifiedId(id));
            putHeldChanges(id, List.of());
        }
        return heldChanges;
    }

    /** Replaces the held changes of an id, and their reserved positions. */
    void putHeldChanges(String id, List<HeldChange> heldChanges) {
        getHeldChanges(id).stream()
                .filter(change -> change.timedOutChange() == null)
                .forEach(change -> groupScheduler.releasePosition(change.toMessage(MessageKey.of(id))));
        if (heldChanges.isEmpty()) {
            heldChangesById.remove(id);
        } else {
            heldChangesById.put(
                    id,
                    heldChanges.stream()
                            .map(change -> reservePosition(id, change))
                            .toList());
        }
    }

    /** A transaction's change that stays held in doubt reserves nothing, since it can wait indefinitely for a free key. */
    private HeldChange reservePosition(String id, HeldChange change) {
        if (change.timedOutChange() != null) {
            return change;
        }
        MessageRecord movedMessage = change.movedMessage();
        return movedMessage != null
                ? change.withMovedMessage(groupScheduler.orderTable.reservePosition(movedMessage))
                : change.withSequenceKey(groupScheduler
                        .orderTable
                        .reservePosition(change.toMessage(MessageKey.of(id)))
                        .sequenceKey());
    }
}
