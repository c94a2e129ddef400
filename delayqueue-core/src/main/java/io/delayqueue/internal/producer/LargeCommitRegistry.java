package io.delayqueue.internal.producer;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BiConsumer;

/**
 * The commits whose releases enter the write buffers in chunks, so that a later write could overtake them. Such a write
 * first submits the release of its own id, and so gets the outcome that follows the commit. Releasing an id twice has
 * no further effect. Thread-safe.
 */
public final class LargeCommitRegistry {

    private final List<BiConsumer<QueueWriter, String>> idReleasers = new CopyOnWriteArrayList<>();

    LargeCommitRegistry() {}

    /**
     * Registers {@code idReleaser} until {@code release} completes.
     *
     * @param idReleaser submits the commit's release of one id of a queue, if there is any, without blocking
     */
    public void registerCommit(CompletableFuture<?> release, BiConsumer<QueueWriter, String> idReleaser) {
        idReleasers.add(idReleaser);
        release.whenComplete((result, error) -> idReleasers.remove(idReleaser));
    }

    /** Submits the releases that must precede {@code writes}. */
    void submitReleases(QueueWriter writer, List<PendingWrite> writes) {
        for (BiConsumer<QueueWriter, String> idReleaser : idReleasers) {
            for (PendingWrite write : writes) {
                // The store orders a transaction's changes behind those that were held earlier.
                if (write.command.transactionRef() == null) {
                    idReleaser.accept(writer, write.command.id());
                }
            }
        }
    }
}
