package io.delayqueue;

import io.delayqueue.internal.support.Validation;
import java.time.Duration;
import java.util.List;
import java.util.stream.LongStream;
import lombok.Builder;
import org.jspecify.annotations.Nullable;

/**
 * The settings of one queue. Build them from {@code QueueSettings.DEFAULTS.toBuilder()}. A value that is out of range
 * throws an {@link IllegalArgumentException} whose message begins with the setting's name.
 *
 * @param concurrency the maximum number of concurrent handler calls per instance, 1 to 10,000
 * @param retryDelays the delay before each retry; a message whose last retry fails is dead-lettered
 * @param lease how long a claim lasts unless it is renewed, and thus how soon the messages of a crashed instance are
 *     redelivered; 100 milliseconds to 1 day
 * @param timeout how long a handler may run before it is interrupted and the attempt fails
 * @param maxPayloadSize the maximum size of a serialized payload in bytes, up to 16 MB
 * @param deadRetention how long dead letters are retained; null retains them until they are replayed or purged
 * @param rateLimit the rate limit of the whole queue; null for none
 * @param partitions the partition count, 1 to 64; null uses the count stored in Redis, which is 1 for a new queue
 * @param retryJitter the maximum random fraction, 0 to 1, by which a retry delay is extended
 * @param giveUpOn the non-retryable exception types, which dead-letter a message immediately; causes match too
 * @param batchSize the maximum number of messages in a batch, 1 to 1,000
 * @param batchWait how long an incomplete batch waits for more messages, up to 1 hour
 * @param expireAfter the default for {@link DelayedMessage#expireAfter(Duration)}; null for no expiry
 * @param groupConcurrency the maximum number of running messages per group over all instances, 1 to 10,000
 * @param groupOrder whether a failed message blocks its group if {@code groupConcurrency} is 1
 * @param groupRateLimit the rate limit of each group; null for none
 * @param historySize the maximum size in bytes of each partition's history of finished messages: 1 KB to 1 GB, or 0 to
 *     disable history
 * @param historyRetention how long history entries are retained; zero disables history
 */
@Builder(toBuilder = true, builderMethodName = "")
public record QueueSettings(
        int concurrency,
        List<Duration> retryDelays,
        Duration lease,
        Duration timeout,
        long maxPayloadSize,
        @Nullable Duration deadRetention,
        @Nullable RateLimit rateLimit,
        @Nullable Integer partitions,
        double retryJitter,
        List<Class<? extends Throwable>> giveUpOn,
        int batchSize,
        Duration batchWait,
        @Nullable Duration expireAfter,
        int groupConcurrency,
        GroupOrder groupOrder,
        @Nullable RateLimit groupRateLimit,
        long historySize,
        Duration historyRetention) {

    /** The default settings. */
    public static final QueueSettings DEFAULTS = new QueueSettings(
            1,
            LongStream.of(5, 15, 30, 60, 300, 900, 1800, 3600, 10_800)
                    .mapToObj(Duration::ofSeconds)
                    .toList(),
            Duration.ofSeconds(30),
            Duration.ofMinutes(30),
            1 << 20,
            null,
            null,
            null,
            0.2,
            List.of(),
            100,
            Duration.ZERO,
            null,
            1,
            GroupOrder.STRICT,
            null,
            4 << 20,
            Duration.ofDays(3));

    /** Copies the lists and validates the range of each value. */
    public QueueSettings {
        retryDelays = List.copyOf(retryDelays);
        giveUpOn = List.copyOf(giveUpOn);
        checkRange("concurrency", concurrency, 1, 10_000, "1 to 10000");
        for (Duration delay : retryDelays) {
            checkRange("retry-delays", delay, Duration.ZERO, Validation.MAX_DURATION, "0s to 100 years each");
        }
        checkRange("lease", lease, Duration.ofMillis(100), Duration.ofDays(1), "100ms to 1d");
        checkRange("timeout", timeout, Duration.ofMillis(1), Validation.MAX_DURATION, "1ms to 100 years");
        checkRange("max-payload-size", maxPayloadSize, 1L, 16L << 20, "1 byte to 16MB");
        if (deadRetention != null) {
            checkRange(
                    "dead-retention", deadRetention, Duration.ofMillis(1), Validation.MAX_DURATION, "1ms to 100 years");
        }
        checkRange("retry-jitter", retryJitter, 0.0, 1.0, "0% to 100%");
        checkRange("group-concurrency", groupConcurrency, 1, 10_000, "1 to 10000");
        checkRange("batch-size", batchSize, 1, 1000, "1 to 1000");
        checkRange("batch-wait", batchWait, Duration.ZERO, Duration.ofHours(1), "0ms to 1h");
        if (expireAfter != null) {
            checkRange("expire-after", expireAfter, Duration.ofMillis(1), Validation.MAX_DURATION, "1ms to 100 years");
        }
        if (historySize != 0) {
            checkRange("history-size", historySize, 1L << 10, 1L << 30, "1KB to 1GB, or none");
        }
        checkRange("history-retention", historyRetention, Duration.ZERO, Validation.MAX_DURATION, "at most 100 years");
        if (partitions != null) {
            checkRange("partitions", partitions, 1, 64, "1 to 64");
        }
    }

    private static <T extends Comparable<T>> void checkRange(
            String name, T value, T min, T max, String rangeDescription) {
        if (value.compareTo(min) < 0 || value.compareTo(max) > 0) {
            throw new IllegalArgumentException(name + " must be " + rangeDescription + ", but is " + value);
        }
    }
}
