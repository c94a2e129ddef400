/** Reads and writes Redisson's RDelayedQueue for its feed, {@code RedisDelayQueueUtil} and the migration. */
@NullMarked
package io.delayqueue.internal.feed.redisson;

import org.jspecify.annotations.NullMarked;
