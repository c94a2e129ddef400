package io.delayqueue.test.memory;

import io.delayqueue.internal.store.DeliveryKind;
import io.delayqueue.internal.store.MessageKey;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import lombok.RequiredArgsConstructor;

/** Keeps the attempts of an id's primary message, its replays and its in-doubt copy from overlapping. */
@RequiredArgsConstructor
final class IdLockTable {

    private final MessageTable messageTable;
    private final BlockedMessageTable blockedMessageTable;
    private final VirtualClock clock;

    /** The key of an id's running secondary message, or its primary key if that message runs next while it is due. */
    private final Map<String, MessageKey> ownerById = new HashMap<>();

    private final List<MessageKey> endedKeys = new ArrayList<>();

    /**
     * Locks the id of a due message, or blocks the message and returns false. Mark a locked message as running.
     *
     * @param isHeldTarget whether an unresolved transaction would cancel, reschedule or replace the message
     */
    boolean lockOrBlock(MessageRecord message, boolean strictOrder, boolean isHeldTarget) {
        MessageKey key = message.key();
        if (key.getKind() != DeliveryKind.MESSAGE && !isHeldTarget) {
            return true;
        }
        MessageKey primaryKey = MessageKey.of(key.id());
        MessageKey ownerKey = ownerById.get(key.id());
        if (isHeldTarget
                || messageTable.getRunningKeys().contains(primaryKey)
                || (ownerKey != null && !ownerKey.isPrimary())
                || (ownerKey != null && !key.isPrimary() && isDueAndUngrouped(primaryKey))) {
            blockedMessageTable.blockMessage(message, strictOrder);
            return false;
        }
        ownerById.compute(key.id(), (id, previousKey) -> key.isPrimary() ? null : key);
        return true;
    }

    void onAttemptEnded(MessageKey key) {
        if (key.getKind() == DeliveryKind.MESSAGE) {
            endedKeys.add(key);
        }
    }

    /** Releases the locks of the attempts that have ended. Call it once their messages are stored. */
    void releaseLocks() {
        endedKeys.forEach(this::releaseLock);
        endedKeys.clear();
    }

    /** A due primary message takes the lock from a one-off run, so that a backlog of those does not starve their series. */
    private void releaseLock(MessageKey key) {
        MessageKey primaryKey = MessageKey.of(key.id());
        blockedMessageTable.unblockNextMessages(primaryKey);
        if (!key.isPrimary()
                && ownerById.remove(key.id(), key)
                && isDueAndUngrouped(primaryKey)
                && !messageTable.findOneOffKeys(key.id(), 1).isEmpty()) {
            ownerById.put(key.id(), primaryKey);
        }
    }

    /** Call it before a waiting message is removed, replaced or rescheduled: blocked messages may wait for it. */
    void releaseWaitingMessage(MessageKey key) {
        blockedMessageTable.unblockNextMessages(key);
        ownerById.remove(key.id(), MessageKey.of(key.id()));
    }

    void recheckBlockedMessages() {
        blockedMessageTable.recheckMessages();
    }

    private boolean isDueAndUngrouped(MessageKey key) {
        MessageRecord message = messageTable.findWaiting(key);
        return message != null
                && message.getGroup() == null
                && !message.isPaused()
                && message.dueMillis() <= clock.millis();
    }
}
