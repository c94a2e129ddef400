package io.delayqueue.internal.feed;

import io.delayqueue.internal.redis.FeedScriptExecutor;
import org.redisson.api.RedissonClient;

/** The Redisson client and the script executor that all feeds of an engine share. */
public record FeedClient(RedissonClient redisson, FeedScriptExecutor scripts) {}
