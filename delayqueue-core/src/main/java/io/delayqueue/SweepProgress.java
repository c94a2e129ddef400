package io.delayqueue;

import org.jspecify.annotations.Nullable;

/**
 * The cumulative progress of a bulk operation: a replay, purge, move or group cancellation.
 *
 * @param removed the number of dead letters replayed or purged, or of messages moved or cancelled
 * @param kept the number of messages that were skipped, for example because their id is in use by another message
 * @param next the cursor of the next step, or null if the operation is complete
 */
public record SweepProgress(
        long removed, long kept, @Nullable String next) {}
