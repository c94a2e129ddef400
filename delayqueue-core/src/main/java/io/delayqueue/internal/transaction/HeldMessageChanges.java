package io.delayqueue.internal.transaction;

import io.delayqueue.internal.producer.BulkWriter;
import io.delayqueue.internal.store.WriteCommand;
import io.delayqueue.internal.store.WriteCommand.Kind;
import io.delayqueue.internal.transaction.TransactionBuffer.NetChange;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The changes that one transaction holds (has prepared, but not committed) in the store for one id, double-buffered
 * between two transaction ids. New changes are written under the standby id, and the previous ones are discarded
 * (rolled back) only after the store has confirmed that write. A failed hold therefore leaves the previous hold intact.
 */
final class HeldMessageChanges {

    private NetChange confirmedChange;
    /**
     * The largest confirmed command. A RELEASE (commit) or DISCARD (rollback) takes its transaction id and size
     * estimate from it.
     */
    private @Nullable WriteCommand largestConfirmedCommand;
    /** The largest command under the standby transaction id, whose changes are outdated or unconfirmed. */
    private @Nullable WriteCommand largestStandbyCommand;

    /** The index, 0 or 1, of the standby transaction id. */
    private int standbyRefIndex;

    HeldMessageChanges(NetChange initialChange) {
        confirmedChange = new NetChange(initialChange.target(), List.of(), initialChange.position());
    }

    int getPosition() {
        return confirmedChange.position();
    }

    /** Adds the commands that hold {@code requestedChange} under the standby id, unless it is already held. */
    void stage(NetChange requestedChange, List<WriteCommand.TransactionRef> transactionRefs, BulkWriter bulkWriter) {
        if (isHeld(requestedChange)) {
            return;
        }
        discardStandby(bulkWriter);
        for (WriteCommand command : requestedChange.commands()) {
            WriteCommand heldCommand = command.withTransaction(transactionRefs.get(standbyRefIndex));
            bulkWriter.add(confirmedChange.target().writer(), heldCommand);
            if (largestStandbyCommand == null
                    || heldCommand.estimateSizeBytes() > largestStandbyCommand.estimateSizeBytes()) {
                largestStandbyCommand = heldCommand;
            }
        }
    }

    /** Records that the store has confirmed {@link #stage}, and swaps the active and standby transaction ids. */
    void confirm(NetChange stagedChange) {
        if (!isHeld(stagedChange)) {
            WriteCommand outdatedCommand = largestConfirmedCommand;
            largestConfirmedCommand = stagedChange.commands().isEmpty() ? null : largestStandbyCommand;
            largestStandbyCommand = outdatedCommand;
            standbyRefIndex = 1 - standbyRefIndex;
        }
        confirmedChange = stagedChange;
    }

    boolean isHeld(NetChange requestedChange) {
        return requestedChange.commands().equals(confirmedChange.commands());
    }

    void discardStandby(BulkWriter bulkWriter) {
        addIfPresent(largestStandbyCommand, Kind.DISCARD, bulkWriter);
    }

    /** Records that the store has confirmed {@link #discardStandby}. */
    void clearStandby() {
        largestStandbyCommand = null;
    }

    /** Adds a RELEASE or DISCARD for the confirmed changes, after a DISCARD for any standby changes. */
    void complete(Kind kind, BulkWriter bulkWriter) {
        discardStandby(bulkWriter);
        addIfPresent(largestConfirmedCommand, kind, bulkWriter);
    }

    private void addIfPresent(@Nullable WriteCommand heldCommand, Kind kind, BulkWriter bulkWriter) {
        if (heldCommand != null) {
            bulkWriter.add(confirmedChange.target().writer(), heldCommand.withKind(kind));
        }
    }
}
