/** Sends scripts and receives wake-ups through Redisson. */
@NullMarked
package io.delayqueue.internal.redis.transport;

import org.jspecify.annotations.NullMarked;
