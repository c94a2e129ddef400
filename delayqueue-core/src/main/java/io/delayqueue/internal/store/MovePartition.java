package io.delayqueue.internal.store;

import io.delayqueue.internal.store.AdminPartition.Page;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * The atomic steps of a move between two partitions of one store: snapshot in the source, hold in the target, remove
 * from the source, and complete in the target. Lists of snapshots must keep the order of their page.
 */
public interface MovePartition {

    /** Returns a page of waiting messages: the ungrouped ones first, and then each group in order. */
    CompletableFuture<Page<MessageSnapshot>> snapshotWaiting(@Nullable PageCursor after);

    /**
     * Holds movable messages of another partition, and reserves their positions in their groups. A hold that is not
     * completed within {@code timeout} is released in doubt.
     *
     * @return the snapshots that are now held, or whose message was already waiting here; empty if the store is full.
     *     It omits a message whose id is in use by a different one, and the later messages of its group.
     */
    CompletableFuture<Optional<List<MessageSnapshot>>> holdMoved(
            IdempotencyToken token, String moveId, Duration timeout, List<MessageSnapshot> snapshots);

    /** Removes the messages that are unchanged since their snapshot and still movable, and returns their snapshots. */
    CompletableFuture<List<MessageSnapshot>> removeIfUnchanged(IdempotencyToken token, List<MessageSnapshot> snapshots);

    /** Releases the holds of {@code snapshots} whose key is in {@code removedKeys}, and discards the others. */
    CompletableFuture<Void> completeMove(
            IdempotencyToken token, String moveId, List<MessageSnapshot> snapshots, Set<MessageKey> removedKeys);

    /** A copy of a waiting message with all its state, in a form that only its store can read. */
    interface MessageSnapshot {

        MessageKey key();

        boolean grouped();

        /**
         * Returns false for a dead-letter callback, if an uncommitted change refers to the id, or if an earlier
         * message of its group stays in the partition.
         */
        boolean movable();
    }
}
