package io.delayqueue.internal.transaction;

import io.delayqueue.internal.producer.QueueWriter;
import io.delayqueue.internal.store.MessageSize;
import io.delayqueue.internal.store.WriteCommand;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import lombok.RequiredArgsConstructor;

/** Buffers the commands of one transaction in memory, with savepoints, and computes their net effect on each id. */
final class TransactionBuffer {

    private static final int MAX_COMMANDS = 1_000_000;
    private static final long MAX_BYTES = 256L << 20;

    /** All commands in call order. A savepoint is an index into this list. */
    private final List<Entry> entries = new ArrayList<>(1);

    private final Map<QueueAndId, TargetEntries> entriesByTarget = new HashMap<>(2);
    private final List<TargetEntries> dirtyTargets = new ArrayList<>(1);
    private long totalBytes;

    record QueueAndId(QueueWriter writer, String id) {}

    /**
     * The net effect of the transaction on one id.
     *
     * @param commands the coalesced commands; empty if all were rolled back to a savepoint
     * @param position the index in the buffer of the id's last command that can have an effect
     */
    record NetChange(QueueAndId target, List<WriteCommand> commands, int position) {}

    private record Entry(TargetEntries owner, WriteCommand command, int position) {}

    /** The entries of one id, in call order. */
    @RequiredArgsConstructor
    private static final class TargetEntries {
        final QueueAndId target;
        final List<Entry> entries = new ArrayList<>(1);
        /** Whether {@code dirtyTargets} contains this object. */
        boolean dirty;
    }

    /** Adds all of {@code commands}, or throws and adds none if that would exceed MAX_COMMANDS or MAX_BYTES. */
    void add(QueueWriter writer, List<WriteCommand> commands) {
        long addedBytes = 0;
        for (WriteCommand command : commands) {
            addedBytes += command.estimateSizeBytes();
        }
        requireCapacity(commands.size(), addedBytes);
        totalBytes += addedBytes;
        for (WriteCommand command : commands) {
            TargetEntries owner =
                    entriesByTarget.computeIfAbsent(new QueueAndId(writer, command.id()), TargetEntries::new);
            Entry entry = new Entry(owner, command, entries.size());
            entries.add(entry);
            owner.entries.add(entry);
            markDirty(owner);
        }
    }

    /** Throws if adding {@code addedCount} commands of {@code addedBytes} would exceed MAX_COMMANDS or MAX_BYTES. */
    void requireCapacity(int addedCount, long addedBytes) {
        long commandCount = (long) entries.size() + addedCount;
        // MAX_COMMANDS bounds the fixed overhead. If MAX_BYTES included it, that many commands would never fit.
        long sizeBytes = totalBytes + addedBytes - commandCount * MessageSize.MESSAGE_OVERHEAD_BYTES;
        if (commandCount > MAX_COMMANDS || sizeBytes > MAX_BYTES) {
            throw new IllegalArgumentException(("A transaction is limited to 1,000,000 calls and 256 MB of messages,"
                            + " but would have at least %d calls and %d bytes")
                    .formatted(commandCount, sizeBytes));
        }
    }

    int createSavepoint() {
        return entries.size();
    }

    void rollbackTo(int savepoint) {
        while (entries.size() > savepoint) {
            Entry entry = entries.remove(entries.size() - 1);
            List<Entry> targetEntries = entry.owner().entries;
            targetEntries.remove(targetEntries.size() - 1);
            totalBytes -= entry.command().estimateSizeBytes();
            markDirty(entry.owner());
        }
    }

    /**
     * Returns the net changes of the ids with commands added or rolled back since {@link #clearDirty()}, by position.
     */
    List<NetChange> getDirtyChanges() {
        if (dirtyTargets.isEmpty()) {
            return List.of();
        }
        List<NetChange> netChanges = new ArrayList<>(dirtyTargets.size());
        for (TargetEntries dirtyTarget : dirtyTargets) {
            List<WriteCommand> coalescedCommands = new ArrayList<>(1);
            int position = 0;
            for (Entry entry : dirtyTarget.entries) {
                position = ChangeCoalescer.coalesce(coalescedCommands, entry.command()) ? entry.position() : position;
            }
            netChanges.add(new NetChange(dirtyTarget.target, coalescedCommands, position));
        }
        netChanges.sort(Comparator.comparingInt(NetChange::position));
        return netChanges;
    }

    void clearDirty() {
        dirtyTargets.forEach(dirtyTarget -> dirtyTarget.dirty = false);
        dirtyTargets.clear();
    }

    private void markDirty(TargetEntries targetEntries) {
        if (!targetEntries.dirty) {
            targetEntries.dirty = true;
            dirtyTargets.add(targetEntries);
        }
    }
}
