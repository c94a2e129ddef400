package io.delayqueue.test.memory;

import io.delayqueue.internal.store.GroupClaimOptions;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.NavigableSet;
import java.util.Objects;
import java.util.TreeMap;
import java.util.TreeSet;

/** Maintains the order within each group: its waiting messages, and the positions reserved for later ones. */
final class GroupOrderTable {

    private final Map<String, NavigableSet<SequenceKey>> reservationsByGroup = new HashMap<>();
    private final Map<String, NavigableMap<SequenceKey, MessageRecord>> messagesByGroup = new TreeMap<>();
    private long serial;

    SequenceKey createSequenceKey(long timeMillis) {
        return new SequenceKey(timeMillis, ++serial, timeMillis);
    }

    /** Returns {@code message} with a sequence key if it has a group. It keeps one that it already has. */
    MessageRecord assignPosition(MessageRecord message) {
        return message.getGroup() == null || message.sequenceKey() != null
                ? message
                : message.withSequenceKey(createSequenceKey(Math.max(
                        SequenceKey.BLOCKING_TIME_MILLIS + 1,
                        Math.min(message.dueMillis(), message.getScheduledForMillis()))));
    }

    /** As {@link #assignPosition}, for a message that is not waiting yet. Later messages of its group wait for it. */
    MessageRecord reservePosition(MessageRecord message) {
        MessageRecord sequencedMessage = assignPosition(message);
        String group = message.getGroup();
        if (group != null) {
            reservationsByGroup
                    .computeIfAbsent(group, name -> new TreeSet<>())
                    .add(Objects.requireNonNull(sequencedMessage.sequenceKey()));
        }
        return sequencedMessage;
    }

    /** Undoes {@link #reservePosition}. */
    void removeReservation(String group, MessageRecord message) {
        reservationsByGroup.computeIfPresent(group, (name, reservations) -> {
            reservations.remove(message.sequenceKey());
            return reservations.isEmpty() ? null : reservations;
        });
    }

    /** Returns the waiting messages of {@code group} that precede all its reservations. */
    NavigableMap<SequenceKey, MessageRecord> getMessagesBeforeReservations(String group) {
        NavigableMap<SequenceKey, MessageRecord> groupMessages = messagesByGroup.getOrDefault(group, new TreeMap<>());
        NavigableSet<SequenceKey> reservations = reservationsByGroup.get(group);
        return reservations == null ? groupMessages : groupMessages.headMap(reservations.first(), false);
    }

    void putMessage(String group, MessageRecord message) {
        messagesByGroup
                .computeIfAbsent(group, name -> new TreeMap<>())
                .put(Objects.requireNonNull(message.sequenceKey()), message);
    }

    void replaceMessage(String group, MessageRecord existingMessage, MessageRecord updatedMessage) {
        Objects.requireNonNull(messagesByGroup.get(group)).remove(existingMessage.sequenceKey());
        putMessage(group, updatedMessage);
    }

    void removeMessage(String group, MessageRecord message) {
        messagesByGroup.computeIfPresent(group, (name, groupMessages) -> {
            groupMessages.remove(message.sequenceKey());
            return groupMessages.isEmpty() ? null : groupMessages;
        });
    }

    /** Returns the waiting messages of each group that has any. */
    Map<String, NavigableMap<SequenceKey, MessageRecord>> getMessagesByGroup() {
        return Collections.unmodifiableMap(messagesByGroup);
    }

    /** Returns up to {@code limit} of the messages that block their groups, oldest first. */
    List<MessageRecord> findBlockingMessages(int limit) {
        return messagesByGroup.values().stream()
                .flatMap(groupMessages -> groupMessages.values().stream().takeWhile(MessageRecord::blocksGroup))
                .sorted(Comparator.comparing(message -> Objects.requireNonNull(message.sequenceKey())))
                .limit(limit)
                .toList();
    }

    /** Returns the messages whose sequence time has passed. Under strict order a blocking message is claimed alone. */
    NavigableMap<SequenceKey, MessageRecord> getCandidates(String group, GroupClaimOptions options, long nowMillis) {
        NavigableMap<SequenceKey, MessageRecord> groupMessages = messagesByGroup.getOrDefault(group, new TreeMap<>());
        boolean blocked = options.strictOrder()
                && !groupMessages.isEmpty()
                && groupMessages.firstEntry().getValue().blocksGroup();
        if (!blocked && options.strictOrder() && hasDueReservation(group, nowMillis)) {
            return getMessagesBeforeReservations(group);
        }
        return blocked
                ? groupMessages.headMap(groupMessages.firstKey(), true)
                : groupMessages.headMap(new SequenceKey(nowMillis + 1, 0, 0), false);
    }

    boolean hasDueReservation(String group, long nowMillis) {
        NavigableSet<SequenceKey> reservations = reservationsByGroup.get(group);
        return reservations != null && reservations.first().timeMillis() <= nowMillis;
    }
}
