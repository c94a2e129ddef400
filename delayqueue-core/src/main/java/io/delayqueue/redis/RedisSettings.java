package io.delayqueue.redis;

import io.delayqueue.internal.support.Validation;
import java.time.Duration;
import lombok.Builder;

/**
 * Immutable settings of a {@link RedisStore}. Start from {@code RedisSettings.DEFAULTS.toBuilder()}. An invalid value
 * throws an {@link IllegalArgumentException}.
 *
 * @param keyPrefix the prefix of all keys, which separates applications on one Redis; validated like a queue code
 * @param replicas the number of replicas that must acknowledge a write before it succeeds; 0 disables the wait
 * @param replicaTimeout the maximum wait for replicas per attempt, from 1 millisecond to 5 seconds
 * @param acceptEviction whether to start even if Redis's eviction policy can delete queues
 */
@Builder(toBuilder = true, builderMethodName = "")
public record RedisSettings(String keyPrefix, int replicas, Duration replicaTimeout, boolean acceptEviction) {

    /** The defaults: key prefix {@code delayqueue}, no wait for replicas, and eviction not accepted. */
    public static final RedisSettings DEFAULTS = new RedisSettings("delayqueue", 0, Duration.ofSeconds(1), false);

    /** Validates the values. */
    public RedisSettings {
        Validation.checkName(keyPrefix, "key-prefix");
        if (replicas < 0) {
            throw new IllegalArgumentException("replicas must not be negative, but is " + replicas);
        }
        if (replicaTimeout.compareTo(Duration.ofMillis(1)) < 0 || replicaTimeout.compareTo(Duration.ofSeconds(5)) > 0) {
            throw new IllegalArgumentException("replica-timeout must be 1ms to 5s, but is " + replicaTimeout);
        }
    }
}
