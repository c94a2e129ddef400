package io.delayqueue;

/**
 * An opaque handle through which {@code RedisDelayQueueUtil} and {@code RedissonMigration} write to a queue. Pass
 * {@code engine::intake} to them. Applications do not implement it.
 */
public interface FeedIntake {}
