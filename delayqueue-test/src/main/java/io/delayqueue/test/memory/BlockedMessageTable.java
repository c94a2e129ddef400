package io.delayqueue.test.memory;

import io.delayqueue.internal.store.MessageKey;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.NavigableSet;
import java.util.TreeSet;
import lombok.RequiredArgsConstructor;
import org.jspecify.annotations.Nullable;

/**
 * The due messages that a claim may not take yet. As in Redis, a blocked message stays waiting, at a later recheck
 * time, and the end of the cause restores its due time.
 */
@RequiredArgsConstructor
final class BlockedMessageTable {
    private static final long MIN_RECHECK_MILLIS = 30_000;
    private static final long MAX_RECHECK_MILLIS = 600_000;

    private final MessageTable messageTable;
    private final GroupScheduler groupScheduler;
    private final VirtualClock clock;
    private final Map<MessageKey, Entry> entriesByKey = new HashMap<>();
    private final Map<String, NavigableSet<Entry>> entriesById = new HashMap<>();
    private final NavigableSet<Entry> entriesByRecheckTime =
            new TreeSet<>(Comparator.comparingLong(Entry::recheckMillis).thenComparing(Entry::key));

    /** {@code movedSequenceKey} is the message's original position, if its group does not wait for it. */
    private record Entry(
            MessageKey key,
            long dueMillis,
            long recheckMillis,
            @Nullable SequenceKey movedSequenceKey) {}

    /** With {@code strictOrder}, the rest of the message's group waits behind it. */
    void blockMessage(MessageRecord message, boolean strictOrder) {
        long nowMillis = clock.millis();
        long delayMillis = Math.min(Math.max(nowMillis - message.dueMillis(), MIN_RECHECK_MILLIS), MAX_RECHECK_MILLIS);
        SequenceKey movedKey =
                strictOrder || message.getGroup() == null || message.blocksGroup() ? null : message.sequenceKey();
        Entry entry = new Entry(message.key(), message.dueMillis(), nowMillis + delayMillis, movedKey);
        entriesByKey.put(entry.key(), entry);
        entriesByRecheckTime.add(entry);
        entriesById
                .computeIfAbsent(
                        entry.key().id(),
                        id -> new TreeSet<>(
                                Comparator.comparingLong(Entry::dueMillis).thenComparing(Entry::key)))
                .add(entry);
        messageTable.replaceWaiting(
                message,
                message.withDueMillis(entry.recheckMillis())
                        .withBlockedDueMillis(entry.dueMillis())
                        .withSequenceKey(
                                movedKey == null
                                        ? message.sequenceKey()
                                        : new SequenceKey(
                                                entry.recheckMillis(),
                                                movedKey.serial(),
                                                movedKey.unblockedTimeMillis())));
    }

    /** Unblocks the messages whose recheck time has passed. */
    void recheckMessages() {
        while (!entriesByRecheckTime.isEmpty() && entriesByRecheckTime.first().recheckMillis() <= clock.millis()) {
            unblockMessage(entriesByRecheckTime.first().key());
        }
    }

    /**
     * Unblocks the message of {@code key}, its id's primary message, and the id's other messages in due-time order up
     * to the first that no strictly ordered group can delay.
     */
    void unblockNextMessages(MessageKey key) {
        unblockMessage(key);
        unblockMessage(MessageKey.of(key.id()));
        NavigableSet<Entry> entries = entriesById.get(key.id());
        boolean anyClaimable = false;
        while (entries != null && !entries.isEmpty() && !anyClaimable) {
            anyClaimable = unblockMessage(entries.first().key());
        }
    }

    /** Returns whether the message was blocked, and no strictly ordered group can delay it. */
    private boolean unblockMessage(MessageKey key) {
        Entry entry = entriesByKey.remove(key);
        MessageRecord message = messageTable.findWaiting(key);
        if (entry == null || message == null) {
            return false;
        }
        entriesByRecheckTime.remove(entry);
        entriesById.computeIfPresent(key.id(), (id, entries) -> {
            entries.remove(entry);
            return entries.isEmpty() ? null : entries;
        });
        messageTable.replaceWaiting(
                message,
                message.withDueMillis(entry.dueMillis())
                        .withBlockedDueMillis(null)
                        .withSequenceKey(
                                entry.movedSequenceKey() != null ? entry.movedSequenceKey() : message.sequenceKey()));
        String group = message.getGroup();
        if (group != null) {
            groupScheduler.schedulePollNow(group);
        }
        return group == null || entry.movedSequenceKey() != null;
    }
}
