package io.delayqueue;

import java.time.Duration;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * The history entry of a finished message, or of one occurrence of a recurring message.
 *
 * @param result never DEAD: a dead-lettered occurrence is FAILED, and any other dead letter does not count as finished
 * @param scheduledFor the {@link Delivery#scheduledFor() requested due time}; null if it was cancelled or purged
 * @param attempts the number of attempts that were started; null if it was cancelled or purged
 * @param duration the duration of the last attempt, or of its batch, in whole milliseconds; null if the result is not
 *     that of an attempt, or if version 0.2.0 recorded it
 * @param error the first line of a FAILED occurrence's error, up to 300 characters; null for other results, if version
 *     0.2.0 recorded it, or if newer errors have evicted it. Errors take up to 1/16 of {@code history-size}, and a
 *     dead-lettered occurrence is listed only as long as its error.
 */
public record FinishedMessage(
        String queueCode,
        String id,
        RunResult result,
        Instant finishedAt,
        @Nullable Instant scheduledFor,
        @Nullable Integer attempts,
        @Nullable Duration duration,
        @Nullable String error) {}
