package io.delayqueue;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The state of a recurring message.
 *
 * @param rule the description from {@link Repeat#toString()}
 * @param nextRuns up to five fire times, starting with that of the waiting or running occurrence
 * @param runs the number of occurrences that have ended, excluding skipped ones
 * @param lastResult the result of the latest occurrence; null before the first has ended
 * @param lastRunAt when the latest occurrence ended; null before the first has ended
 * @param lastDuration the {@link FinishedMessage#duration()} of the latest occurrence; null before the first has ended,
 *     if it expired or was skipped, and if version 0.2.0 ran it
 * @param lastSuccessAt when the latest successful occurrence ended; null if there is none, or if version 0.2.0 has
 *     ended an unsuccessful one since
 * @param paused whether {@link DelayQueueAdmin#pauseSchedule} has paused the series; {@code nextRuns} may then be past
 */
public record ScheduleSummary(
        String rule,
        List<Instant> nextRuns,
        long runs,
        @Nullable RunResult lastResult,
        @Nullable Instant lastRunAt,
        @Nullable Duration lastDuration,
        @Nullable Instant lastSuccessAt,
        boolean paused) {}
