package io.delayqueue;

import java.time.Duration;
import java.time.Instant;

/**
 * The activity of consumers in a period of up to 30 seconds, on Redis's clock.
 *
 * @param done the number of attempts that succeeded
 * @param failed the number of attempts that failed
 * @param lag the maximum {@link QueueCounts#lag()} that was sampled while the queue was not paused
 */
public record ActivitySample(Instant from, Instant until, long done, long failed, Duration lag) {}
